// A file of weights, and what its library knows of it. The file is a header, and then each const at
// a multiple of WEIGHTS_BLOCK, with zeros between them and up to such a multiple at the end.
#ifndef KILN_RUNTIME_WEIGHTS_H
#define KILN_RUNTIME_WEIGHTS_H

#include "runtime/runtime.h"

#define WEIGHTS_MAGIC "kiln-weights 1\n"

enum { WEIGHTS_BLOCK = 64, WEIGHTS_LANES = WEIGHTS_BLOCK / 8, WEIGHTS_NAME_BYTES = 256 };

typedef struct WeightsHeader {
  char magic[16];
  uint64_t size;     // of the whole file
  uint64_t checksum; // of all that follows the header
  char digest[32];   // of the consts' own digests
} WeightsHeader;

_Static_assert(sizeof(WeightsHeader) == WEIGHTS_BLOCK, "the first const is aligned");

// Independent lanes let it keep up with the memory.
typedef struct WeightsSum {
  uint64_t lanes[WEIGHTS_LANES];
} WeightsSum;

static inline uint64_t weights_mix(uint64_t state, uint64_t word) {
  state = (state + word + 1) * 0x9e3779b97f4a7c15U;
  return state << 31 | state >> 33;
}

static inline WeightsSum weights_sum(WeightsSum sum, const char *bytes, size_t blocks) {
  for (; blocks; blocks--, bytes += WEIGHTS_BLOCK)
#pragma GCC unroll 8
    for (int lane = 0; lane < WEIGHTS_LANES; lane++) {
      uint64_t word = 0;
      __builtin_memcpy(&word, bytes + lane * sizeof word, sizeof word);
      sum.lanes[lane] = weights_mix(sum.lanes[lane], word);
    }
  return sum;
}

static inline uint64_t weights_checksum(WeightsSum sum) {
  uint64_t checksum = 0;
  for (int lane = 0; lane < WEIGHTS_LANES; lane++)
    checksum = weights_mix(checksum, sum.lanes[lane]);
  return checksum;
}

typedef struct MappedConst {
  RuntimeConst record; // without bytes until the file is loaded
  uint64_t offset;
} MappedConst;

typedef struct MappedConsts {
  _Atomic int32_t are_loaded;
  int32_t count;
  MappedConst items[];
} MappedConsts;

typedef struct RuntimeWeights {
  WeightsHeader header;
  char name[WEIGHTS_NAME_BYTES];
  MappedConsts *consts;
} RuntimeWeights;

// Checks the file at a path, and maps it unless one is mapped already. Each returns a status. The
// second takes the file that is beside the library or program, and only if none is mapped.
int32_t RUNTIME_SYMBOL(map_weights)(const char *path, const RuntimeWeights *weights);
int32_t RUNTIME_SYMBOL(find_weights)(const RuntimeWeights *weights);

#endif
