// Functions that make tensors, or rearrange their elements. Axes are positions that exist.
#ifndef KILN_IR_NUMPY_MOVEMENT_H
#define KILN_IR_NUMPY_MOVEMENT_H

#include "ir/numpy/value.h"

// The numbers from `start` to before `stop`. A step not known to be negative is checked to be
// positive.
const Index *range_length(Builder *builder, const Index *start, const Index *stop,
                          const Index *step);
Value value_arange(Builder *builder, const Index *start, const Index *stop, const Index *step);
Value value_positions(Builder *builder, const Index *count); // from 0, in steps of 1

// Fails unless `value` stretches to `shape`.
void check_stretches(Builder *builder, Value value, const Shape *shape);
Value value_broadcast(Builder *builder, Value value, const Shape *shape);

// One size may be -1, for what is left.
Value value_reshape(Builder *builder, Value value, const Shape *shape);
Value value_flatten(Builder *builder, Value value);

// Axis `i` of the result is axis `order[i]` of the value. NULL reverses the axes.
Value value_transpose(Builder *builder, Value value, const int *order);
Value value_swap_axes(Builder *builder, Value value, int first, int second);

// Moves the axes of a set behind the others, and makes them one.
Value value_join_last(Builder *builder, Value value, AxisSet axes);

// `axes` are those of the result.
Value value_expand(Builder *builder, Value value, AxisSet axes);
Value value_squeeze(Builder *builder, Value value, AxisSet axes);
Value value_flip(Builder *builder, Value value, AxisSet axes);
Value value_roll(Builder *builder, Value value, const Index *shift, int axis);
Value value_concatenate(Builder *builder, Values parts, int axis);
Value value_stack(Builder *builder, Values parts, int axis);
Value value_pad(Builder *builder, Value value, const Shape *before, const Shape *after, Value fill);

// What lies beyond the ends of a, b, c: aa|abc|cc, bc|abc|ab, cb|abc|ba or ba|abc|cb.
typedef enum Border { BORDER_EDGE, BORDER_WRAP, BORDER_REFLECT, BORDER_SYMMETRIC } Border;

// Pads with the value's own elements. An axis that grows is checked to have some.
Value value_extend(Builder *builder, Value value, const Shape *before, const Shape *after,
                   Border border);

Value value_tile(Builder *builder, Value value, const Shape *repeats);
Value value_repeat(Builder *builder, Value value, const Index *repeats, int axis);

#endif
