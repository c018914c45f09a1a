// Takes units through the passes.
#ifndef KILN_DRIVER_COMPILE_PASS_MANAGER_H
#define KILN_DRIVER_COMPILE_PASS_MANAGER_H

#include "driver/compile/dump.h"
#include "driver/timings.h"
#include "passes/passes.h"

// Is shown each unit as the frontend made it, and after each pass.
typedef struct Watcher {
  void (*see)(void *state, const Unit *unit, const char *step); // may be NULL
  void *state;
} Watcher;

typedef struct PassManager {
  Passes passes;
  Names disabled_passes;
  bool verify_each;
  DumpOptions dump;
  Watcher watcher;
  Timings timings; // of the passes, and of the steps after them
} PassManager;

// The position among the passes of the last that the unit has been through, or -1.
int passes_last_step(const PassManager *manager, const Unit *unit);

// Runs the passes that each unit has yet to go through.
void passes_lower(PassManager *manager, Units units, Diagnostics *diagnostics);

// The same for one of several, without checking that the ops to dump are among them.
void passes_lower_unit(PassManager *manager, Unit *unit);

// The same, up to the pass at the position `last`. Fails if the unit is past that.
void passes_run_until(PassManager *manager, Unit *unit, int last);

// Runs the pass of this name, which must be one of the manager's. Fails if it does not take the
// unit's level. The pass that leaves a level first runs those that are required at it, and those
// that mark for it.
void passes_run_named(PassManager *manager, Unit *unit, const char *name);

// Runs just the passes that warn of a function's checks and guards.
void passes_warn_of_conditions(PassManager *manager, Unit *unit);

#endif
