// Integer values as sizes, whose arithmetic is exact where that of values wraps.
#ifndef KILN_IR_NUMPY_SIZES_H
#define KILN_IR_NUMPY_SIZES_H

#include "ir/numpy/value.h"

// An integer made of dimensions and attrs, in which each divisor is checked to be positive. `what`
// names it in the message if it is anything else.
const Index *value_as_size(Builder *builder, Value value, const char *what);

// An integer that is known at compile time.
int64_t value_as_integer(Builder *builder, Value value, const char *what);

// The condition with its comparisons of sizes made exact, so that they can serve as facts.
const Expr *condition_over_sizes(const Expr *condition);

#endif
