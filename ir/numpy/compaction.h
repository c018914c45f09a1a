// The elements where a mask holds, in order. Their number is a length, which equal masks share.
#ifndef KILN_IR_NUMPY_COMPACTION_H
#define KILN_IR_NUMPY_COMPACTION_H

#include "ir/numpy/value.h"

// `value[mask]`, for a bool mask of the value's shape.
Value value_compress(Builder *builder, Value value, Value mask);

// The positions of the elements that are not zero: in the flattened value, or along each axis.
Value value_flat_nonzero(Builder *builder, Value value);
Values value_nonzero(Builder *builder, Value value);

#endif
