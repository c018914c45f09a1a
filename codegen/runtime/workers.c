// How many workers a call may use: the context's choice, else KILN_NUM_THREADS, else the process's
// cores that its control group pays for.
//
// Linux has an affinity mask for each thread, and none for a process. So the process's cores are
// the union of its threads' masks: `taskset` narrows them all, and pinning one thread does not.
#define _GNU_SOURCE
#include <dirent.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "codegen/runtime/machine.h"

// These are NULL in a program without OpenMP.
__attribute__((weak)) int omp_get_num_places(void);
__attribute__((weak)) int omp_get_place_num_procs(int place);
__attribute__((weak)) void omp_get_place_proc_ids(int place, int *ids);

static void add_thread(cpu_set_t *cores, pid_t thread) {
  cpu_set_t mask;
  if (sched_getaffinity(thread, sizeof mask, &mask) == 0)
    CPU_OR(cores, cores, &mask);
}

// Told to bind its threads, GCC's OpenMP pins the main one as it is loaded, long before it starts
// the others. Its places are then all that is left of the mask that the process began with.
static void add_openmp_places(cpu_set_t *cores) {
  if (!omp_get_num_places || !omp_get_place_num_procs || !omp_get_place_proc_ids ||
      !(getenv("OMP_PROC_BIND") || getenv("OMP_PLACES") || getenv("GOMP_CPU_AFFINITY")))
    return;
  for (int place = 0; place < omp_get_num_places(); place++) {
    int count = omp_get_place_num_procs(place);
    int *ids = calloc((size_t)count, sizeof *ids);
    if (ids)
      omp_get_place_proc_ids(place, ids);
    for (int i = 0; ids && i < count; i++)
      CPU_SET(ids[i], cores);
    free(ids);
  }
}

RUNTIME_LINKAGE void RUNTIME_SYMBOL(process_cores)(cpu_set_t *cores) {
  CPU_ZERO(cores);
  add_thread(cores, getpid());
  add_openmp_places(cores);
  DIR *threads = opendir("/proc/self/task");
  if (!threads)
    return;
  // "." and ".." give 0, which is the calling thread.
  for (const struct dirent *entry; (entry = readdir(threads));)
    add_thread(cores, (pid_t)take_number(&(const char *){entry->d_name}));
  closedir(threads);
}

__attribute__((cold, noinline)) static int32_t find_default(void) {
  const char *setting = getenv("KILN_NUM_THREADS");
  int64_t chosen = setting ? take_number(&setting) : 0;
  if (chosen && !*setting)
    return at_most(MOST_WORKERS, chosen);
  cpu_set_t mask;
  RUNTIME_SYMBOL(process_cores)(&mask);
  int64_t cores = CPU_COUNT(&mask) ? CPU_COUNT(&mask) : sysconf(_SC_NPROCESSORS_ONLN);
  int32_t quota = RUNTIME_SYMBOL(quota_cores)("/sys/fs/cgroup", "/proc/self/cgroup");
  return cores > 1 ? at_most(quota, cores) : 1;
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
