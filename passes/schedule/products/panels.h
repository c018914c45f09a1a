// The forms in which a library holds the const operands of contractions.
#ifndef KILN_PASSES_SCHEDULE_PRODUCTS_PANELS_H
#define KILN_PASSES_SCHEDULE_PRODUCTS_PANELS_H

#include "passes/schedule/products/encodings.h"
#include "passes/statics.h"

typedef struct Panels {
  const Param *constant;
  Tensor *buffer;
  Axes axes; // of the pack
  const Var *lane;

  // If they have each element of a large const once: that const, and how it lies in them.
  const Param *source;
  Encoding encoding;
  int64_t strides[MAX_RANK]; // in the source, by axis
  int64_t term_stride;       // and between the terms of a word
} Panels;

// A pack that is much larger than its consts, as that of a window is, is left for run time.
bool is_pack_of_modest_size(const Expr *value, Axes axes);

// They have no buffer yet.
Panels *panels_create(Function *function, const Stage *pack, const Var *lane);

// What a load of the pack gives, and what one of the source does.
const Expr *panels_load(const Panels *panels, const Index *const *subscripts, const Expr *guard);
const Expr *panels_element(const Panels *panels, const Expr *load);

// A large const of 4-bit integers, two to a byte in their own order.
const Param *derive_pairs(Function *function, Tensor *buffer);
const Expr *nibble_in_pairs(Tensor *pairs, const Expr *load);

#endif
