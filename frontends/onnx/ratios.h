// Arithmetic on dimensions, read as exact sizes. Models do it in any type, floats included, as in
// floor(f32(height) * 0.5). Those are taken to hold each size without wrapping or rounding.
#ifndef KILN_FRONTENDS_ONNX_RATIOS_H
#define KILN_FRONTENDS_ONNX_RATIOS_H

#include "ir/numpy/builder.h"

// The size that an expression without loads equals, or NULL. Divisors are checked on entry.
const Index *ratio_as_size(Builder *builder, const Expr *expr);

// The same condition on sizes if it compares two such expressions, or else as it is.
const Expr *ratio_compare(Builder *builder, const Expr *condition);

#endif
