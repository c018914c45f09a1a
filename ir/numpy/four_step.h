// Fourier transforms whose length is a power of two that is known only at run time. They serve
// convolutions, so the spectrum is left in the order that is quickest to make.
#ifndef KILN_IR_NUMPY_FOUR_STEP_H
#define KILN_IR_NUMPY_FOUR_STEP_H

#include "ir/numpy/value.h"

// A signal of `rows * 256` elements.
typedef struct Grid {
  const Index *rows, *log_rows;
  const Index *length;
} Grid;

// The least one of at least twice this positive length, which is checked not to be enormous.
Grid grid_for_twice(Builder *builder, const Index *length);

// Forward transforms of a complex tensor, not scaled. One gives its result in the grid's order, as
// two axes in the place of `axis`, and the other takes its operand so.
Value transform_to_grid(Builder *builder, Value signal, int axis, Grid grid);
Value transform_from_grid(Builder *builder, Value signal, int axis, Grid grid);

#endif
