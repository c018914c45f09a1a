// What the runtime uses of the C library on every system. It is compiled for all of them without
// their headers, so it declares what it calls, and has no `long`, whose size differs.
#ifndef KILN_RUNTIME_LIBC_H
#define KILN_RUNTIME_LIBC_H

#include <stddef.h>

// NOLINTBEGIN(readability-redundant-declaration)
void *malloc(size_t size);
void *calloc(size_t count, size_t size);
void *realloc(void *memory, size_t size);
void free(void *memory);
char *getenv(const char *name);
int strcmp(const char *a, const char *b);
size_t strlen(const char *text);
char *strchr(const char *text, int letter);
char *strrchr(const char *text, int letter);
// NOLINTEND(readability-redundant-declaration)

#endif
