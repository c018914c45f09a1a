// The bytes of a file as the text that is parsed, and that messages quote.
#ifndef KILN_FRONTENDS_YAML_SOURCE_H
#define KILN_FRONTENDS_YAML_SOURCE_H

#include "ir/support/diagnostics.h"

// Fails where the bytes are not UTF-8, or UTF-16 with a byte order mark. The text is mended, and
// has no mark.
const Source *source_read(Diagnostics *diagnostics, const Source *file);

// It has a copy of the path.
const Source *source_of(Arena *arena, const char *path, Text text);

#endif
