// kiln opt: runs chosen passes on one function, and prints its IR.
#include <stdlib.h>
#include <string.h>

#include "driver/cli/build.h"
#include "driver/cli/commands.h"
#include "driver/cli/help.h"
#include "driver/cli/messages.h"
#include "driver/cli/operands.h"
#include "driver/cli/output.h"
#include "driver/cli/pipeline_options.h"
#include "driver/cli/targets.h"
#include "driver/compile/units.h"
#include "driver/jit/ahead.h"
#include "driver/pipeline.h"

enum { STOP_AFTER, PASSES, OP, TARGET, SHAPES, OUTPUT };

static const Option options[] = {
    [STOP_AFTER] = {"--stop-after", .value_name = "PASS",
                    .help = "First run what build runs, for its targets, up to this pass or its "
                            "number in --list-passes"},
    [PASSES] = {"--passes", .value_name = "PASS", .is_list = true,
                .help = "The passes to run, in order"},
    [OP] = {"--op", .value_name = "OP",
            .help = "The op, followed by its generics' values as in rms_norm_f32, if the file has "
                    "several"},
    [TARGET] = {"--target", .value_name = "TARGET", .is_list = true,
                .help = "As for build; a dump has its own", .fallback = "native"},
    [SHAPES] = SHAPES_OPTION,
    [OUTPUT] = {"--output", 'o', "FILE", .help = "The file to write (default: standard output)"},
    LIST_PASSES_OPTION,
    DIAGNOSTICS_OPTION,
    HELP_OPTION,
};

static const OptionGroup group = {"Options", options, COUNT_OF(options)};

static Names pass_names(Arena *arena, Passes passes) {
  Names names = {0};
  FOR_EACH (pass, passes)
    names_add(arena, &names, pass->name);
  return names;
}

// The position of the pass to stop after, or -1. A name stands for the first time that it runs.
static int choose_stop(CommandLine *line, Passes passes) {
  Arena *arena = line->diagnostics->arena;
  const char *wanted = option_value(line, &options[STOP_AFTER]);
  if (!wanted)
    return -1;
  char *rest = NULL;
  long number = strtol(wanted, &rest, 10);
  FOR_EACH (pass, passes) {
    bool is_numbered =
        number == pass_at + 1 && (!*rest || (*rest == '-' && strcmp(rest + 1, pass->name) == 0));
    if (is_numbered || strcmp(wanted, pass->name) == 0)
      return pass_at;
  }
  Suggestion suggestion = {.word = wanted};
  FOR_EACH (pass, passes)
    suggestion_offer(&suggestion, pass->name);
  fail_usage(line, "there is no pass '%s' to stop after%s", wanted,
             suggestion.best ? suggestion_text(&suggestion, arena) : "; see --list-passes");
}

static Targets choose_targets(CommandLine *line) {
  bool follows_build =
      option_given(line, &options[STOP_AFTER]) && !option_given(line, &options[TARGET]);
  Targets targets = follows_build ? usual_targets(line->diagnostics->arena, HOST_ARCHITECTURE)
                                  : targets_from_option(line, &options[TARGET]);
  require_one_kind(line, targets);
  return targets;
}

static Function *choose_function(CommandLine *line, Functions all) {
  Arena *arena = line->diagnostics->arena;
  Functions chosen = functions_from_option(line, &options[OP], all, (Names){0});
  Names names = {0};
  FOR_EACH (function, chosen)
    PUSH(arena, names, function_name(function));
  if (chosen.count > 1)
    fail(line->diagnostics, NOWHERE, "a dump holds one function; choose %s with --op",
         names_text(arena, names, "or"));
  return chosen.items[0];
}

// A dump keeps its symbol, whatever that is, unless it goes to another kind of device.
static Unit *make_unit(CommandLine *line, Pipeline *pipeline, Function *function, Targets targets) {
  Functions alone = {.items = &function, .count = 1};
  targets = targets_for_functions(line, &options[TARGET], pipeline, alone, targets);
  const char *library = pipeline_library_name(pipeline, alone, line->operands.items[0]);
  if (library[0] >= '0' && library[0] <= '9')
    library = arena_format(line->diagnostics->arena, "_%s", library);
  const char *symbol = pipeline_symbol(library, function, targets.items[0].is_gpu);
  Unit *unit = loader_dump_of(&pipeline->loader, function);
  if (!unit)
    return unit_create(function, symbol, targets);
  if (unit_is_gpu(unit) != targets.items[0].is_gpu)
    unit_rename(unit, symbol);
  pipeline_retarget(pipeline, unit, targets);
  return unit;
}

static void opt(CommandLine *line) {
  Diagnostics *diagnostics = line->diagnostics;
  Names paths = command_line_files(line);
  if (paths.count > 1)
    fail_usage(line, "opt takes one file, and '%s' is a second", paths.items[1]);
  Pipeline pipeline = pipeline_from_options(line);
  pipeline.manager.verify_each = true;
  int stop = choose_stop(line, pipeline.manager.passes);
  Names passes = option_choices(line, &options[PASSES],
                                pass_names(diagnostics->arena, pipeline.manager.passes), "pass");
  Targets targets = choose_targets(line);

  Function *function = choose_function(line, read_first_operand(line, &pipeline));
  Unit *unit = make_unit(line, &pipeline, function, targets);
  Units alone = {.items = &unit, .count = 1};
  tuning_apply(&pipeline.tuning, alone, pipeline.loader.vfs, diagnostics);
  specialize_ahead(&pipeline, alone, option_values(line, &options[SHAPES]));
  stop_after_errors(pipeline.diagnostics);
  if (stop >= 0)
    passes_run_until(&pipeline.manager, unit, stop);
  FOR_EACH (name, passes)
    passes_run_named(&pipeline.manager, unit, name);
  Text text = {.arena = diagnostics->arena};
  unit_print(unit, &text);
  const char *path = option_value(line, &options[OUTPUT]);
  check_output_path(path, &pipeline);
  write_output(path, &text, diagnostics);
}

const Command opt_command = {
    .name = "opt",
    .usage = "kiln opt FILE [--stop-after PASS] [--passes PASS,...] [OPTION...]",
    .summary = "Run chosen passes on a description or a dump, and print the IR",
    .details = "The IR is verified after each pass. build, run and opt all read what this prints.",
    .groups = {&group, &disabling_options, &numerics_options, &tuning_options, &model_options,
               &plugin_options},
    .run = opt,
};
