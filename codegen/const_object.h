// An object that holds one const. It is written without LLVM, which would take half a millisecond
// for each of a model's hundreds.
#ifndef KILN_CODEGEN_CONST_OBJECT_H
#define KILN_CODEGEN_CONST_OBJECT_H

#include "ir/array.h"
#include "ir/support/files.h"

// SYMBOL.o, which defines what `emit_const` does.
MemoryFile const_object(Arena *arena, const char *symbol, const Array *data);

#endif
