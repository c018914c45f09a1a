// Bad UTF-8 and lone surrogates pass through here, for the YAML reader to report with their place.
#include "frontends/yaml/encoding.h"

#include <stdint.h>
#include <string.h>

static void append_utf8(Text *text, uint32_t code) {
  int trailing = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
  unsigned char bytes[4] = {(unsigned char)(leads[trailing] | code >> 6 * trailing)};
  for (int i = 1; i <= trailing; i++)
    bytes[i] = (unsigned char)(0x80 | (code >> 6 * (trailing - i) & 0x3f));
  text_append(text, bytes, (size_t)trailing + 1);
}

static uint32_t read_unit(const unsigned char *bytes, bool is_big_endian) {
  return (uint32_t)bytes[!is_big_endian] << 8 | bytes[is_big_endian];
}

static void append_utf16(Text *text, const unsigned char *bytes, size_t length) {
  bool is_big_endian = bytes[0] == 0xfe;
  for (size_t at = 0; at + 2 <= length; at += 2) {
    uint32_t code = read_unit(bytes + at, is_big_endian);
    uint32_t next = at + 4 <= length ? read_unit(bytes + at + 2, is_big_endian) : 0;
    if (code >> 10 == 0xd800 >> 10 && next >> 10 == 0xdc00 >> 10) {
      code = 0x10000 + ((code & 0x3ff) << 10 | (next & 0x3ff));
      at += 2;
    }
    append_utf8(text, code);
  }
}

const Source *source_decode(Arena *arena, const char *path, const void *bytes, size_t length) {
  const char *text = bytes;
  if (length >= 2 && (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0)) {
    Text converted = {.arena = arena};
    append_utf16(&converted, bytes, length);
    text = text_string(&converted);
    length = converted.length;
  }
  char *clean = arena_alloc(arena, length + 1);
  size_t kept = 0;
  for (size_t at = length >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0; at < length; at++)
    if (text[at] != '\r')
      clean[kept++] = text[at];
    else if (at + 1 == length || text[at + 1] != '\n')
      clean[kept++] = '\n';
  Source source = {arena_string(arena, path, strlen(path)), clean, kept};
  return arena_copy(arena, &source, sizeof source);
}
