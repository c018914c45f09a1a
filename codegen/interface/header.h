// The header of a generated library.
#ifndef KILN_CODEGEN_INTERFACE_HEADER_H
#define KILN_CODEGEN_INTERFACE_HEADER_H

#include "codegen/interface/ops.h"

// What the header says of a lowered unit. It depends on nothing else, so it can be cached.
const char *header_part(Arena *arena, const Unit *unit);

// Appends a header for C and C++ that needs no other file from kiln. The library's name and the
// units' symbols must be identifiers that are not reserved; all other text may be anything.
// `parts` has one for each unit.
void header_write(const Interface *interface, const char *const *parts, Text *out);

#endif
