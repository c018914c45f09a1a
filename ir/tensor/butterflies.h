// A butterfly is a stage that stacks a few results of one computation along a short axis, as a pass
// of an FFT does. Its value selects among them by that axis:
//
//     y[p, j] = x[p] + x[p + M] if j < 1 else x[p] - x[p + M] if j < 2 else ...
//
// Taken one element at a time it would repeat most of its work. So it is never inlined, and
// planners unroll the axis, whose copies then compute what they share once. As a local it lies in
// row-major order whatever its lanes, so that its readers may see it in another shape.
#ifndef KILN_IR_TENSOR_BUTTERFLIES_H
#define KILN_IR_TENSOR_BUTTERFLIES_H

#include "ir/tensor/stage.h"

// That axis, or NULL if the stage is no butterfly.
const Var *butterfly_axis(const Stage *stage);

// How many results it stacks; 1 if it is none.
int butterfly_width(const Stage *stage);

// The row-major position that a load reads, if that is in a butterfly's result; else NULL.
const Index *butterfly_position(const Expr *load);

#endif
