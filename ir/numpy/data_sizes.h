// Integers that are read from tensors, as sizes. Each becomes a length, which needs a bound.
#ifndef KILN_IR_NUMPY_DATA_SIZES_H
#define KILN_IR_NUMPY_DATA_SIZES_H

#include "ir/numpy/value.h"

enum { DEFAULT_CAPACITY = 1024 };

// Whether it is one integer that reads tensors.
bool is_number_from_data(Value value);

// Whether it has a length that was made from such a number, and not from a mask.
bool size_is_from_number(const Builder *builder, const Index *size);

// The number as a size that is checked to lie from 0 to `most`.
const Index *length_from_value(Builder *builder, Value number, const Index *most);

// The same under the bound that its formula shows, as that of `min(n, N)` does. NULL if it has
// none.
const Index *length_from_bounded_value(Builder *builder, Value number);

// `stop - start`, if the data does not decide that and it is not negative; else NULL.
const Index *fixed_distance(Builder *builder, Value start, Value stop);

// Makes a dimension the capacity: the bound, chosen by the caller, of sizes that have no other.
const Index *use_as_capacity(Param *dimension);

// Makes the -1 in the shape for a reshape a length, if it falls as another length rises.
void bound_open_size(Builder *builder, Shape *shape, const Index *total);

// `a` if the condition, which uses no axis, holds, and else `b`. Only their ranks and types must
// be the same.
Value value_either(Builder *builder, const Expr *condition, Value a, Value b);

#endif
