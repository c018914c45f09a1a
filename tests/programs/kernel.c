// Stands in for a generated library in embedded_test.c. -DKERNEL=NAME names its one function.
#include <sched.h>
#include <stdatomic.h>

#include "runtime/runtime.h"

#ifndef KERNEL
#define KERNEL kernel
#endif

enum { ITEMS = 1000, MUCH_WORK = 1 << 30, SCRATCH_BYTES = 1 << 20 };

typedef struct Tally {
  _Atomic int64_t items, workers;
} Tally;

typedef struct Arguments {
  Tally *tally;
  int64_t awaited;
} Arguments;

static int32_t count_items(const void *untyped, int64_t begin, int64_t end, void *scratch) {
  const Arguments *arguments = untyped;
  bool *arrived = scratch;
  arguments->tally->workers += !*arrived;
  *arrived = true;
  while (arguments->tally->workers < arguments->awaited)
    sched_yield();
  arguments->tally->items += end - begin;
  return KILN_OK;
}

// Runs on up to `threads` workers, and waits until `awaited` have joined in. Says whether it
// worked.
bool KERNEL(int32_t threads, int32_t awaited);

bool KERNEL(int32_t threads, int32_t awaited) {
  kiln_context context = {.size = sizeof context, .threads = threads};
  char *scratch = NULL;
  if (RUNTIME_SYMBOL(acquire)(&context, SCRATCH_BYTES, &scratch) != KILN_OK)
    return false;
  for (int32_t i = 0; i < threads; i++)
    scratch[i] = false;
  Tally tally = {0};
  int32_t status = RUNTIME_SYMBOL(launch)(&context, count_items, &(Arguments){&tally, awaited},
                                          ITEMS, MUCH_WORK, scratch, sizeof(bool));
  RUNTIME_SYMBOL(release)(&context, scratch);
  return status == KILN_OK && tally.items == ITEMS;
}
