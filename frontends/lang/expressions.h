// The meaning of expressions.
#ifndef KILN_FRONTENDS_LANG_EXPRESSIONS_H
#define KILN_FRONTENDS_LANG_EXPRESSIONS_H

#include "frontends/lang/scope.h"

// Each leaves the context's position at the node.
Object evaluate(Scope *scope, const Node *node);
Value evaluate_value(Scope *scope, const Node *node);

// For a look at its type alone: a name may then be of an optional input or an unassigned output.
Object inspect(Scope *scope, const Node *node);

// Whether the node is `np`, before a dot.
bool is_numpy(const Scope *scope, const Node *node);

// Whether the name means something even if the op does not bind it, as `f32`, `inf` and `np` do.
// The complex types do not count, since their names may also be those of dimensions and indices.
bool is_predefined(const Scope *scope, const Node *name);
bool names_complex_type(const Node *node);

_Noreturn void refuse_unknown_name(const Scope *scope, const Token *name);

// Applies a binary operator, or that of an assignment such as `+=`.
Value apply_operator(Scope *scope, const Token *token, Value a, Value b);

// A param's default, in which a word that means nothing else is a string.
Object evaluate_setting(Scope *scope, const Node *node);

#endif
