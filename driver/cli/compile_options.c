// Turns options into a pipeline and targets, and refuses those that make no sense.
#include "driver/cli/compile_options.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "codegen/host.h"
#include "driver/cli/help.h"
#include "driver/cli/model_options.h"
#include "driver/cli/numerics_options.h"
#include "driver/cli/plugin_options.h"

static void print_passes(const CommandLine *line, Text *out) {
  Arena *arena = line->diagnostics->arena;
  Passes passes = pipeline_with_plugins(line).passes;
  FOR_EACH (pass, passes)
    help_print_row(arena_format(arena, "%02d %s", pass_at + 1, pass->name),
                   arena_format(arena, "%s%s", pass->summary, pass->required ? " (required)" : ""),
                   out);
}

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

static const Option options[] = {
    [LIST_PASSES] = {"--list-passes", .help = "List the passes in the order they run",
                     .print = print_passes, .hears_the_rest = true},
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

const OptionGroup pipeline_options = {"Looking into the compiler", options, COUNT_OF(options)};

static const Option tuning_files[] = {
    {"--tuning", .value_name = "FILE", .is_repeatable = true,
     .help = "Take the planners' choices from this file of 'kiln tune'; may be repeated"},
};

const OptionGroup tuning_options = {"Tuning", tuning_files, COUNT_OF(tuning_files)};

Tuning tuning_from_options(const CommandLine *line) {
  return (Tuning){.paths = option_values(line, &tuning_files[0])};
}

static Names with_pass_names(Arena *arena, Names names, Passes passes) {
  FOR_EACH (pass, passes)
    names_add(arena, &names, pass->name);
  return names;
}

static Names disabled_passes(CommandLine *line, Passes passes) {
  Names names = with_pass_names(line->diagnostics->arena, (Names){0}, passes);
  Names disabled = option_choices(line, &options[DISABLE_PASS], names, "pass");
  FOR_EACH (pass, passes)
    if (pass->required && names_contain(disabled, pass->name))
      fail_usage(line, "the pass '%s' is required, so it cannot be disabled", pass->name);
  return disabled;
}

static DumpOptions dump_options(CommandLine *line, Passes passes) {
  Arena *arena = line->diagnostics->arena;
  for (int i = DUMP_OP; i <= DUMP_DIFF; i++)
    if (option_given(line, &options[i]) && !option_given(line, &options[DUMP_IR]))
      fail_usage(line, "%s needs --dump-ir DIR", options[i].name);
  Names steps = with_pass_names(arena, dump_step_names(arena), passes);
  return (DumpOptions){.folder = option_value(line, &options[DUMP_IR]),
                       .ops = option_values(line, &options[DUMP_OP]),
                       .steps = option_choices(line, &options[DUMP_PASS], steps, "pass"),
                       .only_changed = option_given(line, &options[DUMP_CHANGED]),
                       .with_diffs = option_given(line, &options[DUMP_DIFF])};
}

Pipeline pipeline_from_options(CommandLine *line) {
  Pipeline pipeline = pipeline_with_plugins(line);
  pipeline.models = models_from_options(line);
  pipeline.disabled_passes = disabled_passes(line, pipeline.passes);
  pipeline.choice = numerics_from_options(line);
  pipeline.tuning = tuning_from_options(line);
  pipeline.verify_each = option_given(line, &options[VERIFY_EACH]);
  pipeline.dump = dump_options(line, pipeline.passes);
  return pipeline;
}

Cache *cache_from_option(CommandLine *line, const Option *no_cache) {
  if (!option_given(line, no_cache))
    line->cache = cache_open(cache_settings_from_environment(line->diagnostics));
  return line->cache;
}

void print_timings(const CommandLine *line, const Pipeline *pipeline) {
  if (!option_given(line, &options[TIME_PASSES]))
    return;
  Text table = {.arena = line->diagnostics->arena};
  timings_print(&pipeline->timings, &table);
  fputs(text_string(&table), stderr);
}

static Target find_target(CommandLine *line, const char *name) {
  Target target;
  if (strcmp(name, "native") == 0)
    return host_target();
  if (target_from_name(name, &target))
    return target;
  Suggestion suggestion = {.word = name};
  suggestion_offer(&suggestion, "native");
  target_suggest(&suggestion);
  fail_usage(
      line, "unknown target '%s'%s", name,
      suggestion.best
          ? suggestion_text(&suggestion, line->diagnostics->arena)
          : "; expected x86-64, x86-64-v2 to -v4, native, a CPU's name, or a GPU's such as sm_80");
}

static int compare_levels(const void *a, const void *b) {
  return ((const Target *)b)->level - ((const Target *)a)->level;
}

Targets targets_from_option(CommandLine *line, const Option *option) {
  Names names = option_values(line, option);
  Targets targets = {0};
  FOR_EACH (name, names) {
    Target target = find_target(line, name);
    FOR_EACH (earlier, targets)
      if (earlier.level == target.level)
        fail_usage(line,
                   "the targets '%s' and '%s' both need %s, and a library chooses by that; "
                   "keep one of them",
                   names.items[earlier_at], name,
                   target.is_gpu ? target.isa : target_of_level(target.level).name);
    PUSH(line->diagnostics->arena, targets, target);
  }
  if (targets.count)
    qsort(targets.items, (size_t)targets.count, sizeof(Target), compare_levels);
  return targets;
}

void require_one_kind(CommandLine *line, Targets targets) {
  FOR_EACH (target, targets)
    if (target.is_gpu != targets.items[0].is_gpu)
      fail_usage(line, "%s takes a function for CPUs or one for GPUs; keep either '%s' or '%s'",
                 line->command->name, targets.items[0].name, target.name);
}

Targets targets_for_functions(const CommandLine *line, const Option *option,
                              const Pipeline *pipeline, Functions functions, Targets chosen) {
  FOR_EACH (function, functions) {
    const Unit *unit = pipeline_dump_of(pipeline, function);
    if (unit && unit->targets.count && !option_given(line, option))
      return unit->targets;
  }
  return chosen;
}

Functions functions_from_option(CommandLine *line, const Option *option, Functions functions,
                                Names ops) {
  Diagnostics *diagnostics = line->diagnostics;
  const char *path = line->operands.items[0];
  Names wanted = option_values(line, option);
  Arena *arena = diagnostics->arena;
  Functions chosen = {0};
  FOR_EACH (function, functions) {
    names_add(arena, &ops, function->op);
    if (!wanted.count || names_contain(wanted, function->op))
      PUSH(arena, chosen, function);
  }
  if (!ops.count)
    fail(diagnostics, NOWHERE, "'%s' has no op to %s", path, line->command->name);
  FOR_EACH (op, wanted)
    if (!names_contain(ops, op))
      fail(diagnostics, NOWHERE, "'%s' has no op '%s'%s", path, op, names_advice(arena, ops, op));
  return chosen;
}

Bindings bindings_from_operands(CommandLine *line, const char *forms) {
  Arena *arena = line->diagnostics->arena;
  Bindings bindings = {0};
  Names names = {0};
  for (int i = 1; i < line->operands.count; i++) {
    const char *word = line->operands.items[i];
    const char *equals = strchr(word, '=');
    if (!equals || equals == word || !equals[1])
      fail_usage(line, "expected %s after the description, not '%s'", forms, word);
    Binding binding = {arena_string(arena, word, (size_t)(equals - word)), equals + 1};
    if (names_contain(names, binding.name))
      fail_usage(line, "'%s' is given twice", binding.name);
    PUSH(arena, names, binding.name);
    PUSH(arena, bindings, binding);
  }
  return bindings;
}

// The file is written in place, since it may be a pipe or a device.
void write_output(const char *path, const Text *text, Diagnostics *diagnostics) {
  FILE *file = path ? fopen(path, "w") : stdout;
  bool written = file && fputs(text_string(text), file) != EOF;
  if (file && (path ? fclose(file) : fflush(file)) == EOF)
    written = false;
  if (!written)
    fail(diagnostics, NOWHERE, "cannot write '%s': %s", path ? path : "standard output",
         strerror(errno));
}
