// Lets the stages that a length from data sizes run over room for its largest value. Then no size
// depends on the data, so a GPU need not wait for it.
#ifndef KILN_IR_NUMPY_PADDING_H
#define KILN_IR_NUMPY_PADDING_H

#include "ir/tensor/stage.h"

// The most that a size can be as a symbol runs over its range. Fails if that cannot be found.
const Index *largest_along(const Index *size, const Var *symbol);

// Replaces the symbol by a load of `count`, which is an i64[].
void pad_to_largest(Stages stages, const Var *symbol, Tensor *count);

#endif
