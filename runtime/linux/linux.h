// What the runtime calls on Linux. It is the same in glibc, musl and Android's Bionic.
#ifndef KILN_RUNTIME_LINUX_LINUX_H
#define KILN_RUNTIME_LINUX_LINUX_H

#include "runtime/posix.h"

#ifdef __linux__

typedef struct Cores {
  uint64_t words[16];
} Cores; // a cpu_set_t

// NOLINTBEGIN(readability-identifier-naming,readability-redundant-declaration)
int sched_getaffinity(int thread, size_t size, Cores *cores);
int sched_setaffinity(int thread, size_t size, const Cores *cores);
int sched_getcpu(void);
int getpid(void);
int get_nprocs(void);
int prctl(int option, ...);
int64_t syscall(int64_t number, ...);
int madvise(void *memory, size_t size, int advice);
int access(const char *path, int mode);
void *opendir(const char *path);
const char *readdir(void *folder);
int closedir(void *folder);
char *strstr(const char *text, const char *part);
char *strsep(char **text, const char *delimiters);
// NOLINTEND(readability-identifier-naming,readability-redundant-declaration)

static inline int count_cores(const Cores *cores) {
  int count = 0;
  for (size_t i = 0; i < sizeof cores->words / sizeof *cores->words; i++)
    for (uint64_t word = cores->words[i]; word; word &= word - 1)
      count++;
  return count;
}

// Those that some thread of the process may run on. There are none if the system will not say.
void RUNTIME_SYMBOL(process_cores)(Cores *cores);

// All of a file, and a NUL, on the heap; or NULL.
char *SYSTEM(read_text)(const char *path);

#endif
#endif
