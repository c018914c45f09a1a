// What is known of the integers that an op computes for itself, such as the result of `argmax`.
#ifndef KILN_PASSES_GUARDS_RANGES_H
#define KILN_PASSES_GUARDS_RANGES_H

#include "ir/tensor/function.h"

// Whether every value of an integer expression, or every element of a tensor, lies in [0, extent).
bool prove_value_within(const Facts *facts, const Expr *value, const Index *extent);
bool prove_tensor_within(const Facts *facts, const Tensor *tensor, const Index *extent);

// For `v + n if v < 0 else v`, which counts from the end, gives `v`; else NULL.
const Expr *unwrapped_subscript(const Expr *expr);

#endif
