// Seeing through casts and views to the argument beneath.
#ifndef KILN_IR_NUMPY_ORIGINS_H
#define KILN_IR_NUMPY_ORIGINS_H

#include "ir/tensor/function.h"

// The load of an argument that a tensor's first element comes from. NULL unless the tensor is the
// argument itself, or is made from it by casts and movement alone.
const Expr *first_element_beneath(Tensor *tensor);

#endif
