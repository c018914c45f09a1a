// What the runtime calls on both Linux and macOS. A pthread_t is a word on each.
#ifndef KILN_RUNTIME_POSIX_H
#define KILN_RUNTIME_POSIX_H

#include "runtime/system.h"

#ifndef _WIN32

// NOLINTBEGIN(readability-identifier-naming,readability-redundant-declaration)
int open(const char *path, int flags, ...);
int close(int file);
int64_t read(int file, void *bytes, size_t size);
int64_t lseek(int file, int64_t offset, int whence);
void *mmap(void *address, size_t size, int protection, int flags, int file, int64_t offset);
int munmap(void *address, size_t size);
int posix_memalign(void **memory, size_t alignment, size_t size);
int sched_yield(void);
int pthread_create(uintptr_t *thread, const void *attributes, void *(*run)(void *), void *argument);
int pthread_join(uintptr_t thread, void **result);
int pthread_sigmask(int how, const void *set, void *before);
int pthread_atfork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void));
// NOLINTEND(readability-identifier-naming,readability-redundant-declaration)

// FAULTS has a bit for each of SIGILL, SIGTRAP, SIGFPE, SIGBUS, SIGSEGV and SIGSYS.
#ifdef __APPLE__
enum { OPEN_FLAGS = 0x1000004, MAP_FLAGS = 1, SET_MASK = 3, FAULTS = 0xe98 };
#else
enum { OPEN_FLAGS = 0x80800, MAP_FLAGS = 0x8001, SET_MASK = 2, FAULTS = 0x400004d8 };
#endif
// So a file is read without blocking and closed on exec, and mapped shared; on Linux, all at once.

// The first thing that a new thread does, and what follows an allocation.
void SYSTEM(settle_in)(void);
void SYSTEM(advise)(void *memory, size_t size);

#endif
#endif
