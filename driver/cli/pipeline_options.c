// Turns options into a pipeline, and refuses those that make no sense.
#include "driver/cli/pipeline_options.h"

#include <stdio.h>
#include <string.h>

#include "driver/cli/help.h"
#include "driver/cli/operands.h"
#include "driver/pipeline.h"

enum { MATH, AMP };

static const Option numerics[] = {
    [MATH] = {"--math", .value_name = "MODE",
              .help = "strict never fuses a multiply and an add; fast assumes finite values, and "
                      "uses reciprocals and shorter formulas",
              .fallback = "default"},
    [AMP] = {"--amp", .value_name = "TYPE",
             .help = "Round the factors of contractions, and the tensors between kernels, to f16 "
                     "or bf16",
             .fallback = "none"},
};

static const Option tuning = {
    "--tuning", .value_name = "FILE", .is_repeatable = true,
    .help = "Take the planners' choices from this file of 'kiln tune'; may be repeated"};

enum { CONSTANT, KV_IN_PLACE };

static const Option models_own[] = {
    [CONSTANT] =
        {"--const", .value_name = "NAME=VALUE", .is_repeatable = true,
         .help =
             "Bind an input to a .npy file or a number, or a dimension to a size, at compile time; "
             "may be repeated"},
    [KV_IN_PLACE] =
        {"--kv-in-place",
         .help = "Make each past and present of a model's cache of keys and values one inout"},
};

enum { PLUGIN, PASS };

static const Option plugins[] = {
    [PLUGIN] = {"--plugin", .value_name = "FILE", .is_repeatable = true,
                .help = "Load passes and frontends from this shared library; may be repeated"},
    [PASS] =
        {"--pass", .value_name = "POINT=COMMAND", .is_repeatable = true,
         .help =
             "Pipe each function's IR through this shell command at that point; may be repeated"},
};

enum {
  LIST_PASSES,
  DISABLE_PASS,
  VERIFY_EACH,
  TIME_PASSES,
  DUMP_IR,
  DUMP_OP,
  DUMP_PASS,
  DUMP_CHANGED,
  DUMP_DIFF
};

static const Option inspection[] = {
    [LIST_PASSES] = LIST_PASSES_OPTION,
    [DISABLE_PASS] = {"--disable-pass", .value_name = "PASS", .is_list = true,
                      .help = "Skip these passes"},
    [VERIFY_EACH] = {"--verify-each", .help = "Verify the IR after each pass"},
    [TIME_PASSES] = {"--time-passes", .help = "Print the time that each step took"},
    [DUMP_IR] = {"--dump-ir", .value_name = "DIR",
                 .help = "Write the IR after each step, from the frontend to assembly, as "
                         "numbered files in DIR/SYMBOL"},
    [DUMP_OP] = {"--dump-op", .value_name = "OP", .is_list = true,
                 .help = "Dump only these ops or symbols"},
    [DUMP_PASS] = {"--dump-pass", .value_name = "PASS", .is_list = true,
                   .help = "After the frontend, dump only these passes, or llvm-raw, "
                           "llvm-optimized or assembly"},
    [DUMP_CHANGED] = {"--dump-changed", .help = "Dump only the passes that changed the IR"},
    [DUMP_DIFF] = {"--dump-diff", .help = "Also write each pass's dump as a diff from the last"},
};

const OptionGroup numerics_options = {"Numbers", numerics, COUNT_OF(numerics)};
const OptionGroup tuning_options = {"Tuning", &tuning, 1};
const OptionGroup model_options = {"ONNX models", models_own, COUNT_OF(models_own)};
const OptionGroup plugin_options = {"Plugins", plugins, COUNT_OF(plugins)};
const OptionGroup disabling_options = {"Passes", &inspection[DISABLE_PASS], 1};
const OptionGroup inspection_options = {"Looking into the compiler", inspection,
                                        COUNT_OF(inspection)};

static Filter read_filter(CommandLine *line, const char *word) {
  Arena *arena = line->diagnostics->arena;
  const char *divider = strchr(word, '=');
  if (!divider || !divider[1])
    fail_usage(line, "--pass takes POINT=COMMAND, not '%s'", word);
  Filter filter = {arena_string(arena, word, (size_t)(divider - word)), divider + 1};
  if (!names_contain(plugins_points(arena), filter.point))
    fail_usage(line, "unknown point '%s'%s", filter.point,
               names_advice(arena, plugins_points(arena), filter.point));
  return filter;
}

// Plugins are loaded only when they are named, never from a folder or the environment.
static Pipeline pipeline_with_plugins(CommandLine *line) {
  Pipeline pipeline = pipeline_create(line->diagnostics);
  PluginSources sources = {option_values(line, &plugins[PLUGIN]), .linked = line->plugins};
  Names filters = option_values(line, &plugins[PASS]);
  FOR_EACH (word, filters)
    PUSH(line->diagnostics->arena, sources.filters, read_filter(line, word));
  pipeline.loader.plugins = plugins_load(sources, line->diagnostics);
  pipeline.manager.passes = plugins_passes(&pipeline.loader.plugins, line->diagnostics->arena);
  return pipeline;
}

