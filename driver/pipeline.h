// The way from files to lowered units. Each function here reports every error that it can find and
// then gives up, so call them under `diagnostics_try`.
#ifndef KILN_DRIVER_PIPELINE_H
#define KILN_DRIVER_PIPELINE_H

#include "driver/dump.h"
#include "driver/timings.h"

// Is shown each unit as the frontend made it, and after each pass.
typedef struct Watcher {
  void (*see)(void *state, const Unit *unit, const char *step); // may be NULL
  void *state;
} Watcher;

typedef struct Pipeline {
  Diagnostics *diagnostics;
  Names disabled_passes;
  bool verify_each;
  DumpOptions dump;
  Watcher watcher;
  Timings timings;
} Pipeline;

Pipeline pipeline_create(Diagnostics *diagnostics);

Functions pipeline_read(Pipeline *pipeline, Names paths);

// A unit for each function, with a symbol of its own that starts with the library's name.
Units pipeline_make_units(Pipeline *pipeline, Functions functions, const char *library,
                          Targets targets);

// Runs the default passes.
void pipeline_lower(Pipeline *pipeline, Units units);

#endif
