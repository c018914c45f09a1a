// Shared libraries. LLVM's C API has no linker, so this is the one job that needs a C compiler on
// the user's machine: the command in $CC, or else the triple's usual one.
#ifndef KILN_CODEGEN_LINK_H
#define KILN_CODEGEN_LINK_H

#include "codegen/triple.h"

typedef struct SharedLibrary {
  MemoryFile file;
  MemoryFile imports; // without a name if the system has no import libraries
} SharedLibrary;

// Links position-independent objects, which may call only each other and the system's libraries.
// The same objects and linker always give the same bytes.
SharedLibrary link_shared(Diagnostics *diagnostics, const Triple *triple, const char *library,
                          const MemoryFile *objects, int count);

#endif
