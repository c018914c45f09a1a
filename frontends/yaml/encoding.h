// The bytes of a file to text.
#ifndef KILN_FRONTENDS_YAML_ENCODING_H
#define KILN_FRONTENDS_YAML_ENCODING_H

#include "ir/support/diagnostics.h"

// Reads UTF-8, or UTF-16 with a byte order mark. The text has no mark, and its lines end in \n.
const Source *source_decode(Arena *arena, const char *path, const void *bytes, size_t length);

#endif
