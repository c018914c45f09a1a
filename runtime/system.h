// All that the runtime needs from an operating system. linux/, windows.c and macos.c each define
// it, and posix.c has what the first and the last share.
#ifndef KILN_RUNTIME_SYSTEM_H
#define KILN_RUNTIME_SYSTEM_H

#include <stdatomic.h>

#include "runtime/internal.h"
#include "runtime/libc.h"

#define SYSTEM(name) RUNTIME_SYMBOL(system_##name)

// Marks what runs when the library is unloaded, and at exit. Windows allows no waiting for threads
// there, so a DLL that has started any stays loaded.
#ifdef _WIN32
#define AT_UNLOAD __attribute__((unused))
#define PATH_SEPARATOR '\\'
#else
#define AT_UNLOAD __attribute__((destructor))
#define PATH_SEPARATOR '/'
#endif

enum { PAGE_BYTES = 4096, LONGEST_PATH = 4096 };

// The cores that the process may use, and pays for.
int64_t SYSTEM(cores)(void);

typedef struct Thread {
  void (*run)(struct Thread *thread);
  uintptr_t handle;
} Thread;

// Comes before the first thread. The child of a fork then calls `forget`. False if there can be
// none.
bool SYSTEM(prepare_threads)(void (*forget)(void));
bool SYSTEM(start)(Thread *thread);
void SYSTEM(join)(Thread *thread);
void SYSTEM(yield)(void);

// A futex: a sleep ends when the word's sleeper is woken, and may end sooner.
void SYSTEM(sleep_while)(_Atomic uint32_t *word, uint32_t value);
void SYSTEM(wake)(_Atomic uint32_t *word);

// For systems that leave a woken thread on its waker's core. The second moves this thread off that
// one, if it may run on `wanted` cores or more.
int32_t SYSTEM(core)(void);
void SYSTEM(leave_core)(int32_t core, int32_t wanted);

// At a multiple of PAGE_BYTES, or NULL.
void *SYSTEM(allocate)(size_t size);
void SYSTEM(deallocate)(void *memory);

// Maps a file that must have this size, for reading, and returns a status. Paths are in UTF-8.
int32_t SYSTEM(map)(const char *path, size_t size, char **start);
void SYSTEM(unmap)(char *start, size_t size);

// Finds the library or program that has an address, with LONGEST_PATH bytes of room. Returns its
// path, which lies in that room, or NULL.
char *SYSTEM(path_of)(const void *address, char *room);

// NVIDIA's driver, and a function of it. Each may be NULL.
void *SYSTEM(open_cuda)(void);
void *SYSTEM(find_function)(void *library, const char *name);

// For work that is done once or seldom.
static inline void take_lock(atomic_bool *lock) {
  while (atomic_exchange(lock, true))
    SYSTEM(yield)();
}

static inline int32_t at_most(int32_t limit, int64_t count) {
  return count < limit ? (int32_t)count : limit;
}

// Reads digits, or gives 0.
static inline int64_t take_number(const char **at) {
  int64_t number = 0;
  for (; **at >= '0' && **at <= '9'; ++*at)
    number = at_most(INT32_MAX, 10 * number + (**at - '0'));
  return number;
}

#endif
