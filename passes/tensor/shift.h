// Recognising x - max(x), on which softmax and its relatives are built.
#ifndef KILN_PASSES_TENSOR_SHIFT_H
#define KILN_PASSES_TENSOR_SHIFT_H

#include "ir/tensor/function.h"

// What a load of a map stands for. Anything else is given back as it is.
const Expr *through_map(const Expr *expr);

// If `load` reads a reduction that applies `prim` to its state and one term for each point of
// `axis`'s range, that term at `axis`; else NULL.
const Expr *reduced_term(const Expr *load, Prim prim, const Var *axis);

// `x` if this is `where(x == 0, 1, x)`, a divisor that gives 0 for 0 / 0; else NULL.
const Expr *guarded_divisor(const Expr *expr);

// Whether a maximum starts from -inf, or from the lowest finite number.
bool starts_from_lowest(const Tensor *maximum);

// Whether it is a term less the maximum of such terms along `axis`, and so never positive. The
// maximum may start from the lowest finite number, which matters only if all the terms are -inf.
bool is_shifted_along(const Expr *difference, const Var *axis);

#endif
