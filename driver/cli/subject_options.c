// Every op is bound before any is timed, so that a mistake shows at once.
#include "driver/cli/subject_options.h"

#include "driver/cli/operands.h"
#include "driver/cli/targets.h"
#include "driver/compile/units.h"
#include "driver/jit/ahead.h"

enum { OP, TARGET, SHAPES };

static const Option options[] = {
    [OP] = {"--op", .value_name = "OP", .is_list = true, .help = "Only these ops"},
    [TARGET] = {"--target", .value_name = "TARGET",
                .help = "As for build, but one that this machine can run", .fallback = "native"},
    [SHAPES] = {"--shapes", .value_name = "FILE", .is_repeatable = true, .help = "As for build"},
};

const OptionGroup subject_options = {"What to time", options, COUNT_OF(options)};

static Units units_of(Arena *arena, Units units, Functions functions) {
  Units chosen = {0};
  FOR_EACH (unit, units)
    FOR_EACH (function, functions)
      if (unit->function == function)
        PUSH(arena, chosen, unit);
  return chosen;
}

Subjects subjects_from_options(CommandLine *line, Pipeline *pipeline) {
  Bindings bindings = bindings_from_operands(line, "NAME=VALUE, NAME=FILE.npy or NAME=LOW..HIGH");
  Targets targets = targets_from_option(line, &options[TARGET]);
  Functions all = read_first_operand(line, pipeline);
  bindings = models_arguments(&pipeline->loader.models, bindings, line->diagnostics);
  Functions chosen = functions_from_option(line, &options[OP], all, (Names){0});
  targets = targets_for_functions(line, &options[TARGET], pipeline, all, targets);
  require_own_architecture(line, targets);
  require_one_kind(line, targets);
  Units units = pipeline_make_units(pipeline, all, BENCH_LIBRARY, targets);
  Subjects subjects =
      subjects_create(pipeline, units_of(line->diagnostics->arena, units, chosen), bindings);
  Names shapes = option_values(line, &options[SHAPES]);
  specialize_ahead(pipeline, units, shapes);
  FOR_EACH (subject, subjects)
    subject->shapes = shapes;
  vfs_seal(pipeline->loader.vfs);
  return subjects;
}
