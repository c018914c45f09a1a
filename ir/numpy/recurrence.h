// Tensors whose elements are made from their own earlier ones.
#ifndef KILN_IR_NUMPY_RECURRENCE_H
#define KILN_IR_NUMPY_RECURRENCE_H

#include "ir/numpy/value.h"

typedef struct Recurrence {
  Tensor *self;      // stands for the result in loads; no stage computes it
  Axes axes;         // one for each of its dimensions
  const Expr *guard; // where it is false the element is 0; NULL is true
  int first_stage;   // the reductions in the element are the function's stages from here on
} Recurrence;

// `element` has the type of `self`. Fails unless some order and direction of the axes is proved to
// compute each element before it is read.
Tensor *solve_recurrence(Builder *builder, Recurrence recurrence, const Expr *element);

#endif
