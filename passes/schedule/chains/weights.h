// The algebra of the online softmax: which sums of a chain can follow a running maximum.
#ifndef KILN_PASSES_SCHEDULE_CHAINS_WEIGHTS_H
#define KILN_PASSES_SCHEDULE_CHAINS_WEIGHTS_H

#include "passes/schedule/chains/chain.h"

// A fold or a tail, with the chain's maps written out in its update.
typedef struct KeySum {
  const Stage *stage;
  const Expr *update;
  // If it is weighted, the update has `weight` in place of its exponential. The result is then what
  // that sums, times the exponential of the shift less `subtracted`, times `factor` if there is
  // one.
  const Expr *subtracted, *factor;
} KeySum;

typedef struct Weighting {
  const Stage *maximum;
  const Expr *term;       // that it is the maximum of
  const Expr *weight;     // stands for the exponential of the term less any shift
  const Expr *difference; // stands for the argument of `curve`
  const Expr *curve;      // the exponential
  LIST(KeySum) sums;      // all the chain's other folds, and its tails
} Weighting;

// Says whether the chain needs several sweeps, and would need only one with a running maximum.
bool find_weighting(const Chain *chain, Weighting *weighting);

const Expr *apply_curve(const Weighting *weighting, const Expr *difference);

#endif
