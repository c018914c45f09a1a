// Writes safetensors files.
#ifndef KILN_TESTS_SUPPORT_CHECKPOINTS_H
#define KILN_TESTS_SUPPORT_CHECKPOINTS_H

#include "ir/array.h"

typedef struct NamedArray {
  const char *name;
  Array array;
} NamedArray;

typedef LIST(NamedArray) NamedArrays;

// A matrix, or a vector if `columns` is 0, of numbers within `scale` of 0 that depend on the seed.
Array noise(DType type, int rows, int columns, double scale, uint64_t seed);

void save_checkpoint(const char *path, NamedArrays tensors);
void save_npy(const char *path, Array array);
Array load_npy(const char *path);

#endif
