// Expressions with `for`. One over a list is written out at compile time, and gives a list. One
// over a range, inside a reduction, gives that its axes.
#ifndef KILN_FRONTENDS_LANG_GENERATORS_H
#define KILN_FRONTENDS_LANG_GENERATORS_H

#include "frontends/lang/indices.h"
#include "ir/numpy/reductions.h"

// Whether a generator runs over a list, or picks from one with its index.
bool walks_a_list(const Scope *scope, const Node *generator);

Object evaluate_comprehension(Scope *scope, const Node *generator);
Terms evaluate_terms(Scope *scope, const Node *generator); // keeps the context's position

// Binds those of the names that run over lists to their first items, for a look at a shape.
void bind_first_items(Scope *scope, const BoundName *locals);

bool is_range(const Node *node); // a call of it

// The arguments of a call of `range`. The bounds may read tensors.
typedef struct Progression {
  const Index *start, *stop, *step;
} Progression;

// For a statement, whose step may read tensors too.
Progression evaluate_loop_range(Scope *scope, const Node *call);
const Index *evaluate_range_bound(Scope *scope, const Node *node);

// Fails once a file has written out too many rounds.
void count_iterations(Scope *scope, const Node *node, int64_t count);

#endif
