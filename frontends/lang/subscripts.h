// What stands between square brackets.
#ifndef KILN_FRONTENDS_LANG_SUBSCRIPTS_H
#define KILN_FRONTENDS_LANG_SUBSCRIPTS_H

#include "frontends/lang/scope.h"
#include "ir/numpy/indexing.h"

Object evaluate_subscript(Scope *scope, const Node *node);

// One for each subscript of the node.
const Selector *evaluate_selectors(Scope *scope, const Node *node);

// Fails unless the node has one subscript for each axis, as index notation needs.
void check_subscript_count(const Scope *scope, const Node *node, const Shape *shape);

// The subscripts of one element.
void evaluate_position(Scope *scope, const Node *node, const Shape *shape,
                       const Index **subscripts);

#endif
