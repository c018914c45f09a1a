// Large data that stays in files, and takes memory only while it is in use.
#ifndef KILN_IR_SUPPORT_MAPPING_H
#define KILN_IR_SUPPORT_MAPPING_H

#include "ir/support/diagnostics.h"
#include "ir/support/text.h"

// Some bytes that belong to someone else.
typedef struct ByteSpan {
  const void *data;
  size_t size;
  bool is_mapped;
} ByteSpan;

typedef LIST(ByteSpan) ByteSpans;

// Gives back the memory of a mapped span. It is read from its file again if it is used later.
void span_release(ByteSpan span);

// As `file_read`, but a large file is mapped until the arena is destroyed.
Text file_map(Diagnostics *diagnostics, Position named_at, const char *path, size_t limit);

// Room for `size` bytes in a temporary file without a name, mapped until the arena is destroyed.
void *map_temporary_file(Diagnostics *diagnostics, Arena *arena, size_t size);

const char *temporary_folder(void); // TMPDIR, or /tmp

#endif
