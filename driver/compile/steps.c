// Runs the passes, with the hooks that let people watch, and finds where a dump has to resume.
#include "driver/compile/steps.h"

#include <string.h>

#include "driver/read/sources.h"

// A dump is always verified, since it may break a rule that only a later level shows.
static void verify_after(Pipeline *pipeline, const Unit *unit, const char *step) {
  bool is_dump = pipeline_dump_of(pipeline, unit->function);
  if (!pipeline->verify_each && !is_dump)
    return;
  double start = timings_now();
  if (!unit_verify(unit))
    fail(pipeline->diagnostics, unit->function->position,
         "the IR of %s is broken after '%s'; this is a bug in kiln%s", unit->symbol, step,
         is_dump ? ", unless the dump was edited" : "");
  timings_add(&pipeline->timings, "verify", start);
}

static void after_step(Pipeline *pipeline, const Unit *unit, const char *step) {
  if (pipeline->watcher.see)
    pipeline->watcher.see(pipeline->watcher.state, unit, step);
  verify_after(pipeline, unit, step);
}

static void run_timed(Pipeline *pipeline, const Pass *pass, Unit *unit) {
  double start = timings_now();
  run_pass(pass, unit);
  timings_add(&pipeline->timings, pass->name, start);
}

// A step is known by its name and by how often that has come before, and not by its position, so a
// dump resumes at the right place in a release that has more passes.
static bool has_been_through(const Unit *unit, Passes passes, int step) {
  const char *name = passes.items[step]->name;
  int spare = 0;
  FOR_EACH (past, unit->passes)
    spare += strcmp(past, name) == 0;
  for (int i = 0; i <= step; i++)
    spare -= strcmp(passes.items[i]->name, name) == 0;
  return spare >= 0;
}

// The last of the passes that are required at a level takes a unit to the next.
static bool leaves_level(Passes passes, int step) {
  for (int i = step + 1; i < passes.count; i++)
    if (passes.items[i]->required && passes.items[i]->level == passes.items[step]->level)
      return false;
  return passes.items[step]->required;
}

// The unit's level outweighs its list of passes, which may have been written by hand.
int pipeline_last_step(const Pipeline *pipeline, const Unit *unit) {
  int last = -1;
  FOR_EACH (pass, pipeline->passes) {
    bool leaves = leaves_level(pipeline->passes, pass_at);
    if (leaves && pass->level == unit_level(unit))
      break;
    if (leaves || has_been_through(unit, pipeline->passes, pass_at))
      last = pass_at;
  }
  return last;
}

// Runs the required passes of the unit's level that come before `step`, in case it has not had
// them, or was edited since. Where it has, they change nothing.
static void catch_up(Pipeline *pipeline, Unit *unit, int step) {
  FOR_EACH (pass, pipeline->passes)
    if (pass_at < step && pass->required && pass_applies(pass, unit)) {
      run_timed(pipeline, pass, unit);
      verify_after(pipeline, unit, pass->name);
    }
}

static void run_step(Pipeline *pipeline, Unit *unit, const Pass *pass) {
  run_timed(pipeline, pass, unit);
  PUSH(pipeline->diagnostics->arena, unit->passes, pass->name);
}

// Goes on from where the unit is, up to the position `last` among the passes.
static void run_steps(Pipeline *pipeline, Unit *unit, int last, Dump *dump) {
  after_step(pipeline, unit, FIRST_STEP);
  unit->function->ir->keeps_kernels_apart =
      names_contain(pipeline->disabled_passes, "share-kernels");
  int first = pipeline_last_step(pipeline, unit) + 1;
  catch_up(pipeline, unit, first);
  for (int step = first; step <= last; step++) {
    const Pass *pass = pipeline->passes.items[step];
    if (names_contain(pipeline->disabled_passes, pass->name))
      continue;
    run_step(pipeline, unit, pass);
    if (dump)
      dump_pass(dump, step + 1, pass->name);
    after_step(pipeline, unit, pass->name);
  }
}

