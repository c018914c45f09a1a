// The distinct elements of a tensor, as NumPy's `unique` gives them.
#ifndef KILN_IR_NUMPY_UNIQUE_H
#define KILN_IR_NUMPY_UNIQUE_H

#include "ir/numpy/value.h"

// All but `inverse` have a length that depends on the data.
typedef struct Unique {
  Value values;  // rising
  Value index;   // where each first stands
  Value inverse; // which of them each element is
  Value counts;
} Unique;

// `inverse` has the value's shape.
Unique value_unique(Builder *builder, Value value);

// Of the slices along an axis, in the order of a dictionary.
Unique value_unique_slices(Builder *builder, Value value, int axis);

#endif
