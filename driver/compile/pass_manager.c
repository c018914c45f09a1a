// Runs the passes, with the hooks that let people watch, and finds where a dump has to resume.
#include "driver/compile/pass_manager.h"

#include "driver/tuning/apply.h"
#include <string.h>

// A dump is always verified, since it may break a rule that only a later level shows.
static void verify_after(PassManager *manager, const Unit *unit, const char *step) {
  bool is_dump = unit->is_from_dump;
  if (!manager->verify_each && !is_dump)
    return;
  double start = timings_now();
  if (!unit_verify(unit))
    fail(unit->function->ir->diagnostics, unit->function->position,
         "the IR of %s is broken after '%s'; this is a bug in kiln%s", unit->symbol, step,
         is_dump ? ", unless the dump was edited" : "");
  timings_add(&manager->timings, "verify", start);
}

static void after_step(PassManager *manager, const Unit *unit, const char *step) {
  if (manager->watcher.see)
    manager->watcher.see(manager->watcher.state, unit, step);
  verify_after(manager, unit, step);
}

static void run_timed(PassManager *manager, const Pass *pass, Unit *unit) {
  double start = timings_now();
  run_pass(pass, unit);
  timings_add(&manager->timings, pass->name, start);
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
int passes_last_step(const PassManager *manager, const Unit *unit) {
  int last = -1;
  FOR_EACH (pass, manager->passes) {
    bool leaves = leaves_level(manager->passes, pass_at);
    if (leaves && pass->level == unit_level(unit))
      break;
    if (leaves || has_been_through(unit, manager->passes, pass_at))
      last = pass_at;
  }
  return last;
}

// Runs the required passes of the unit's level that come before `step`, in case it has not had
// them, or was edited since. Where it has, they change nothing.
static void catch_up(PassManager *manager, Unit *unit, int step) {
  FOR_EACH (pass, manager->passes)
    if (pass_at < step && pass->required && pass_applies(pass, unit)) {
      run_timed(manager, pass, unit);
      verify_after(manager, unit, pass->name);
    }
}

static void run_step(PassManager *manager, Unit *unit, const Pass *pass) {
  run_timed(manager, pass, unit);
  PUSH(unit->function->ir->diagnostics->arena, unit->passes, pass->name);
}

// Goes on from where the unit is, up to the position `last` among the passes.
static void run_steps(PassManager *manager, Unit *unit, int last, Dump *dump) {
  after_step(manager, unit, FIRST_STEP);
  unit->function->ir->keeps_kernels_apart =
      names_contain(manager->disabled_passes, "share-kernels");
  int first = passes_last_step(manager, unit) + 1;
  catch_up(manager, unit, first);
  for (int step = first; step <= last; step++) {
    const Pass *pass = manager->passes.items[step];
    if (names_contain(manager->disabled_passes, pass->name))
      continue;
    run_step(manager, unit, pass);
    if (dump)
      dump_pass(dump, step + 1, pass->name);
    after_step(manager, unit, pass->name);
  }
}

void passes_lower_unit(PassManager *manager, Unit *unit) {
  Dump *dump = manager->dump.folder ? dump_start(&manager->dump, unit) : NULL;
  run_steps(manager, unit, manager->passes.count - 1, dump);
  tuning_warn_of_unused(unit);
  if (dump)
    dump_code(dump, manager->passes.count + 1);
}

void passes_run_until(PassManager *manager, Unit *unit, int last) {
  int reached = passes_last_step(manager, unit);
  if (reached > last)
    fail(unit->function->ir->diagnostics, unit->function->position,
         "this dump has been through '%s' (%02d), so it cannot stop after '%s' (%02d); start from "
         "an earlier one",
         manager->passes.items[reached]->name, reached + 1, manager->passes.items[last]->name,
         last + 1);
  run_steps(manager, unit, last, NULL);
}

static const char *advise_on_level(const PassManager *manager, const Pass *wanted,
                                   const Unit *unit) {
  Arena *arena = unit->function->ir->diagnostics->arena;
  Names missing = {0};
  FOR_EACH (pass, manager->passes)
    if (leaves_level(manager->passes, pass_at) && pass->level >= unit_level(unit) &&
        pass->level < wanted->level)
      PUSH(arena, missing, arena_format(arena, "'%s'", pass->name));
  return missing.count ? arena_format(arena, "run %s first", names_text(arena, missing, "and"))
                       : "run it sooner, or on an earlier dump";
}

// The passes that mark for the one at `step` run unasked, since little is left of it without them.
static void make_marks(PassManager *manager, Unit *unit, int step) {
  FOR_EACH (pass, manager->passes)
    if (pass_at < step && pass->only_marks && pass_applies(pass, unit) &&
        passes_last_step(manager, unit) < pass_at &&
        !names_contain(manager->disabled_passes, pass->name))
      run_timed(manager, pass, unit);
}

void passes_run_named(PassManager *manager, Unit *unit, const char *name) {
  int step = 0;
  while (strcmp(manager->passes.items[step]->name, name) != 0)
    step++;
  const Pass *pass = manager->passes.items[step];
  if (!pass_applies(pass, unit))
    fail(unit->function->ir->diagnostics, NOWHERE,
         "the pass '%s' takes the level '%s'%s, but the IR is at '%s'; %s", name,
         level_name(pass->level),
         pass->on_function || pass->takes_variants_too ? " or 'variants'" : "",
         level_name(unit_level(unit)), advise_on_level(manager, pass, unit));
  if (pass->only_marks || leaves_level(manager->passes, step))
    catch_up(manager, unit, step);
  if (leaves_level(manager->passes, step))
    make_marks(manager, unit, step);
  run_step(manager, unit, pass);
  after_step(manager, unit, pass->name);
}

void passes_warn_of_conditions(PassManager *manager, Unit *unit) {
  passes_run_named(manager, unit, "prune-checks");
  passes_run_named(manager, unit, "prune-guards");
}

typedef struct UnitRun {
  PassManager *manager;
  Unit *unit;
} UnitRun;

static void lower_unit(void *state) {
  const UnitRun *run = state;
  passes_lower_unit(run->manager, run->unit);
}

void passes_lower(PassManager *manager, Units units, Diagnostics *diagnostics) {
  dump_check_ops(&manager->dump, units, diagnostics);
  stop_after_errors(diagnostics);
  FOR_EACH (unit, units)
    diagnostics_try(diagnostics, lower_unit, &(UnitRun){manager, unit});
  stop_after_errors(diagnostics);
}
