// Nothing moves to another line, and next to nothing to another column, so messages can quote the
// mended text.
#include "frontends/yaml/mending.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

// Moves past the prefix, if the text starts with it.
static bool skip(const char **at, const char *prefix) {
  bool is_there = **at == *prefix && strncmp(*at, prefix, strlen(prefix)) == 0;
  *at += is_there ? strlen(prefix) : 0;
  return is_there;
}

// libyaml ends a line, and so a comment, at three characters where editors and YAML 1.2 do not.
// Web pages indent with no-break spaces, and editors leave tabs on empty lines.
static Text with_plain_lines(Text text) {
  Text plain = {.arena = text.arena};
  const char *at = text_string(&text);
  const char *end = at + text.length;
  while (at < end) {
    size_t blanks = strspn(at, " \t");
    if (at + blanks == end || at[blanks] == '\r' || at[blanks] == '\n')
      at += blanks;
    while (skip(&at, " ") || skip(&at, NO_BREAK_SPACE))
      text_put(&plain, " ");
    while (at < end && *at != '\r' && *at != '\n') {
      bool is_break =
          skip(&at, "\xc2\x85") || skip(&at, "\xe2\x80\xa8") || skip(&at, "\xe2\x80\xa9");
      text_append(&plain, is_break ? " " : at++, 1);
    }
    if (skip(&at, "\r\n") || skip(&at, "\r") || skip(&at, "\n"))
      text_put(&plain, "\n");
  }
  return plain;
}

enum { ESCAPE_LENGTH = sizeof "\\u0000" - 1, LONG_ESCAPE_LENGTH = sizeof "\\U00000000" - 1 };

// The unit that a \u escape stands for, or 0.
static uint32_t read_escape(const char *at) {
  char digits[5] = {0};
  if (!skip(&at, "\\u"))
    return 0;
  strncpy(digits, at, 4);
  return strspn(digits, "0123456789abcdefABCDEF") == 4 ? (uint32_t)strtoul(digits, NULL, 16) : 0;
}

// The character that the two escapes here stand for, or 0 if they are not a surrogate pair.
static uint32_t read_pair(const char *at) {
  uint32_t first = read_escape(at);
  uint32_t second = first >> 10 == 0xd800 >> 10 ? read_escape(at + ESCAPE_LENGTH) : 0;
  return second >> 10 == 0xdc00 >> 10 ? 0x10000 + ((first & 0x3ff) << 10 | (second & 0x3ff)) : 0;
}

// Copies a JSON string, with each pair of escapes as YAML's one, and a colon that follows it.
// Spaces after that make up for the columns. Returns where to go on.
static char *copy_json_string(char *at, Text *out) {
  int saved = 0;
  text_append(out, at++, 1);
  while (*at && *at != '"') {
    uint32_t joined = read_pair(at);
    size_t length = joined ? 2 * ESCAPE_LENGTH : *at == '\\' && at[1] ? 2 : 1;
    if (joined)
      text_format(out, "\\U%08x", joined);
    else
      text_append(out, at, length);
    saved += joined ? 2 * ESCAPE_LENGTH - LONG_ESCAPE_LENGTH : 0;
    at += length;
  }
  if (*at)
    text_append(out, at++, 1);
  size_t blanks = strspn(at, " \t\n");
  if (at[blanks] == ':') {
    memmove(at + 1, at, blanks);
    *at = ':';
  }
  text_format(out, "%*s", saved, "");
  return at;
}

// JSON is YAML, but for pairs of escapes, tabs outside the brackets and a line break before a
// colon.
static Text json_as_yaml(Text json) {
  Text yaml = {.arena = json.arena};
  for (char *at = json.data; at < json.data + json.length;) {
    if (*at == '"') {
      at = copy_json_string(at, &yaml);
    } else {
      text_append(&yaml, *at == '\t' ? " " : at, 1);
      at++;
    }
  }
  return yaml;
}

bool looks_like_json(const char *text) {
  text += strspn(text, " \t\r\n");
  return skip(&text, "{") && text[strspn(text, " \t\r\n")] == '"';
}

Text mend_text(Text text) {
  text = with_plain_lines(text);
  return looks_like_json(text_string(&text)) ? json_as_yaml(text) : text;
}

const char no_break_space[] =
    "this is a no-break space (U+00A0), as web pages have; write a plain space";

static bool starts_with(const char *text, const char *prefix) {
  return skip(&text, prefix);
}

Stray stray_in_json(const char *text) {
  static const char outside_strings[] = " \t\n{}[],:+-.0123456789Eaeflnrstu";
  while (*(text += strspn(text, outside_strings)) == '"') {
    for (text++; *text && *text != '"'; text++)
      text += *text == '\\' && text[1];
    skip(&text, "\"");
  }
  if (starts_with(text, "//") || starts_with(text, "/*"))
    return (Stray){text, "this is a comment, and JSON has none; remove it"};
  return (Stray){starts_with(text, NO_BREAK_SPACE) ? text : NULL, no_break_space};
}

// YAML takes a no-break space for a letter, so the indicator beside it is none.
Stray stray_between(const char *start, const char *end) {
  bool follows_indicator = true;
  for (const char *at = start; at < end; at++) {
    if (starts_with(at, NO_BREAK_SPACE ":") ||
        (follows_indicator && starts_with(at, NO_BREAK_SPACE)))
      return (Stray){at, no_break_space};
    follows_indicator = *at == ' ' ? follows_indicator : strchr(":-|>,]}\"'", *at) != NULL;
  }
  return (Stray){0};
}

Stray fence_before(const char *text, const char *end) {
  for (const char *line = text; line <= end && *line; skip(&line, "\n")) {
    if (starts_with(line, "```") || starts_with(line, "~~~"))
      return (Stray){line, "this is a Markdown code fence; keep only the lines between the fences"};
    line += strcspn(line, "\n");
  }
  return (Stray){0};
}
