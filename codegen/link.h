// Shared libraries. LLVM's C API has no linker, so this is the one job that needs a C compiler on
// the user's machine: the command in $CC, or else cc.
#ifndef KILN_CODEGEN_LINK_H
#define KILN_CODEGEN_LINK_H

#include "ir/support/files.h"

// Links position-independent objects, which may call only each other, libc, libm and pthreads, and
// returns the library. The same objects and linker always give the same bytes.
MemoryFile link_shared(Diagnostics *diagnostics, const char *soname, const MemoryFile *objects,
                       int count);

#endif
