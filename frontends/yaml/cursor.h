// A place in a YAML file, and the places of the bytes of its scalars.
#ifndef KILN_FRONTENDS_YAML_CURSOR_H
#define KILN_FRONTENDS_YAML_CURSOR_H

#include "frontends/lang/snippet.h"

typedef struct Cursor {
  const Source *source;
  size_t offset, index; // in bytes and in characters
  Spot spot;
} Cursor;

Cursor cursor_start(const Source *source);
Position cursor_position(const Cursor *cursor);

// Moves forward to the character at `index`.
void cursor_seek(Cursor *cursor, size_t index);

// The place of a byte of the source's text.
Position position_of(const Source *source, const char *at);

// Finds each byte of a scalar's value in the source, where the scalar starts at the cursor.
const Spot *locate_scalar(Arena *arena, Cursor cursor, const char *value, size_t length);

#endif
