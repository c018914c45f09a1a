// The sizes of a tensor's axes, and the rules by which two shapes match or broadcast.
#ifndef KILN_IR_NUMPY_SHAPES_H
#define KILN_IR_NUMPY_SHAPES_H

#include "ir/numpy/builder.h"

enum { MAX_SIZE_TERMS = 256 };

typedef struct Shape {
  int count;
  const Index *items[MAX_RANK];
} Shape;

Shape tensor_shape(const Tensor *tensor);
Shape axes_shape(Axes axes); // of at most MAX_RANK
Shape constant_shape(Ir *ir, const int64_t *sizes, int rank);
void shape_append(const Builder *builder, Shape *shape, const Index *extent);
const Index *shape_size(Ir *ir, const Shape *shape);
const char *shape_text(Ir *ir, const Shape *shape); // [M, N]
Axes shape_axes(Ir *ir, const Shape *shape);        // fresh ones

// The size without the `min`s and `max`es that cancel, as those in the lengths of x[:1] and x[1:]
// do.
const Index *size_simplest(const Builder *builder, const Index *size);

// Whether sizes are equal from here on. Those that can differ only for small dimensions, as
// min(N, 3) and 3 do, get a check, and so do those that are read from tensors.
bool sizes_match(Builder *builder, const Index *a, const Index *b);
bool shapes_match(Builder *builder, const Shape *a, const Shape *b);

// The position of an axis that may count from the end.
int shape_axis(const Builder *builder, int rank, int64_t axis);

// A slice such as `x[:1]` has one element unless its axis is empty. Where the other shape needs it
// to stretch, this checks that it has, and makes its size a literal 1.
void shape_stretch_slices(Builder *builder, Shape *shape, const Shape *other);

// The shape that both stretch to. Only a literal 1 stretches.
Shape shape_broadcast(Builder *builder, const Shape *a, const Shape *b);

// Distinct axes of a tensor, as bits.
typedef uint32_t AxisSet;

static inline bool axis_set_has(AxisSet set, int axis) {
  return (set >> axis & 1) != 0;
}

#endif
