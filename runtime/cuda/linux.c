// Apart from the rest of system.h, so that only libraries for GPUs need libdl.
#include "runtime/system.h"

#ifdef __linux__

void *dlopen(const char *name, int flags);
void *dlsym(void *library, const char *name);

RUNTIME_LINKAGE void *SYSTEM(open_cuda)(void) {
  enum { BIND_NOW = 2 };
  return dlopen("libcuda.so.1", BIND_NOW);
}

RUNTIME_LINKAGE void *SYSTEM(find_function)(void *library, const char *name) {
  return dlsym(library, name);
}

#endif
