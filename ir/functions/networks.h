// Sorting networks, for an axis of a few elements.
#ifndef KILN_IR_FUNCTIONS_NETWORKS_H
#define KILN_IR_FUNCTIONS_NETWORKS_H

#include "ir/functions/sorting.h"

bool suits_network(Value value, int axis);

// The element that comes at `place` in the order, at the point of `axes` but for `axis`.
const Expr *sorted_by_network(Value value, Axes axes, int axis, const Index *place,
                              Direction direction);

#endif
