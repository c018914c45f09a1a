// Sums of products, written as a letter for each axis.
#ifndef KILN_IR_NUMPY_EINSUM_H
#define KILN_IR_NUMPY_EINSUM_H

#include "ir/numpy/value.h"

enum { MAX_FACTORS = 64 };

// As NumPy's, but only a literal 1 stretches. Integers keep their type.
Value value_einsum(Builder *builder, const char *equation, Values operands);

#endif
