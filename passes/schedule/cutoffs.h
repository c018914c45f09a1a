// A cutoff is a guard that holds for the first points of one axis, as many as the data says:
//
//     s[b, t] = sum(q[b, d] * k[table[b, t], d if t < lengths[b]] for d)
//
// A loop over the terms tests it once for its whole tile, and does nothing where it fails.
#ifndef KILN_PASSES_SCHEDULE_CUTOFFS_H
#define KILN_PASSES_SCHEDULE_CUTOFFS_H

#include "ir/schedule/schedule.h"

// The `t < length` without which a reduction has any value, and fails no check; or NULL.
const Expr *find_cutoff(const Stage *stage);

const Var *cutoff_axis(const Expr *cutoff);

#endif
