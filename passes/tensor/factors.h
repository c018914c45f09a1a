// A quantized factor of a product, taken apart: its value is `(code - zero) * scale`.
#ifndef KILN_PASSES_TENSOR_FACTORS_H
#define KILN_PASSES_TENSOR_FACTORS_H

#include "ir/tensor/function.h"
#include "passes/value_ranges.h"

typedef struct Quantized {
  const Expr *code;  // NULL if the value is no such thing
  Bounds bounds;     // of the code
  const Expr *zero;  // an i32; NULL for 0
  const Expr *scale; // NULL for 1
} Quantized;

// How codes are kept: in this type, with a bias, which their zero point gets too.
typedef struct Storing {
  DType type;
  int bias;
  bool copies_arguments; // and other tensors that no map makes, if they are not so already
} Storing;

// For the stages of one function.
typedef struct Factoring {
  Map bounds;
  Map codes;    // from a tensor to the stages that keep its codes
  Map decoders; // from a tensor whose map now only decodes those to the value that it had
} Factoring;

Factoring factoring_create(Arena *arena);

// It looks through maps. With `storing`, each of those gains a stage that keeps only its codes,
// and which the caller must put in the function.
// Without, nothing changes, and the code is only good for its axes and its loads.
Quantized take_apart(Factoring *factoring, const Expr *factor, const Storing *storing);

#endif
