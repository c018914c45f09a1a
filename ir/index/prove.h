// Proofs and bounds over the index algebra. A proof holds at every point where the axes in it lie
// in their ranges; false means only that none was found.
#ifndef KILN_IR_INDEX_PROVE_H
#define KILN_IR_INDEX_PROVE_H

#include "ir/index/index.h"

// A list of indices known to be at least 0. NULL is the empty list.
typedef struct Facts {
  const Index *nonnegative;
  const struct Facts *next;
} Facts;

const Facts *facts_add(const Facts *facts, const Index *nonnegative);
const Facts *facts_add_at_most(const Facts *facts, const Index *a, const Index *b,
                               int64_t margin); // a + margin <= b

const Facts *facts_joined(const Facts *facts, const Facts *more);

// Each also uses the context's facts.
bool prove_nonnegative(const Facts *facts, const Index *index);
bool prove_at_most(const Facts *facts, const Index *a, const Index *b);
bool prove_less(const Facts *facts, const Index *a, const Index *b);
bool prove_equal(const Facts *facts, const Index *a, const Index *b);

// 0 <= index < extent. The other proofs take divisors to be positive, as they are wherever a result
// is used. This one proves that too, so it holds where a guard around the index is dropped.
bool prove_within(const Facts *facts, const Index *index, const Index *extent);

typedef enum Side { SIDE_LOWEST, SIDE_HIGHEST } Side;

// The extreme that `index` really reaches as `axes` run over their ranges, if none is empty. NULL
// if it cannot be found, as when a range depends on an axis or on data.
const Index *index_extreme(const Index *index, Axes axes, Side side);

const Var *index_innermost_counter(const Index *index); // NULL if it has none

// An index without counters or values that is no less than this size in any round where the facts
// hold.
const Index *index_largest_in_any_round(const Facts *facts, const Index *index);

#endif
