// Pages that fault until they are opened, on POSIX and on Windows.
#ifndef KILN_TESTS_PROGRAMS_PAGES_H
#define KILN_TESTS_PROGRAMS_PAGES_H

#include <stdbool.h>
#include <stddef.h>

enum { PAGE = 4096 };

#ifdef _WIN32
#include <windows.h>

static inline char *reserve_pages(size_t bytes) {
  return VirtualAlloc(NULL, bytes, MEM_RESERVE, PAGE_NOACCESS);
}

static inline bool open_pages(char *start, size_t bytes, bool to_write) {
  return !bytes ||
         VirtualAlloc(start, bytes, MEM_COMMIT, to_write ? PAGE_READWRITE : PAGE_READONLY);
}

static inline void free_pages(char *start, size_t bytes) {
  (void)bytes;
  VirtualFree(start, 0, MEM_RELEASE);
}
#else
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

static inline char *reserve_pages(size_t bytes) {
  int zeros = open("/dev/zero", O_RDONLY);
  char *start = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE, zeros, 0);
  close(zeros);
  return start == MAP_FAILED ? NULL : start;
}

static inline bool open_pages(char *start, size_t bytes, bool to_write) {
  return !bytes || mprotect(start, bytes, PROT_READ | (to_write ? PROT_WRITE : 0)) == 0;
}

static inline void free_pages(char *start, size_t bytes) {
  munmap(start, bytes);
}
#endif

#endif
