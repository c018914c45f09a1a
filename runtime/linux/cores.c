// The process's cores that its control group pays for.
//
// Linux has an affinity mask for each thread, and none for a process. So the process's cores are
// the union of its threads' masks: `taskset` narrows them all, and pinning one thread does not.
#include "runtime/linux/linux.h"

#ifdef __linux__

// These are NULL in a program without OpenMP.
__attribute__((weak)) int omp_get_num_places(void);
__attribute__((weak)) int omp_get_place_num_procs(int place);
__attribute__((weak)) void omp_get_place_proc_ids(int place, int *ids);

static void add_thread(Cores *cores, int thread) {
  Cores mask = {0};
  sched_getaffinity(thread, sizeof mask, &mask);
  for (size_t i = 0; i < sizeof mask.words / sizeof *mask.words; i++)
    cores->words[i] |= mask.words[i];
}

// Told to bind its threads, GCC's OpenMP pins the main one as it is loaded, long before it starts
// the others. Its places are then all that is left of the mask that the process began with.
static void add_openmp_places(Cores *cores) {
  if (!omp_get_num_places || !omp_get_place_num_procs || !omp_get_place_proc_ids ||
      !(getenv("OMP_PROC_BIND") || getenv("OMP_PLACES") || getenv("GOMP_CPU_AFFINITY")))
    return;
  for (int place = 0; place < omp_get_num_places(); place++) {
    int count = omp_get_place_num_procs(place);
    int *ids = calloc((size_t)count, sizeof *ids);
    if (ids)
      omp_get_place_proc_ids(place, ids);
    for (int i = 0; ids && i < count; i++)
      cores->words[(size_t)ids[i] % (8 * sizeof *cores) / 64] |= UINT64_C(1) << ids[i] % 64;
    free(ids);
  }
}

RUNTIME_LINKAGE void RUNTIME_SYMBOL(process_cores)(Cores *cores) {
  enum { NAME_OFFSET = 19 }; // in a dirent
  *cores = (Cores){0};
  add_thread(cores, getpid());
  add_openmp_places(cores);
  void *threads = opendir("/proc/self/task");
  if (!threads)
    return;
  // "." and ".." give 0, which is the calling thread.
  for (const char *entry; (entry = readdir(threads));)
    add_thread(cores, (int)take_number(&(const char *){entry + NAME_OFFSET}));
  closedir(threads);
}

RUNTIME_LINKAGE int64_t SYSTEM(cores)(void) {
  Cores mask;
  RUNTIME_SYMBOL(process_cores)(&mask);
  return at_most(RUNTIME_SYMBOL(quota_cores)("/sys/fs/cgroup", "/proc/self/cgroup"),
                 count_cores(&mask) ? count_cores(&mask) : get_nprocs());
}

#endif
