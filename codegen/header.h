// The header of a generated library.
#ifndef KILN_CODEGEN_HEADER_H
#define KILN_CODEGEN_HEADER_H

#include "ir/unit.h"

// Appends a header for C and C++ that needs no other file from kiln. The library's name and the
// units' symbols must be identifiers that are not reserved; all other text may be anything.
void header_write(const char *library, Targets targets, Units units, Text *out);

#endif
