// A growable byte buffer in an arena, for text and for binary files alike.
#ifndef KILN_IR_SUPPORT_TEXT_H
#define KILN_IR_SUPPORT_TEXT_H

#include <stdbool.h>
#include <stdint.h>

#include "ir/support/arena.h"

// Start one as `Text text = {.arena = arena}`.
typedef struct Text {
  Arena *arena;
  char *data;
  size_t length, capacity;
  bool is_mapped; // from a file, so it can neither change nor grow
} Text;

// Makes room for this many more bytes at once.
void text_reserve(Text *text, size_t length);

// Adds this many zeros, for the caller to fill in, and gives the first.
char *text_extend(Text *text, size_t length);

void text_append(Text *text, const void *bytes, size_t length);
void text_put(Text *text, const char *string);
PRINTF_LIKE(2, 3) void text_format(Text *text, const char *format, ...);

// A number in a few bytes that show where it ends. None is NUL, so the text can be a map's name.
void text_put_varint(Text *text, uint64_t number);

// The contents with a terminating NUL. Never NULL.
const char *text_string(const Text *text);

// The bytes of the character that a string starts with, or 0 if that is not well-formed UTF-8.
int utf8_length(const char *string);

#endif
