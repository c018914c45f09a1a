// The Python module of a generated library.
#ifndef KILN_CODEGEN_PYTHON_MODULE_H
#define KILN_CODEGEN_PYTHON_MODULE_H

#include "ir/support/files.h"
#include "ir/unit.h"

// A module that calls the shared library beside it, whose manifest has this hash. The units need
// not be lowered. Fails if the functions of one op, from several files, differ in their names.
MemoryFile python_module(Arena *arena, const char *library, const char *file, const char *hash,
                         Units units);

#endif
