// The fast Fourier transform of a length that is known at compile time and has small factors.
#ifndef KILN_IR_NUMPY_STOCKHAM_H
#define KILN_IR_NUMPY_STOCKHAM_H

#include "ir/numpy/value.h"

// Whether the length is positive and has no large prime factor.
bool stockham_takes(int64_t length);

// The forward transform of a complex tensor along an axis of such a length, not scaled.
Value stockham_transform(Builder *builder, Value signal, int axis);

// exp(-2 pi i turns / period) at each point of `axes`, as a tensor of this complex type.
Value roots_of_unity(Builder *builder, DType type, Axes axes, const Index *turns,
                     const Index *period);

// Each element times the one of `weights` that is at its place along the axes from `axis` on. Along
// those the result has the shape of the weights, which may be smaller.
Value weigh(Builder *builder, Value value, int axis, Value weights);

#endif
