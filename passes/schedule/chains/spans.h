// Which keys a mask on positions hides from a block of queries, and which it leaves to all of them.
#ifndef KILN_PASSES_SCHEDULE_CHAINS_SPANS_H
#define KILN_PASSES_SCHEDULE_CHAINS_SPANS_H

#include "ir/numerics.h"
#include "ir/tensor/expr.h"

typedef struct Span {
  const Index *begin, *end;
} Span;

// All the points of `key`, for those of `query` that lie in `queries`.
typedef struct Band {
  const Var *key, *query;
  Span queries;
} Band;

Span span_hull(Span a, Span b);
bool span_is_whole(Span span, const Var *axis);

// A part of the keys outside which `term` is -inf, or `condition` does not have this value.
Span unmasked_span(Band band, const Expr *term, MathMode math);
Span span_where(Band band, const Expr *condition, bool value);

// `expr` without its masks on positions. Adds to `*holds` the condition under which they hide none
// of these keys.
const Expr *without_masks(Band band, Span keys, const Expr *expr, const Expr **holds);

#endif
