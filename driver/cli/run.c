// kiln run: calls one op on arrays from .npy files, and saves what it writes.
#include <string.h>

#include "codegen/host.h"
#include "driver/call/bind.h"
#include "driver/call/execute.h"
#include "driver/call/layouts.h"
#include "driver/call/verify.h"
#include "driver/cli/commands.h"
#include "driver/cli/help.h"
#include "driver/cli/messages.h"
#include "driver/cli/operands.h"
#include "driver/cli/output.h"
#include "driver/cli/pipeline_options.h"
#include "driver/cli/targets.h"
#include "driver/compile/batch.h"
#include "driver/compile/units.h"
#include "driver/pipeline.h"
#include "driver/write/outputs.h"
#include "ir/npy.h"
#include "kiln/runtime.h"

enum { OUTPUT, OP, TARGET, VERIFY, REFERENCE, NO_CACHE };

static const Option options[] = {
    [OUTPUT] = {"--output", 'o', "DIR", .help = "The folder to write into; --verify needs none"},
    [OP] = {"--op", .value_name = "OP", .help = "The op to run, if the file has several"},
    [TARGET] = {"--target", .value_name = "TARGET", .is_list = true,
                .help = "As for build, or interp for the interpreter", .fallback = "native"},
    [VERIFY] = {"--verify", .help = "Compare with the interpreter, and if they disagree name the "
                                    "first pass that changes the result"},
    [REFERENCE] =
        {"--reference", .value_name = "FILE",
         .help = "The description or dump to interpret for --verify (default: the file being run)"},
    [NO_CACHE] = NO_CACHE_OPTION,
    DIAGNOSTICS_OPTION,
    HELP_OPTION,
};

static const OptionGroup group = {"Options", options, COUNT_OF(options)};

// None stands for the interpreter.
static Targets choose_targets(CommandLine *line) {
  Names names = option_values(line, &options[TARGET]);
  if (!names_contain(names, "interp"))
    return targets_from_option(line, &options[TARGET]);
  if (names.count > 1)
    fail_usage(line, "the target 'interp' cannot be combined with others");
  if (option_given(line, &options[VERIFY]))
    fail_usage(line, "--verify compares compiled code with the interpreter, so it needs another "
                     "target than 'interp'");
  for (int i = 0; i < inspection_options.count; i++)
    if (option_given(line, &inspection_options.items[i]))
      fail_usage(line, "%s has no effect with the target 'interp', which runs no passes",
                 inspection_options.items[i].name);
  if (option_given(line, tuning_options.items))
    fail_usage(line, "--tuning has no effect with the target 'interp', which has no schedule");
  return (Targets){0};
}

static Functions choose_op(CommandLine *line, Functions all) {
  Arena *arena = line->diagnostics->arena;
  Functions chosen = functions_from_option(line, &options[OP], all, (Names){0});
  Names ops = {0};
  FOR_EACH (function, chosen)
    names_add(arena, &ops, function->op);
  if (ops.count > 1)
    fail(line->diagnostics, NOWHERE, "'%s' has several ops; choose %s with --op",
         line->operands.items[0], names_text(arena, ops, "or"));
  return chosen;
}

static Call read_call(CommandLine *line, Pipeline *pipeline, Bindings bindings) {
  Functions functions = choose_op(line, read_first_operand(line, pipeline));
  return bind_call(functions,
                   models_arguments(&pipeline->loader.models, bindings, line->diagnostics),
                   (Names){0}, line->diagnostics);
}

static const Unit *unit_to_interpret(const Pipeline *pipeline, Function *function) {
  const Unit *dump = loader_dump_of(&pipeline->loader, function);
  return dump ? dump : unit_create(function, function->op, (Targets){0});
}

static const Unit *read_reference(Pipeline *pipeline, const char *path, const Function *like) {
  Functions functions = loader_read(&pipeline->loader, (Names){.items = &path, .count = 1});
  FOR_EACH (function, functions)
    if (strcmp(function_name(function), function_name(like)) == 0)
      return unit_to_interpret(pipeline, function);
  fail(pipeline->diagnostics, NOWHERE, "the reference '%s' has no function '%s'", path,
       function_name(like));
}

