// Reasoning about the conditions on a function's symbols.
#ifndef KILN_PASSES_GUARDS_LOGIC_H
#define KILN_PASSES_GUARDS_LOGIC_H

#include "ir/tensor/rewrite.h"

// The distinct operands of a tree of `and`, or of `or`.
Exprs parts_of(const Expr *condition, Prim prim);

// The conjunction of the parts that are not NULL; NULL if there are none.
const Expr *all_of(Exprs parts);

// A rewriter that replaces each symbol whose value, or a factor of it, the facts fix. The facts are
// extended to the new forms.
Rewriter substitute_known(const Function *function, const Facts **facts);

// Whether the conditions are proved never to hold all at once, given the context's facts.
bool are_contradictory(const Function *function, Exprs conditions);

// `condition` without the parts that the context's facts, the premises and its other parts settle.
const Expr *prune_condition(const Function *function, Exprs premises, const Expr *condition);

#endif
