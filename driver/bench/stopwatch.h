// Times each launch of a call, and counts how often it is made.
#ifndef KILN_DRIVER_BENCH_STOPWATCH_H
#define KILN_DRIVER_BENCH_STOPWATCH_H

#include "codegen/jit.h"
#include "driver/explain/launches.h"

typedef struct Lap {
  double seconds;
  int64_t launches;
} Lap;

// A call adds to the laps if its context has this as its `user`.
typedef struct Stopwatch {
  Lap *laps;      // one for each launch
  bool is_on_gpu; // then each probe waits for the stream
  double start;
} Stopwatch;

// Puts probes around the launches of a unit that is lowered, but not yet compiled.
void stopwatch_attach(const Unit *unit, const Variant *variant, KernelLaunches launches);

JitProbe stopwatch_probe;

#endif
