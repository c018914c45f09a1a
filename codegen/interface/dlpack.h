// The entry of an op that takes DLTensors.
#ifndef KILN_CODEGEN_INTERFACE_DLPACK_H
#define KILN_CODEGEN_INTERFACE_DLPACK_H

#include "codegen/interface/ops.h"
#include "codegen/stubs.h"

const char *dlpack_symbol(Arena *arena, const char *library, const char *op);

// The units need not be lowered.
Stub dlpack_entry(Arena *arena, const char *library, const OpUnits *op);

#endif
