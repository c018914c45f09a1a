// A type is evaluated as an expression is, so it may use generics, dimensions and attrs.
#include "frontends/lang/types.h"

#include "frontends/lang/declarations.h"
#include "frontends/lang/expressions.h"
#include "frontends/lang/extents.h"

DType evaluate_type(Scope *scope, const Node *node) {
  const char *name = node->token.text;
  if (node->kind == NODE_NAME && !scope_find(scope, name) && !any_type_from_name(name, &(DType){0}))
    refuse_unknown_type(scope->ir->diagnostics, &node->token, "list it under 'generic', or use");
  Object object = evaluate(scope, node);
  return object_type(scope, &object);
}

Tensor *evaluate_tensor_type(Scope *scope, const Node *node, const char *name) {
  DType type = evaluate_type(scope, element_type(node));
  if (node->kind != NODE_SUBSCRIPT)
    fail_at(scope, node->token.position,
            "a tensor's type needs its axes, as in %s[M, N], or %s[] for one number",
            node->token.text, node->token.text);
  Shape shape = {0};
  for (int i = 1; i < node->parts.count; i++) {
    const Node *axis = node_part(node, i);
    const Binding *leading =
        node_is_literal(axis, TOKEN_ELLIPSIS) ? scope_find(scope, "...") : NULL;
    if (leading) {
      FOR_EACH (size, leading->object.tuple)
        shape_append(&scope->builder, &shape, object_size(scope, &size, "an axis"));
      continue;
    }
    if (axis->kind == NODE_COMPARISON)
      fail_at(scope, axis->token.position,
              "only an axis of an output can be declared to depend on the data, as in f32[K "
              "<= N]");
    Object size = evaluate(scope, axis);
    shape_append(&scope->builder, &shape, object_extent(scope, &size, "an axis"));
  }
  return tensor_create(scope->ir, name, type, shape.items, shape.count);
}

Tensor *evaluate_declared_type(Scope *scope, const Node *node, const char *name) {
  Tensor *declared = evaluate_tensor_type(scope, node, name);
  scope_locate(scope, node);
  for (int i = 0; i < declared->rank; i++)
    declared->shape[i] = builder_extent(&scope->builder, declared->shape[i]);
  return declared;
}
