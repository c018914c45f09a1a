// The buffer always has a NUL after its last byte.
#include "ir/support/text.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

void text_reserve(Text *text, size_t length) {
  if (text->length + length < text->capacity)
    return;
  text->capacity = 2 * text->length + length + 32;
  char *larger = arena_alloc(text->arena, text->capacity);
  text->data = text->length ? memcpy(larger, text->data, text->length) : larger;
}

char *text_extend(Text *text, size_t length) {
  text_reserve(text, length);
  text->length += length;
  text->data[text->length] = '\0';
  return text->data + text->length - length;
}

void text_append(Text *text, const void *bytes, size_t length) {
  if (length)
    memcpy(text_extend(text, length), bytes, length);
}

void text_put(Text *text, const char *string) {
  text_append(text, string, strlen(string));
}

void text_put_varint(Text *text, uint64_t number) {
  enum { MORE = 0x80, LONGEST = 11 };
  text_reserve(text, LONGEST);
  for (; number >= MORE - 1; number /= MORE)
    text->data[text->length++] = (char)(MORE | number % MORE);
  text->data[text->length++] = (char)(number + 1);
  text->data[text->length] = '\0';
}

void text_format(Text *text, const char *format, ...) {
  char line[SHORT_TEXT_BYTES];
  va_list arguments;
  va_start(arguments, format);
  size_t length = (size_t)vsnprintf(line, sizeof line, format, arguments);
  va_end(arguments);
  if (length < sizeof line) {
    memcpy(text_extend(text, length), line, length);
    return;
  }
  va_start(arguments, format);
  vsnprintf(text_extend(text, length), length + 1, format, arguments);
  va_end(arguments);
}

const char *text_string(const Text *text) {
  return text->data ? text->data : "";
}

int utf8_length(const char *string) {
  static const uint32_t smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
  const unsigned char *at = (const unsigned char *)string;
  if (*at < 0x80)
    return 1;
  if (*at < 0xc0 || *at >= 0xf8)
    return 0;
  int length = 2 + (*at >= 0xe0) + (*at >= 0xf0);
  uint32_t code = *at & (0x7fU >> length);
  for (int i = 1; i < length; i++) {
    if ((at[i] & 0xc0) != 0x80)
      return 0;
    code = code << 6 | (at[i] & 0x3fU);
  }
  bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
  return code >= smallest[length] && code <= 0x10ffff && !is_surrogate ? length : 0;
}
