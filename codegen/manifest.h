// The manifest, which describes a generated library to tools.
#ifndef KILN_CODEGEN_MANIFEST_H
#define KILN_CODEGEN_MANIFEST_H

#include "ir/unit.h"

// Appends JSON for units that have their variants.
void manifest_write(const char *library, Targets targets, Units units, Text *out);

#endif
