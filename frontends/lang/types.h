// The types in signatures and declarations.
#ifndef KILN_FRONTENDS_LANG_TYPES_H
#define KILN_FRONTENDS_LANG_TYPES_H

#include "frontends/lang/scope.h"

DType evaluate_type(Scope *scope, const Node *node);

// `f32[M, N]`, as a tensor that no stage computes. Its sizes are not yet checked.
Tensor *evaluate_tensor_type(Scope *scope, const Node *node, const char *name);

// The same, with each size checked not to be negative.
Tensor *evaluate_declared_type(Scope *scope, const Node *node, const char *name);

#endif
