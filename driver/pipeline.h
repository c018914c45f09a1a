// The parts of one way from files to code. The loader makes functions of files, the pass manager
// lowers units of those, and the rest of `compile/` makes code of units. What needs only one part
// takes that.
#ifndef KILN_DRIVER_PIPELINE_H
#define KILN_DRIVER_PIPELINE_H

#include "driver/cache/cache.h"
#include "driver/compile/pass_manager.h"
#include "driver/read/loader.h"
#include "driver/tuning/apply.h"

// Is told of each unit that is begun, by one thread at a time, and at the end of a NULL symbol.
typedef struct Progress {
  void (*show)(int done, int total, const char *symbol); // may be NULL
} Progress;

typedef struct Workers {
  int threads;                // the most jobs to work on at once
  _Atomic int *spare_threads; // in a job, how many more may be started; else NULL
  Progress progress;
} Workers;

typedef struct Pipeline {
  Diagnostics *diagnostics;
  Loader loader;
  PassManager manager;
  Workers workers;
  Tuning tuning; // for the units that it makes
  Cache *cache;  // may be NULL
} Pipeline;

// A pipeline of the default passes.
Pipeline pipeline_create(Diagnostics *diagnostics);

// A pipeline with the settings, plugins and VFS of another, and nothing read. If that VFS is
// sealed, threads may branch off one pipeline at once.
Pipeline pipeline_branch(const Pipeline *trunk, Diagnostics *diagnostics);

#endif
