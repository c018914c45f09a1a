// Tensors that are worked out whole at compile time, since no element can be had alone.
#ifndef KILN_FRONTENDS_ONNX_INTERPRETED_H
#define KILN_FRONTENDS_ONNX_INTERPRETED_H

#include "ir/numpy/builder.h"

typedef struct Interpreted {
  const Array *elements; // NULL if they are not known, or would take too many steps
  const Param *obstacle; // an input or a dimension that they depend on, or NULL
} Interpreted;

// A size that depends on the data is its largest.
Interpreted interpret_tensor(Builder *builder, Tensor *tensor, int *steps_left);

#endif
