// Sums of products of narrow integers: what the pass `quantized` makes, and planners look for.
#ifndef KILN_PASSES_INTEGER_PRODUCTS_H
#define KILN_PASSES_INTEGER_PRODUCTS_H

#include "ir/target.h"
#include "ir/tensor/stage.h"
#include "passes/value_ranges.h"

// The terms of a sum of scaled blocks are `f32(a * b + select(block == 0, offset, 0)) * scale`,
// where only the factors change along the block.
typedef struct IntegerProduct {
  const Expr *factors[2];
  const Var *block;    // the last reduced axis
  const Expr *offset;  // may be NULL
  const Expr *integer; // all that is cast
} IntegerProduct;

const Expr *scaled_block_integer(const IntegerProduct *form);
bool find_scaled_blocks(const Stage *stage, IntegerProduct *form); // leaves it alone if not

bool sums_integer_products(const Stage *stage); // in scaled blocks or not

// Whether a unit with its factors in words gives the exact sums of these, in this order.
bool dot_unit_takes(const MatrixUnit *unit, Bounds a, Bounds b);

const Expr *without_widening(const Expr *integer);

#endif
