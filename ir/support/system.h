// All that the compiler asks of its operating system, beyond what Linux and macOS have in common.
// linux/ defines it.
#ifndef KILN_IR_SUPPORT_SYSTEM_H
#define KILN_IR_SUPPORT_SYSTEM_H

#include <signal.h>
#include <sys/stat.h>

#include "ir/support/files.h"

// A path that starts this program, even if its file has been replaced.
extern const char system_own_program[];

// The names under which the dynamic loader knows libm and libc.
extern const char *const system_c_libraries[2];

// A file without a name, which children do not inherit; or -1.
int system_memory_file(void);

// Gives a file its blocks now. Returns 0 or an errno.
int system_reserve_blocks(int file, size_t size);

int64_t system_modified_nanoseconds(const struct stat *status);

// With the patterns of ksh too, such as @(a|b). `flags` are those of `fnmatch`.
bool system_name_matches(const char *pattern, const char *name, int flags);

void system_prefer_huge_pages(void *start, size_t size);

// Keeps later mappings away from free addresses, at no cost in memory.
void system_reserve_addresses(void *start, size_t size);

// Takes one of these blocked signals, if one waits.
void system_discard_signal(const sigset_t *signals);

// Appends what tells the running kiln, with its LLVM, from every other build. False if kiln, or a
// shared LLVM, was linked without a build ID.
bool system_build_ids(Text *out);

// The handle of a shared library whose bytes have been read, until the arena of the diagnostics
// goes.
void *system_open_plugin(const MemoryFile *file, Diagnostics *diagnostics);

#endif
