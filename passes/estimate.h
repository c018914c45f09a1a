// The rough figures behind decisions to inline, fuse and schedule. Unknown sizes are taken to be
// moderately large.
#ifndef KILN_PASSES_ESTIMATE_H
#define KILN_PASSES_ESTIMATE_H

#include "ir/tensor/function.h"

double estimate_index(const Index *index);
double estimate_extent(const Var *axis);
double estimate_points(Axes axes);

// Cycles for one vector of the arithmetic.
int estimate_node_cost(const Expr *node);
int estimate_cost(Exprs nodes);

// How many nodes there will be once mathematical functions are expanded.
int estimate_expanded_count(Exprs nodes);

#endif
