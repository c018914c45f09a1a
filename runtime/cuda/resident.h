// What a kernel or a const has become in each CUDA context.
#ifndef KILN_RUNTIME_CUDA_RESIDENT_H
#define KILN_RUNTIME_CUDA_RESIDENT_H

#include "runtime/cuda/internal.h"

// A list of these only grows at its head, so finding one takes no lock.
typedef struct Resident {
  const struct Resident *next;
  const CudaHome *home;
  union {
    CudaFunction function;
    CudaAddress address;
  };
  const struct Resident *earlier; // of any list, so that leak checkers can reach it without that
} Resident;

static inline const Resident *find_resident(void *const *list, const CudaHome *home) {
  const Resident *resident = __atomic_load_n(list, __ATOMIC_ACQUIRE);
  while (resident && resident->home != home)
    resident = resident->next;
  return resident;
}

// Only from a CudaSetup, since those run one at a time.
static inline void add_resident(void **list, Resident *resident) {
  static const Resident *volatile latest;
  resident->next = *list;
  resident->earlier = latest;
  latest = resident;
  __atomic_store_n(list, resident, __ATOMIC_RELEASE);
}

#endif
