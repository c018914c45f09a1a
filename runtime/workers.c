// How many workers a call may use: the context's choice, else KILN_NUM_THREADS, else the process's
// cores.
#include "runtime/system.h"

__attribute__((cold, noinline)) static int32_t find_default(void) {
  const char *setting = getenv("KILN_NUM_THREADS");
  int64_t chosen = setting ? take_number(&setting) : 0;
  int64_t cores = chosen && !*setting ? chosen : SYSTEM(cores)();
  return cores > 1 ? at_most(MOST_WORKERS, cores) : 1;
}

RUNTIME_LINKAGE int64_t RUNTIME_SYMBOL(workers)(const kiln_context *context) {
  static _Atomic int32_t default_count;
  int32_t chosen = CONTEXT_FIELD(context, threads);
  if (chosen > 0)
    return at_most(MOST_WORKERS, chosen);
  // The first answer stands, because callers size their workspaces by it.
  if (!default_count)
    atomic_compare_exchange_strong(&default_count, &(int32_t){0}, find_default());
  return default_count;
}
