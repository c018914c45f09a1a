// Keeps the accesses that a user wrote inside their tensors.
#ifndef KILN_IR_TENSOR_BOUNDS_H
#define KILN_IR_TENSOR_BOUNDS_H

#include "ir/tensor/function.h"

// Goes over a stage's loads, and a scatter's store. Each is proved safe under its guard, or gets a
// check on entry, or else a check in its guard. Fails if one leaves its tensor whenever the stage
// has any points. Stages whose subscripts are in bounds by construction do not need this.
void stage_secure(Function *function, Stage *stage);

#endif
