// The entry of an op that takes DLTensors.
#ifndef KILN_CODEGEN_INTERFACE_DLPACK_H
#define KILN_CODEGEN_INTERFACE_DLPACK_H

#include "codegen/interface/ops.h"
#include "codegen/stubs.h"

const char *dlpack_symbol(Arena *arena, const char *library, const char *op);

// A RuntimeOp for one op's functions, up to their addresses. The units need not be lowered.
Text dlpack_records(Arena *arena, Units units);

Stub dlpack_entry(Arena *arena, const char *library, const OpUnits *op);

#endif
