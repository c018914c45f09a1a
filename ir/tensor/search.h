// Binary search at every point of some axes, as a scatter that reads its own result.
#ifndef KILN_IR_TENSOR_SEARCH_H
#define KILN_IR_TENSOR_SEARCH_H

#include "ir/tensor/stage.h"

typedef struct Search {
  Stage *stage;      // over the steps and the axes
  const Expr *probe; // the i64 that a step tries, which is at least 1
} Search;

// Enough steps to find any number up to `most`.
const Index *search_steps(const Index *most);

// Looks for the largest number below 2^steps for which a condition holds. The condition must hold
// for all lesser numbers too; it is not tested at 0.
Search search_begin(Stages *stages, Axes axes, const Index *steps);

// Takes the condition on the probe, and gives the numbers. Both functions append a stage.
Tensor *search_end(Stages *stages, Search search, const Expr *holds);

#endif
