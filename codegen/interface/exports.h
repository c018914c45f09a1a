// What a library has besides the code of its functions. None of it needs LLVM, or lowered units.
#ifndef KILN_CODEGEN_INTERFACE_EXPORTS_H
#define KILN_CODEGEN_INTERFACE_EXPORTS_H

#include "codegen/stubs.h"
#include "ir/unit.h"

// The DLPack entries, the query for the manifest and, with GPU functions, that for their status.
Stubs exported_stubs(const char *library, Units units, Text manifest);

#endif
