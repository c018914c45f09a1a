// Writes out the steps of a stage that has a state, as expressions.
#ifndef KILN_IR_TENSOR_UNROLL_H
#define KILN_IR_TENSOR_UNROLL_H

#include "ir/tensor/stage.h"

// How many points some axes have, or -1 if that is no constant up to `most`.
int64_t count_constant_points(Axes axes, int64_t most);

// Takes `state` through the step of a reduction or scan at one point, which numbers those of the
// reduced axes in their order.
void unroll_step(const Stage *stage, int64_t point, const Expr **state);

// The value of a load from a reduction, scan or scatter of at most `most` steps; else NULL.
const Expr *unroll_load(const Expr *load, int64_t most);

#endif
