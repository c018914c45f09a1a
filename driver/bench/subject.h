// A function with the arguments that it is timed on.
#ifndef KILN_DRIVER_BENCH_SUBJECT_H
#define KILN_DRIVER_BENCH_SUBJECT_H

#include "codegen/device.h"
#include "driver/bench/inputs.h"
#include "driver/call/bind.h"
#include "driver/pipeline.h"
#include "driver/weights/store.h"

// Starts the symbols of subjects.
#define BENCH_LIBRARY "bench"

typedef struct Subject {
  const Pipeline *pipeline; // that made the unit; seal its VFS before anything is compiled
  const Unit *unit;         // no pass runs on it
  Names shapes;             // files that add variants
  const char *name, *key;
  Arena *arena; // of the arrays; NULL once it is released
  Call call;
  Fillings fillings;
  WeightStore *consts;
  Mirror *mirror; // of the arrays, for a GPU; else NULL
  uint64_t *words;
  void **saved; // by parameter, the contents of an inout before any call
  int calls_to_restore, calls_between_restores;
} Subject;

typedef LIST(Subject *) Subjects;

// One for each unit that the bindings fit. A binding goes to the ops that have its name, and may be
// `LOW..HIGH` for a tensor. Fails if some op has no such unit, or if no op takes a binding.
Subjects subjects_create(const Pipeline *pipeline, Units units, Bindings bindings);

// Makes up the data, so that this compilation of the function succeeds on it and, if it can, gives
// finite results. Fails if it finds none.
void subject_prepare(Subject *subject, JitEntries entries);

// Calls it once on the first contents of the arrays, and returns the status.
int subject_call_afresh(Subject *subject, JitEntries entries);

// The seconds for each of this many calls. Fails if one does.
double subject_time(Subject *subject, JitEntries entries, const kiln_context *context, int calls);

// How many calls take about this long; at least one.
int subject_calls_for(Subject *subject, JitEntries entries, double seconds);

// `2 threads` or `an sm_90 GPU`: what it runs on.
const char *subject_machine_text(const Subject *subject);

// `M=64 N=1000`: its dimensions and integer attrs.
const char *subject_sizes_text(const Subject *subject);

// Frees the arrays now, and not with the pipeline's arena.
void subject_release(Subject *subject);

#endif
