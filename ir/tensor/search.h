// Binary search at every point of some axes, as a scatter that reads its own result.
#ifndef KILN_IR_TENSOR_SEARCH_H
#define KILN_IR_TENSOR_SEARCH_H

#include "ir/tensor/stage.h"

typedef struct Search {
  Stage *stage;      // over the steps and the axes
  const Expr *probe; // the i64 that a step tries: at least 1, and maybe above the most
} Search;

// Looks for the largest number from 0 to `most` for which a condition holds. The condition must
// hold for all lesser numbers and fail above `most`; it is not tested at 0.
Search search_begin(Stages *stages, Axes axes, const Index *most);

// Takes the condition on the probe, and gives the numbers. Both functions append a stage.
Tensor *search_end(Stages *stages, Search search, const Expr *holds);

#endif
