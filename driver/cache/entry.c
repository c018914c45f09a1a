// An entry is two Zstandard frames, so `zstd -d` can read it: one that decoders skip, which holds
// the BLAKE3 hash of the key and of the other frame, and then the contents.
#include "driver/cache/entry.h"

#include <llvm-c/blake3.h>
#include <string.h>
#include <zstd.h>

static const uint8_t skipped_frame[] = {0x5b, 0x2a, 0x4d, 0x18, KEY_BYTES, 0, 0, 0};
static const char digits[] = "0123456789abcdef";

enum { CONTENTS_AT = sizeof skipped_frame + KEY_BYTES, COMPRESSION_LEVEL = 6 };

CacheKey key_of(Text first, Text second) {
  llvm_blake3_hasher hasher;
  llvm_blake3_hasher_init(&hasher);
  llvm_blake3_hasher_update(&hasher, first.data, first.length);
  llvm_blake3_hasher_update(&hasher, second.data, second.length);
  CacheKey key;
  llvm_blake3_hasher_finalize(&hasher, key.bytes, KEY_BYTES);
  return key;
}

const char *key_text(Arena *arena, CacheKey key) {
  char *text = arena_alloc(arena, 2 * KEY_BYTES + 1);
  for (int i = 0; i < KEY_BYTES; i++) {
    text[2 * i] = digits[key.bytes[i] >> 4];
    text[2 * i + 1] = digits[key.bytes[i] & 15];
  }
  return text;
}

const char *key_parse(const char *text, CacheKey *key) {
  if (strspn(text, digits) != 2 * (size_t)KEY_BYTES)
    return NULL;
  for (int i = 0; i < KEY_BYTES; i++, text += 2)
    key->bytes[i] =
        (uint8_t)((strchr(digits, text[0]) - digits) << 4 | (strchr(digits, text[1]) - digits));
  return text;
}

static Text contents_frame(Text entry) {
  return (Text){.data = entry.data + CONTENTS_AT, .length = entry.length - CONTENTS_AT};
}

static CacheKey checksum(CacheKey key, Text entry) {
  return key_of((Text){.data = (char *)key.bytes, .length = KEY_BYTES}, contents_frame(entry));
}

bool entry_seal(CacheKey key, Text contents, Text *entry) {
  size_t room = ZSTD_compressBound(contents.length);
  if (CONTENTS_AT + room > LARGEST_ENTRY)
    return false;
  char *bytes = arena_try_alloc(entry->arena, CONTENTS_AT + room + 1);
  if (!bytes)
    return false;
  size_t size =
      ZSTD_compress(bytes + CONTENTS_AT, room, contents.data, contents.length, COMPRESSION_LEVEL);
  if (ZSTD_isError(size))
    return false;
  *entry = (Text){entry->arena, bytes, CONTENTS_AT + size, .capacity = CONTENTS_AT + room + 1};
  memcpy(bytes, skipped_frame, sizeof skipped_frame);
  memcpy(bytes + sizeof skipped_frame, checksum(key, *entry).bytes, KEY_BYTES);
  return true;
}

static bool starts_as_entry(Text entry) {
  return entry.length > CONTENTS_AT && memcmp(entry.data, skipped_frame, sizeof skipped_frame) == 0;
}

size_t entry_original_bytes(Text head) {
  if (!starts_as_entry(head))
    return 0;
  Text frame = contents_frame(head);
  unsigned long long size = ZSTD_getFrameContentSize(frame.data, frame.length);
  return size <= LARGEST_ENTRY ? size : 0;
}

bool entry_unseal(CacheKey key, Text entry, Text *contents) {
  if (!starts_as_entry(entry) ||
      memcmp(entry.data + sizeof skipped_frame, checksum(key, entry).bytes, KEY_BYTES) != 0)
    return false;
  Text frame = contents_frame(entry);
  size_t size = entry_original_bytes(entry);
  char *bytes = arena_try_alloc(contents->arena, size + 1);
  if (!bytes || ZSTD_decompress(bytes, size, frame.data, frame.length) != size)
    return false;
  *contents = (Text){contents->arena, bytes, size, .capacity = size + 1};
  return true;
}
