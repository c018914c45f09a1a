// Value range propagation: constant bounds for the numbers that expressions give.
#ifndef KILN_PASSES_VALUE_RANGES_H
#define KILN_PASSES_VALUE_RANGES_H

#include "ir/tensor/expr.h"

// Sums of a few sizes up to this fit in 32 bits.
enum { SMALL_SIZE = 1 << 29 };

typedef struct Bounds {
  double low, high; // exact wherever they matter, which is within 32 bits
} Bounds;

// `known` has the Bounds so far, by expression. Those of a load are its tensor's, and the caller
// may put them there.
Bounds bounds_of(Map *known, const Expr *node);

Bounds bounds_of_type(DType type);
Bounds bounds_of_index(const Index *index);
Bounds bounds_of_product(Bounds a, Bounds b);
Bounds bounds_joined(Bounds a, Bounds b);

// Of an operation's first and last numbers, before any wrapping. Unbounded if nothing is known.
Bounds bounds_of_operation(Prim prim, Bounds a, Bounds b);

bool bounds_fit(DType type, Bounds bounds);
bool bounds_fit_nibble(Bounds bounds); // once the lowest is subtracted

#endif
