// The symbols of objects in any format.
#ifndef KILN_CODEGEN_SYMBOLS_H
#define KILN_CODEGEN_SYMBOLS_H

#include "codegen/triple.h"

typedef LIST(const char *) Symbols;

// Those that it defines for other objects. It must be one that kiln or its build made.
Symbols defined_symbols(Arena *arena, ObjectFormat format, const MemoryFile *object);

#endif
