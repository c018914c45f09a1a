// Which keys of a masked softmax can have any weight.
#ifndef KILN_PASSES_SCHEDULE_CHAINS_SPANS_H
#define KILN_PASSES_SCHEDULE_CHAINS_SPANS_H

#include "ir/numerics.h"
#include "ir/tensor/expr.h"

typedef struct Span {
  const Index *begin, *end;
} Span;

// A part of `key`'s range outside which `term` is -inf, for all of `query` that lie in `queries`.
Span unmasked_span(const Expr *term, const Var *key, const Var *query, Span queries, MathMode math);

#endif