static int run_compiled(CommandLine *line, Pipeline *pipeline, Call *call, Targets targets) {
  Functions alone = {.items = &call->function, .count = 1};
  targets = targets_for_functions(line, &options[TARGET], pipeline, alone, targets);
  require_own_architecture(line, targets);
  Unit *unit = pipeline_make_unit(pipeline, call->function, "run", targets);
  if (!option_given(line, &options[VERIFY])) {
    pipeline->workers.threads = host_core_count();
    pipeline->cache = cache_from_option(line, &options[NO_CACHE]);
    return call_unit(pipeline, unit, call);
  }
  const char *reference = option_value(line, &options[REFERENCE]);
  if (!reference && unit_level(unit) > LEVEL_VARIANTS)
    fail(line->diagnostics, call->function->position,
         "the interpreter cannot run this dump, which is past the tensor IR; name the description "
         "with --reference");
  return verify_call(pipeline, unit,
                     reference ? read_reference(pipeline, reference, call->function) : unit, call);
}

static void save_results(const Call *call, const Pipeline *pipeline, const char *folder) {
  Arena *arena = pipeline->diagnostics->arena;
  MemoryFiles files = {0};
  FOR_EACH (param, call->function->params) {
    if (!param_is_written(param) || param->is_length)
      continue;
    Text bytes = {.arena = arena};
    Array result = array_for_caller(param, call_read_result(call, param_at));
    npy_write(&result, &bytes);
    const char *stem = param->list ? arena_format(arena, "%s.%d", param->list, param->item)
                                   : models_file_stem(&pipeline->loader.models, param->name);
    PUSH(arena, files,
         (MemoryFile){arena_format(arena, "%s.npy", stem), bytes.data, .size = bytes.length});
  }
  Outputs outputs = {folder, files.items, files.count, .inputs = loader_inputs(&pipeline->loader)};
  outputs_write(&outputs, pipeline->diagnostics);
}

static void run(CommandLine *line) {
  Diagnostics *diagnostics = line->diagnostics;
  command_line_files(line);
  bool only_verifies =
      option_given(line, &options[VERIFY]) && !option_given(line, &options[OUTPUT]);
  const char *folder = only_verifies ? NULL : output_path(line, &options[OUTPUT]);
  Bindings bindings = bindings_from_operands(line, "NAME=VALUE or NAME=FILE.npy");
  Targets targets = choose_targets(line);
  require_one_kind(line, targets);
  if (option_given(line, &options[REFERENCE]) && !option_given(line, &options[VERIFY]))
    fail_usage(line, "--reference needs --verify");
  Pipeline pipeline = pipeline_from_options(line);
  if (pipeline.loader.numerics.chosen.amp != AMP_NONE &&
      (!targets.count || option_given(line, &options[VERIFY])))
    fail_usage(line, "the interpreter knows nothing of --amp, so leave out --amp or %s",
               targets.count ? "--verify" : "the target 'interp'");

  models_offer(&pipeline.loader.models, bindings, diagnostics->arena);
  Call call = read_call(line, &pipeline, bindings);
  if (models_bind_sizes(&pipeline.loader.models, &call))
    call = read_call(line, &pipeline, bindings);
  int status = targets.count
                   ? run_compiled(line, &pipeline, &call, targets)
                   : interpret_unit(unit_to_interpret(&pipeline, call.function), call.arguments);
  if (status != KILN_OK)
    fail_call(&call, status, diagnostics);
  if (folder)
    save_results(&call, &pipeline, folder);
  print_timings(line, &pipeline);
}

const Command run_command = {
    .name = "run",
    .usage = "kiln run FILE [NAME=FILE.npy | NAME=VALUE]... -o DIR [OPTION...]",
    .summary = "Run one op on NumPy arrays",
    .details = "Dimensions and generics are worked out from the arrays; give the rest, and attrs "
               "that have no default, as NAME=VALUE. Each output and inout is written to "
               "DIR/NAME.npy. A list is given as NAME=A.npy,B.npy and written to DIR/NAME.0.npy "
               "and so on.",
    .groups = {&group, &numerics_options, &tuning_options, &model_options, &plugin_options,
               &inspection_options},
    .run = run,
};
