// The settings and the state of one way from files to code: `read/` makes functions of files, and
// `compile/` units of functions and code of units. Each of their steps reports every error that it
// can find and then gives up, so call them under `diagnostics_try`.
#ifndef KILN_DRIVER_PIPELINE_H
#define KILN_DRIVER_PIPELINE_H

#include "driver/cache/cache.h"
#include "driver/compile/dump.h"
#include "driver/plugins/plugins.h"
#include "driver/read/kernel_files.h"
#include "driver/read/models.h"
#include "driver/timings.h"
#include "driver/tuning/apply.h"
#include "frontends/shelf.h"
#include "passes/passes.h"

// Is shown each unit as the frontend made it, and after each pass.
typedef struct Watcher {
  void (*see)(void *state, const Unit *unit, const char *step); // may be NULL
  void *state;
} Watcher;

// Is told of each unit that is begun, by one thread at a time, and at the end of a NULL symbol.
typedef struct Progress {
  void (*show)(int done, int total, const char *symbol); // may be NULL
} Progress;

// What is not set is the default for a description, and a dump's own for a dump.
typedef struct NumericsChoice {
  Numerics chosen;
  bool sets_math, sets_amp;
} NumericsChoice;

typedef struct Pipeline {
  Diagnostics *diagnostics;
  Shelf *shelf;
  Names other_inputs; // files that the command reads, but neither through the shelf nor as plugins
  Plugins plugins;
  Passes passes;
  Names disabled_passes;
  NumericsChoice numerics; // for the functions that it reads
  Tuning tuning;           // for the units that it makes
  Models models;
  bool verify_each;
  DumpOptions dump;
  Watcher watcher;
  Progress progress;
  int threads;                // the most jobs to work on at once
  _Atomic int *spare_threads; // in a job, how many more may be started; else NULL
  Cache *cache;               // may be NULL
  Refusals *refusals;         // if set, takes the kernel files that would be errors to compile
  Timings timings;
  Map dumps;   // from a function that was read as IR to its unit
  Map origins; // from a function to the file that it came from
} Pipeline;

// A pipeline of the default passes.
Pipeline pipeline_create(Diagnostics *diagnostics);

// A pipeline with the settings, plugins and shelf of another, and nothing read. If that shelf is
// sealed, threads may branch off one pipeline at once.
Pipeline pipeline_branch(const Pipeline *trunk, Diagnostics *diagnostics);

// The files that its code depends on so far, and those with `other_inputs`.
Names pipeline_dependencies(const Pipeline *pipeline);
Names pipeline_inputs(const Pipeline *pipeline);

// Gives up if there has been an error.
void pipeline_stop_after_errors(const Pipeline *pipeline);

#endif