void pipeline_lower_unit(Pipeline *pipeline, Unit *unit) {
  Dump *dump =
      pipeline->dump.folder ? dump_start(&pipeline->dump, unit, pipeline_inputs(pipeline)) : NULL;
  run_steps(pipeline, unit, pipeline->passes.count - 1, dump);
  tuning_warn_of_unused(unit);
  if (dump)
    dump_code(dump, pipeline->passes.count + 1);
}

void pipeline_run_until(Pipeline *pipeline, Unit *unit, int last) {
  int reached = pipeline_last_step(pipeline, unit);
  if (reached > last)
    fail(pipeline->diagnostics, unit->function->position,
         "this dump has been through '%s' (%02d), so it cannot stop after '%s' (%02d); start from "
         "an earlier one",
         pipeline->passes.items[reached]->name, reached + 1, pipeline->passes.items[last]->name,
         last + 1);
  run_steps(pipeline, unit, last, NULL);
}

static const char *advise_on_level(const Pipeline *pipeline, const Pass *wanted, const Unit *unit) {
  Arena *arena = pipeline->diagnostics->arena;
  Names missing = {0};
  FOR_EACH (pass, pipeline->passes)
    if (leaves_level(pipeline->passes, pass_at) && pass->level >= unit_level(unit) &&
        pass->level < wanted->level)
      PUSH(arena, missing, arena_format(arena, "'%s'", pass->name));
  return missing.count ? arena_format(arena, "run %s first", names_text(arena, missing, "and"))
                       : "run it sooner, or on an earlier dump";
}

// The passes that mark for the one at `step` run unasked, since little is left of it without them.
static void make_marks(Pipeline *pipeline, Unit *unit, int step) {
  FOR_EACH (pass, pipeline->passes)
    if (pass_at < step && pass->only_marks && pass_applies(pass, unit) &&
        pipeline_last_step(pipeline, unit) < pass_at &&
        !names_contain(pipeline->disabled_passes, pass->name))
      run_timed(pipeline, pass, unit);
}

void pipeline_run_pass(Pipeline *pipeline, Unit *unit, const char *name) {
  int step = 0;
  while (strcmp(pipeline->passes.items[step]->name, name) != 0)
    step++;
  const Pass *pass = pipeline->passes.items[step];
  if (!pass_applies(pass, unit))
    fail(pipeline->diagnostics, NOWHERE,
         "the pass '%s' takes the level '%s'%s, but the IR is at '%s'; %s", name,
         level_name(pass->level),
         pass->on_function || pass->takes_variants_too ? " or 'variants'" : "",
         level_name(unit_level(unit)), advise_on_level(pipeline, pass, unit));
  if (pass->only_marks || leaves_level(pipeline->passes, step))
    catch_up(pipeline, unit, step);
  if (leaves_level(pipeline->passes, step))
    make_marks(pipeline, unit, step);
  run_step(pipeline, unit, pass);
  after_step(pipeline, unit, pass->name);
}

void pipeline_warn_of_conditions(Pipeline *pipeline, Unit *unit) {
  pipeline_run_pass(pipeline, unit, "prune-checks");
  pipeline_run_pass(pipeline, unit, "prune-guards");
}

typedef struct Lowering {
  Pipeline *pipeline;
  Unit *unit;
} Lowering;

static void lower_unit(void *state) {
  const Lowering *lowering = state;
  pipeline_lower_unit(lowering->pipeline, lowering->unit);
}

void pipeline_lower(Pipeline *pipeline, Units units) {
  dump_check_ops(&pipeline->dump, units, pipeline->diagnostics);
  pipeline_stop_after_errors(pipeline);
  FOR_EACH (unit, units)
    diagnostics_try(pipeline->diagnostics, lower_unit, &(Lowering){pipeline, unit});
  pipeline_stop_after_errors(pipeline);
}
