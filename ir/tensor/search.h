// Binary search at every point of some axes, as a recurrence.
#ifndef KILN_IR_TENSOR_SEARCH_H
#define KILN_IR_TENSOR_SEARCH_H

#include "ir/tensor/stage.h"

typedef struct Search {
  Stage *stage;      // a scan over the axes and the steps
  const Expr *probe; // the i64 that a step tries: at least 1, and maybe above the most
} Search;

// Looks for the largest number from 0 to `most` for which a condition holds. The condition must
// hold for all lesser numbers and fail above `most`; it is not tested at 0.
Search search_begin(Axes axes, const Index *most);

// Completes the stage with the condition on the probe, and gives the number at a point of the axes.
const Expr *search_end(Search search, const Expr *holds);

#endif
