// Contractions that share rows. The results of some, the heads, are indexed by the rows and by one
// more axis, the keys. Others, the tails, reduce over those keys. In attention the rows are heads
// and queries; in a perceptron they are the samples, and the keys are the hidden units.
//
//   s[i, j] = sum(q[i, d] * k[j, d] for d)    head
//   m[i]    = max(s[i, j] for j)              fold
//   e[i, j] = exp(s[i, j] - m[i])             map
//   t[i]    = sum(e[i, j] for j)              fold
//   r[i]    = t[i] + 1e-6                     row
//   u[i, f] = sum(e[i, j] * v[j, f] for j)    tail
//   y[i, f] = u[i, f] / r[i]                  finish
//
// One kernel can take a block of rows through all of it, and then stores nothing of rows by keys.
#ifndef KILN_PASSES_SCHEDULE_CHAINS_CHAIN_H
#define KILN_PASSES_SCHEDULE_CHAINS_CHAIN_H

#include "ir/schedule/schedule.h"

typedef enum ChainPart {
  PART_HEAD,
  PART_MAP,
  PART_FOLD,
  PART_ROW,
  PART_TAIL,
  PART_FINISH,
  PART_NONE
} ChainPart;

// Its stages share their axes.
typedef struct Chain {
  Stages stages;
  Axes rows;
  const Var *query; // the row that the other operands of heads and tails lack
  const Var *key;
} Chain;

bool stage_is_contraction(const Stage *stage);

// Whether it has all the rows and only plain axes, and no directive gives it loops.
bool may_be_in_chain(Axes rows, const Stage *stage);

ChainPart part_of(const Chain *chain, const Stage *stage);
bool is_by_keys(ChainPart part); // its result is indexed by the rows and the keys

const Var *feature_of(const Chain *chain, const Stage *tail); // its innermost axis that is no row

// Whether a row can be the query of all the heads and tails; and the longest that can, or NULL.
bool may_be_query(const Chain *chain, const Var *row);
const Var *choose_query(const Chain *chain);

// Says whether a kernel that is not yet planned is a chain. Given its keys, it needs no tail.
bool read_chain(const Kernel *kernel, Chain *chain);
bool read_chain_along(const Kernel *kernel, const Var *key, Chain *chain);

// The `a - b` of `exp(c * (a - b))` or `exp2` of it, where `c` is a positive constant; else NULL.
const Expr *exponentiated_difference(const Expr *expr);

// Whether it takes the exponential of something less a value of its row or key, as a softmax does.
bool has_softmax(const Chain *chain);

// The terms that all the heads sum for one row and key, and the results that the tails have for it.
const Index *count_depth(const Chain *chain);
const Index *count_features(const Chain *chain);

// The condition on sizes under which one kernel is the faster way.
const Expr *suits_one_kernel(const Chain *chain);

// Whether the kernel is a chain, and not one that is left with the sizes that do not suit blocks.
bool is_taken_in_blocks(const Kernel *kernel, Chain *chain);

// sizes.c. Whether it has a contraction after its first stage, as a chain has even when its keys
// have been split into two axes; and the kernels that it would then have been.
bool was_chain(const Kernel *kernel);
Kernels cut_at_contractions(Schedule *schedule, Kernel *kernel);

#endif
