// Each figure is the best of several rounds, on all cores.
#include "driver/bench/ceilings.h"

#include <math.h>
#include <string.h>

#include "codegen/device.h"
#include "codegen/host.h"
#include "driver/bench/peak_loops.h"
#include "driver/timings.h"
#include "runtime/runtime.h"

enum {
  STEPS_IN_ITEM = 20000,
  ITEMS_FOR_A_THREAD = 16,
  ITEM_BYTES = 8192,      // read and written together
  LARGEST_PASS = 1 << 30, // is past every cache
  BYTES_IN_ROUND = 1 << 20,
  BYTES_IN_CYCLE = 16,
  LEAST_ROUNDS = 3,
};

typedef struct CeilingWork {
  RuntimeTask *task;
  int64_t items, cycles;
  int repeats; // in one round
  PeakLoop *first, *second;
  char *from, *to;
  int64_t reads, writes; // in steps
} CeilingWork;

static double fastest_round(const CeilingWork *work, double seconds) {
  double least = INFINITY;
  double deadline = timings_now() + seconds;
  for (int round = 0; round < LEAST_ROUNDS || timings_now() < deadline; round++) {
    double start = timings_now();
    for (int i = 0; i < work->repeats; i++)
      RUNTIME_SYMBOL(launch)(NULL, work->task, work, work->items, work->cycles, NULL, 0);
    least = fmin(least, (timings_now() - start) / work->repeats);
  }
  return least;
}

static int32_t compute(const void *state, int64_t begin, int64_t end, void *scratch) {
  const CeilingWork *work = state;
  work->first(scratch, (end - begin) * STEPS_IN_ITEM);
  return KILN_OK;
}

double peak_operations(const Target *target, double seconds) {
  if (target->is_gpu)
    return NAN;
  int64_t items = (int64_t)ITEMS_FOR_A_THREAD * host_core_count();
  int64_t instructions = items * STEPS_IN_ITEM * loops_for(target).chains;
  CeilingWork work = {compute, items, instructions, 1, .first = loops_for(target).compute};
  return 2.0 * (double)instructions * target->vector_bytes / sizeof(float) /
         fastest_round(&work, seconds);
}

static void pass_over_item(PeakLoop *loop, char *memory, int64_t steps, int64_t item,
                           int64_t items) {
  int64_t first = steps * item / items;
  loop(memory + first * STEP_BYTES, steps * (item + 1) / items - first);
}

static int32_t pass(const void *state, int64_t begin, int64_t end, void *scratch) {
  (void)scratch;
  const CeilingWork *work = state;
  for (int64_t item = begin; item < end; item++) {
    pass_over_item(work->first, work->from, work->reads, item, work->items);
    pass_over_item(work->second, work->to, work->writes, item, work->items);
  }
  return KILN_OK;
}

static double peak_of_device(double bytes, double seconds) {
  enum { ALIGNMENT = 256 };
  size_t half = (size_t)ceil(fmin(bytes, LARGEST_PASS) / 2 / ALIGNMENT) * ALIGNMENT;
  return 2 * (double)half / device_copy_seconds(half, timings_now, seconds);
}

// Non-temporal stores win only for what outgrows them, so both kinds are tried.
double peak_bytes(const Target *target, int64_t reads, int64_t writes, double seconds) {
  if (target->is_gpu)
    return peak_of_device((double)reads + (double)writes, seconds);
  double scale = fmin(1, LARGEST_PASS / fmax((double)reads + (double)writes, 1)) / STEP_BYTES;
  Loops loops = loops_for(target);
  CeilingWork work = {pass, .first = loops.read, .second = loops.write,
                      .reads = (int64_t)ceil((double)reads * scale),
                      .writes = (int64_t)ceil((double)writes * scale)};
  int64_t bytes = (work.reads + work.writes) * STEP_BYTES;
  if (!bytes)
    return NAN;
  Arena *arena = arena_create();
  work.from = memset(arena_alloc_aligned(arena, (size_t)bytes, STEP_BYTES), 1, (size_t)bytes);
  work.to = work.from + work.reads * STEP_BYTES;
  work.items = bytes / ITEM_BYTES + 1;
  work.cycles = bytes / BYTES_IN_CYCLE;
  work.repeats = (int)(BYTES_IN_ROUND / bytes + 1);
  double least = fastest_round(&work, seconds / 2);
  work.second = loops.stream;
  least = fmin(least, fastest_round(&work, seconds / 2));
  arena_destroy(arena);
  return (double)bytes / least;
}
