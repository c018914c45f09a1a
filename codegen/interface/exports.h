// What a library has besides the code of its functions. None of it needs LLVM, or lowered units.
#ifndef KILN_CODEGEN_INTERFACE_EXPORTS_H
#define KILN_CODEGEN_INTERFACE_EXPORTS_H

#include "codegen/interface/ops.h"
#include "codegen/stubs.h"

// The DLPack entries, the query for the manifest and, with GPU functions, that for their status.
Stubs exported_stubs(const Interface *interface, Text manifest);

#endif