void print_passes(const CommandLine *line, Text *out) {
  Arena *arena = line->diagnostics->arena;
  Passes passes = pipeline_with_plugins((CommandLine *)line).manager.passes;
  FOR_EACH (pass, passes)
    help_print_row(arena_format(arena, "%02d %s", pass_at + 1, pass->name),
                   arena_format(arena, "%s%s", pass->summary, pass->required ? " (required)" : ""),
                   out);
}

static NumericsChoice choose_numerics(CommandLine *line) {
  int math = option_choice(line, &numerics[MATH], NAMES_OF(math_mode_names), "mode");
  int amp = option_choice(line, &numerics[AMP], NAMES_OF(amp_names), "type");
  return (NumericsChoice){{(MathMode)math, (Amp)amp},
                          .sets_math = option_given(line, &numerics[MATH]),
                          .sets_amp = option_given(line, &numerics[AMP])};
}

// A value is read only by the model that has its name, which knows its type.
static Models bind_constants(CommandLine *line) {
  Bindings bindings = bindings_from_words(line, option_values(line, &models_own[CONSTANT]),
                                          "NAME=FILE.npy or NAME=NUMBER for --const");
  Models models = {.options = {.has_cache_in_place = option_given(line, &models_own[KV_IN_PLACE])}};
  FOR_EACH (binding, bindings)
    PUSH(line->diagnostics->arena, models.options.constants, (Given){binding.name, binding.value});
  return models;
}

static Names with_pass_names(Arena *arena, Names names, Passes passes) {
  FOR_EACH (pass, passes)
    names_add(arena, &names, pass->name);
  return names;
}

static Names disabled_passes(CommandLine *line, Passes passes) {
  Names names = with_pass_names(line->diagnostics->arena, (Names){0}, passes);
  Names disabled = option_choices(line, &inspection[DISABLE_PASS], names, "pass");
  FOR_EACH (pass, passes)
    if (pass->required && names_contain(disabled, pass->name))
      fail_usage(line, "the pass '%s' is required, so it cannot be disabled", pass->name);
  return disabled;
}

static DumpOptions dump_options(CommandLine *line, Passes passes) {
  Arena *arena = line->diagnostics->arena;
  for (int i = DUMP_OP; i <= DUMP_DIFF; i++)
    if (option_given(line, &inspection[i]) && !option_given(line, &inspection[DUMP_IR]))
      fail_usage(line, "%s needs --dump-ir DIR", inspection[i].name);
  Names steps = with_pass_names(arena, dump_step_names(arena), passes);
  return (DumpOptions){.folder = option_value(line, &inspection[DUMP_IR]),
                       .ops = option_values(line, &inspection[DUMP_OP]),
                       .steps = option_choices(line, &inspection[DUMP_PASS], steps, "pass"),
                       .only_changed = option_given(line, &inspection[DUMP_CHANGED]),
                       .with_diffs = option_given(line, &inspection[DUMP_DIFF])};
}

// The value of a NAME=VALUE may be an array's file, or those of a list with commas between them.
static Names other_inputs(const CommandLine *line) {
  Arena *arena = line->diagnostics->arena;
  Names paths = {0};
  FOR_EACH (path, line->response_files)
    PUSH(arena, paths, path);
  if (line->has_standard_input)
    PUSH(arena, paths, "/dev/stdin");
  FOR_EACH (operand, line->operands) {
    const char *divider = strchr(operand, '=');
    if (divider)
      PUSH(arena, paths, divider + 1);
    for (; divider; divider = strchr(divider + 1, ','))
      PUSH(arena, paths, arena_string(arena, divider + 1, strcspn(divider + 1, ",")));
  }
  return paths;
}

Pipeline pipeline_from_options(CommandLine *line) {
  Pipeline pipeline = pipeline_with_plugins(line);
  pipeline.loader.other_inputs = other_inputs(line);
  pipeline.loader.models = bind_constants(line);
  pipeline.manager.disabled_passes = disabled_passes(line, pipeline.manager.passes);
  pipeline.loader.numerics = choose_numerics(line);
  pipeline.tuning.paths = option_values(line, &tuning);
  pipeline.manager.verify_each = option_given(line, &inspection[VERIFY_EACH]);
  pipeline.manager.dump = dump_options(line, pipeline.manager.passes);
  if (line->has_standard_input)
    loader_take_standard_input(&pipeline.loader);
  return pipeline;
}

Cache *cache_from_option(CommandLine *line, const Option *no_cache) {
  if (!option_given(line, no_cache))
    line->cache = cache_open(cache_settings_from_environment(line->diagnostics));
  return line->cache;
}

void print_timings(const CommandLine *line, const Pipeline *pipeline) {
  if (!option_given(line, &inspection[TIME_PASSES]))
    return;
  Text table = {.arena = line->diagnostics->arena};
  Timings all = {.arena = table.arena};
  timings_merge(&all, &pipeline->loader.timings);
  timings_merge(&all, &pipeline->manager.timings);
  timings_print(&all, &table);
  fputs(text_string(&table), stderr);
}
