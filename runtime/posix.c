// The part of system.h that is the same on Linux and macOS.
#include "runtime/posix.h"

#ifndef _WIN32

static void *run_thread(void *argument) {
  Thread *thread = argument;
  SYSTEM(settle_in)();
  thread->run(thread);
  return NULL;
}

// Signals from outside are left to the program's own threads, so a new one inherits a mask of them
// all. A fault goes to the thread that caused it, and if it is blocked there, Linux kills the
// process without calling the program's handler.
RUNTIME_LINKAGE bool SYSTEM(start)(Thread *thread) {
  uint64_t blocked[16] = {~(uint64_t)FAULTS}, callers[16];
  pthread_sigmask(SET_MASK, blocked, callers);
  bool has_started = pthread_create(&thread->handle, NULL, run_thread, thread) == 0;
  pthread_sigmask(SET_MASK, callers, NULL);
  return has_started;
}

RUNTIME_LINKAGE void SYSTEM(join)(Thread *thread) {
  pthread_join(thread->handle, NULL);
}

RUNTIME_LINKAGE void SYSTEM(yield)(void) {
  sched_yield();
}

RUNTIME_LINKAGE void *SYSTEM(allocate)(size_t size) {
  void *memory = NULL;
  if (posix_memalign(&memory, PAGE_BYTES, size) != 0)
    return NULL;
  SYSTEM(advise)(memory, size);
  return memory;
}

RUNTIME_LINKAGE void SYSTEM(deallocate)(void *memory) {
  free(memory);
}

RUNTIME_LINKAGE int32_t SYSTEM(map)(const char *path, size_t size, char **start) {
  enum { FROM_THE_END = 2, READABLE = 1 };
  int file = open(path, OPEN_FLAGS);
  if (file < 0)
    return KILN_NO_WEIGHTS;
  bool is_whole = lseek(file, 0, FROM_THE_END) == (int64_t)size;
  *start = is_whole ? mmap(NULL, size, READABLE, MAP_FLAGS, file, 0) : NULL;
  close(file);
  return !is_whole ? KILN_BAD_WEIGHTS : (intptr_t)*start == -1 ? KILN_NO_WEIGHTS : KILN_OK;
}

RUNTIME_LINKAGE void SYSTEM(unmap)(char *start, size_t size) {
  munmap(start, size);
}

#endif
