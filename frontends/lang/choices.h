// Comparisons, `and`, `or` and `a if c else b`. What a constant condition rules out is not
// elaborated, and what a run-time one may rule out is elaborated on a narrower path.
#ifndef KILN_FRONTENDS_LANG_CHOICES_H
#define KILN_FRONTENDS_LANG_CHOICES_H

#include "frontends/lang/scope.h"

// The truth of a single number.
const Expr *evaluate_condition(Scope *scope, const Node *node);

Value evaluate_comparison(Scope *scope, const Node *node);
Object evaluate_logical(Scope *scope, const Node *node);
Object evaluate_conditional(Scope *scope, const Node *node);

const Expr *negation(Scope *scope, const Expr *condition);

// One of two objects, by a run-time condition.
Object choose(Scope *scope, const Expr *condition, const Object *a, const Object *b);

// NULL unless the object is an optional input.
const Expr *presence_of(const Object *object);

#endif
