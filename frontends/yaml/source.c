// libyaml's reader decodes the file before its parser starts, since the text is mended in between.
#include "frontends/yaml/source.h"

#include <string.h>
#include <yaml.h>

#include "frontends/yaml/cursor.h"
#include "frontends/yaml/mending.h"

// The reader, which libyaml exports and yaml.h leaves out. It decodes at least `length` characters
// into the parser's buffer, as UTF-8, and puts a NUL after the file's last.
int yaml_parser_update_buffer(yaml_parser_t *parser, size_t length);

enum { CONTROL_Z = 0x1a };

const Source *source_of(Arena *arena, const char *path, Text text) {
  Source source = {arena_string(arena, path, strlen(path)), text_string(&text),
                   .length = text.length};
  return arena_copy(arena, &source, sizeof source);
}

// Appends the characters up to the first that is refused, and says whether that was all of them.
static bool decode(yaml_parser_t *parser, Text *text) {
  bool is_valid = true;
  while (is_valid && !parser->eof) {
    is_valid = yaml_parser_update_buffer(parser, 1);
    const char *start = (const char *)parser->buffer.pointer;
    text_append(text, start,
                strnlen(start, (size_t)(parser->buffer.last - parser->buffer.pointer)));
    parser->buffer.pointer = parser->buffer.last;
    parser->unread = 0;
  }
  return is_valid;
}

static const char *cause_of_refusal(Arena *arena, const yaml_parser_t *parser, const Source *file) {
  bool is_utf8 = parser->encoding == YAML_UTF8_ENCODING;
  if (is_utf8 ? memchr(file->text, 0, file->length) != NULL : parser->problem_value == 0)
    return "this file holds NULs, so it is binary, UTF-32, or UTF-16 without a byte order mark; "
           "save it as UTF-8 text";
  if (!strstr(parser->problem, "control"))
    return is_utf8 ? "this is not UTF-8, so the file is in an encoding such as Latin-1 or "
                     "Windows-1252; save it as UTF-8"
                   : arena_format(arena, "this UTF-16 is damaged: %s", parser->problem);
  return arena_format(
      arena, "this is the control character U+%04X%s; remove it", (unsigned)parser->problem_value,
      parser->problem_value == CONTROL_Z ? ", the Ctrl-Z that ends a DOS file" : "");
}

const Source *source_read(Diagnostics *diagnostics, const Source *file) {
  Arena *arena = diagnostics->arena;
  yaml_parser_t parser;
  if (!yaml_parser_initialize(&parser))
    fail(diagnostics, NOWHERE, "out of memory");
  yaml_parser_set_input_string(&parser, (const unsigned char *)file->text, file->length);
  Text text = {.arena = arena};
  const char *cause = decode(&parser, &text) ? NULL : cause_of_refusal(arena, &parser, file);
  yaml_parser_delete(&parser);
  if (cause) // stands for the character, and keeps the blanks before it
    text_put(&text, "?");
  const Source *source = source_of(arena, file->path, mend_text(text));
  if (cause)
    fail(diagnostics, position_of(source, strrchr(source->text, '?')), "%s", cause);
  return source;
}
