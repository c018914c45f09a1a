// Functions that order elements. All are stable, and take -0 as 0 and every NaN as the same.
#ifndef KILN_IR_NUMPY_SORTING_H
#define KILN_IR_NUMPY_SORTING_H

#include "ir/numpy/value.h"

typedef enum Direction {
  DIRECTION_RISING,  // NaN last
  DIRECTION_FALLING, // NaN last too
  DIRECTION_LARGEST, // falling, with NaN first
} Direction;

typedef struct Sorted {
  Value values, positions;
} Sorted;

// An i32 or i64 that rises as the element comes later.
const Expr *sort_key(const Expr *element, Direction direction);

// The first `count` along an axis, which is checked to have that many.
Sorted value_sort(Builder *builder, Value value, int axis, const Index *count, Direction direction);

Value value_median(Builder *builder, Value value, AxisSet axes, bool keepdims);

// For each of `values`, how many of the rising `sorted` are less, or with `counts_equal` not
// greater.
Value value_search_sorted(Builder *builder, Value sorted, Value values, bool counts_equal);

#endif
