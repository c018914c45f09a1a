// Cutting and padding, which several families of operators need.
#ifndef KILN_FRONTENDS_ONNX_OPERATORS_MOVEMENT_H
#define KILN_FRONTENDS_ONNX_OPERATORS_MOVEMENT_H

#include "frontends/onnx/site.h"

// The elements from `start` on along an axis, which must have them.
Value cut_along(Builder *builder, Value value, int axis, const Index *start, const Index *length);

// The element or elements at one position of an axis, without that axis.
Value pick_along(Builder *builder, Value value, int axis, int64_t position);

// Parts with these lengths, which are checked to make up the axis.
Values split_along(Builder *builder, Value value, int axis, Sizes sizes);

Shape zero_shape(Ir *ir, int rank);

#endif
