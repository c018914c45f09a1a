// Files that the build copies into kiln, and that kiln copies into each library. A NUL follows the
// last byte of each.
#ifndef KILN_CODEGEN_EMBEDDED_H
#define KILN_CODEGEN_EMBEDDED_H

#include "ir/support/files.h"

// All of codegen/runtime as one position-independent object, kiln_runtime.o.
extern const MemoryFile embedded_runtime_object;

// The text of include/kiln/runtime.h.
extern const MemoryFile embedded_runtime_header;

#endif
