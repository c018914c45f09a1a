// The start of the BLAKE3 hash.
#include "codegen/digest.h"

#include "ir/support/text.h"

enum { DIGEST_BYTES = 16 };

Digest digest_start(void) {
  Digest digest;
  llvm_blake3_hasher_init(&digest);
  return digest;
}

void digest_add(Digest *digest, const void *bytes, size_t length) {
  llvm_blake3_hasher_update(digest, bytes, length);
}

const char *digest_text(Arena *arena, const Digest *digest) {
  uint8_t bytes[DIGEST_BYTES];
  llvm_blake3_hasher_finalize(digest, bytes, sizeof bytes);
  Text digits = {.arena = arena};
  for (int i = 0; i < DIGEST_BYTES; i++)
    text_format(&digits, "%02x", bytes[i]);
  return text_string(&digits);
}

const char *digest_of(Arena *arena, const void *bytes, size_t length) {
  Digest digest = digest_start();
  digest_add(&digest, bytes, length);
  return digest_text(arena, &digest);
}
