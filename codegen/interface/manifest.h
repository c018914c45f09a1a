// The manifest, which describes a generated library to tools.
#ifndef KILN_CODEGEN_INTERFACE_MANIFEST_H
#define KILN_CODEGEN_INTERFACE_MANIFEST_H

#include "codegen/interface/ops.h"

#define MANIFEST_EXTENSION ".manifest.json"

// A key that shows that a file has a manifest in it.
#define MANIFEST_KEY "dlpack_symbols"

// What the manifest says of a lowered unit. It depends on nothing else, so it can be cached.
const char *manifest_part(Arena *arena, const Unit *unit);

// What it would say of a unit at any level, but for its code.
const char *manifest_signature(Arena *arena, const Unit *unit);

// A part, with a hash that also covers the consts that the code reads.
const char *manifest_part_with_consts(Arena *arena, const char *part, const char *digests);

// Appends JSON, and returns the library's hash. `parts` has one for each unit.
const char *manifest_write(const Interface *interface, const char *const *parts, Text *out);

#endif
