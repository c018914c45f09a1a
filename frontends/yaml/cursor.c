// Whatever its style, a scalar's value has the visible characters of its source in the same order.
// Only white space and escapes differ, so the two can be walked side by side.
#include "frontends/yaml/cursor.h"

#include <stdlib.h>
#include <string.h>

Cursor cursor_start(const Source *source) {
  return (Cursor){.source = source, .spot = {1, 1}};
}

Position cursor_position(const Cursor *cursor) {
  return (Position){cursor->source, cursor->spot.line, cursor->spot.column};
}

static const char *text_at(const Cursor *cursor) {
  return cursor->source->text + cursor->offset;
}

static bool is_continuation(char byte) {
  return (byte & 0xc0) == 0x80;
}

static bool is_one_of(char c, const char *set) {
  return c && strchr(set, c);
}

// Moves on by one character, unless it is at the end.
static void cursor_step(Cursor *cursor) {
  if (cursor->offset >= cursor->source->length)
    return;
  Spot spot = cursor->spot;
  cursor->spot =
      *text_at(cursor) == '\n' ? (Spot){spot.line + 1, 1} : (Spot){spot.line, spot.column + 1};
  cursor->index++;
  do
    cursor->offset++;
  while (is_continuation(*text_at(cursor)));
}

void cursor_seek(Cursor *cursor, size_t index) {
  while (cursor->index < index && cursor->offset < cursor->source->length)
    cursor_step(cursor);
}

Position position_of(const Source *source, const char *at) {
  Cursor cursor = cursor_start(source);
  while (text_at(&cursor) < at)
    cursor_step(&cursor);
  return cursor_position(&cursor);
}

static void skip_until(Cursor *cursor, const char *stops) {
  while (*text_at(cursor) && !is_one_of(*text_at(cursor), stops))
    cursor_step(cursor);
}

// Skips an anchor, a tag, comments, and a block's header or an opening quote. Returns that quote,
// or 0.
static char enter_scalar(Cursor *cursor) {
  for (; is_one_of(*text_at(cursor), " \t\n#&!"); cursor_step(cursor))
    skip_until(cursor, *text_at(cursor) == '#' ? "\n" : " \t\n");
  char first = *text_at(cursor);
  if (is_one_of(first, "|>"))
    skip_until(cursor, "\n");
  if (!is_one_of(first, "\"'"))
    return 0;
  cursor_step(cursor);
  return first;
}

// The characters of source that stand for the next character of the value.
static size_t written_length(const char *text, char quote) {
  if (quote == '\'')
    return *text == '\'' ? 2 : 1;
  if (quote != '"' || *text != '\\')
    return 1;
  return text[1] == 'x' ? 4 : text[1] == 'u' ? 6 : text[1] == 'U' ? 10 : 2;
}

static bool is_blank(char c) {
  return is_one_of(c, " \t\r\n");
}

static bool is_written_blank(const char *text, char quote) {
  size_t length = written_length(text, quote);
  if (length <= 2)
    return length == 1 ? is_blank(*text) : is_one_of(text[1], "nrt \t\n") && quote == '"';
  char digits[9] = {0};
  strncpy(digits, text + 2, length - 2);
  unsigned long code = strtoul(digits, NULL, 16);
  return code <= ' ' && is_blank((char)code);
}

static void skip_written(Cursor *cursor, char quote) {
  cursor_seek(cursor, cursor->index + written_length(text_at(cursor), quote));
}

const Spot *locate_scalar(Arena *arena, Cursor cursor, const char *value, size_t length) {
  Spot *spots = NEW_ARRAY(arena, Spot, length + 1);
  char quote = 0;
  if (length)
    quote = enter_scalar(&cursor);
  for (size_t i = 0; i < length; i++) {
    bool is_visible = !is_blank(value[i]) && !is_continuation(value[i]);
    while (is_visible && is_written_blank(text_at(&cursor), quote))
      skip_written(&cursor, quote);
    spots[i] = cursor.spot;
    if (is_visible)
      skip_written(&cursor, quote);
  }
  spots[length] = cursor.spot;
  return spots;
}
