// Cryptographic hashes as text, for names and keys that follow from contents.
#ifndef KILN_CODEGEN_DIGEST_H
#define KILN_CODEGEN_DIGEST_H

#include <llvm-c/blake3.h>

#include "ir/support/arena.h"

typedef llvm_blake3_hasher Digest;

Digest digest_start(void);
void digest_add(Digest *digest, const void *bytes, size_t length);

// 32 hexadecimal digits, of all that was added and of just these bytes.
const char *digest_text(Arena *arena, const Digest *digest);
const char *digest_of(Arena *arena, const void *bytes, size_t length);

#endif
