// Between tensors and their elements.
#include "ir/functions/value.h"

#include <assert.h>

#include "ir/functions/literals.h"
#include "ir/functions/promotion.h"
#include "ir/functions/weak.h"

Value value_of_tensor(Tensor *tensor) {
  return (Value){.type = tensor->type, .tensor = tensor};
}

Value value_of_expr(const Expr *expr) {
  return (Value){.type = expr->type, .expr = expr};
}

Value value_of_index(const Index *index) {
  return value_of_expr(expr_index(index));
}

DType value_stored_type(Value value) {
  return value.tensor ? value.tensor->type : value.expr->type;
}

int value_rank(Value value) {
  return value.tensor ? value.tensor->rank : 0;
}

Shape value_shape(Value value) {
  return value.tensor ? tensor_shape(value.tensor) : (Shape){0};
}

const char *value_text(Ir *ir, Value value) {
  Shape shape = value_shape(value);
  return arena_format(ir->arena, "%s%s", type_name(value.type), shape_text(ir, &shape));
}

bool value_is_constant(Value value) {
  return !value.tensor && value.expr->kind == EXPR_CONSTANT;
}

bool value_is_flag(Value value) {
  return value_is_constant(value) && !type_is_float(value.type) && value.expr->constant.bits <= 1;
}

bool value_varies(Value value) {
  return !value.tensor && (value.expr->axes.count || value.expr->has_state);
}

Trust value_trust(Value value) {
  return !value.tensor && value.expr->has_loads ? UNTRUSTED : TRUSTED;
}

Value value_load(Value value, const Index *const *subscripts, const Expr *guard) {
  Tensor *tensor = value.tensor;
  if (!tensor)
    return value;
  if (tensor->param && !tensor->stage)
    guard = expr_both(param_is_present(tensor->param), guard);
  return (Value){.type = value.type, .expr = expr_load(tensor, subscripts, guard)};
}

Value value_at(Value value, Axes axes) {
  Shape shape = value_shape(value);
  assert(shape.count <= axes.count);
  const Index *subscripts[MAX_RANK];
  FOR_EACH (extent, shape) {
    const Var *axis = axes.items[axes.count - shape.count + extent_at];
    bool stretches = index_is(extent, 1) && axis->end != extent;
    subscripts[extent_at] = stretches ? index_constant(extent->ir, 0) : axis->index;
  }
  return value_load(value, subscripts, NULL);
}

Value value_element(Value value) {
  return value_at(value, (Axes){0});
}

Value value_map(Builder *builder, const char *name, Axes axes, Value element, Trust trust) {
  if (element.is_literal && type_is_float(element.type) && builder->function->weak)
    element = value_of_expr(literal_as_weak(element));
  element = value_typed(builder, element);
  Stage *stage = stage_create(builder->ir, STAGE_MAP, axes, (Axes){0});
  Tensor *tensor = stage_add_field(stage, name, element.expr, NULL, NULL);
  builder_append(builder, stage, trust);
  return (Value){.type = element.type, .tensor = tensor};
}

Value value_fix_type(Builder *builder, Value value) {
  Axes axes = value.tensor ? tensor_axes(value.tensor) : (Axes){0};
  Value element = value_at(value, axes);
  const Expr *fixed = value.is_literal ? element.expr : weak_fix(builder->function, element.expr);
  if (fixed == element.expr)
    return value;
  element.expr = fixed;
  return value.tensor ? value_map(builder, value.tensor->name, axes, element, TRUSTED) : element;
}

Value value_rounded(Value value, DType type) {
  return value.rounded && value.rounded->type == type ? value_of_tensor(value.rounded) : value;
}

Value value_as_tensor(Builder *builder, Value value) {
  if (value.tensor)
    return value;
  if (value_varies(value))
    builder_fail(builder, "a value that depends on an index cannot meet a whole tensor; give each "
                          "tensor its subscripts, as in 'x[i, j] * w[j]'");
  return value_map(builder, "scalar", (Axes){0}, value, value_trust(value));
}

Value value_settle(Builder *builder, Value value) {
  bool is_plain = value.tensor || !(value.expr->has_loads || value_varies(value));
  return is_plain ? value : value_as_tensor(builder, value);
}

Value value_shallow(Builder *builder, Value value) {
  enum { LARGEST_EXPR = 128 };
  bool is_large =
      !value.tensor && !value_varies(value) && expr_nodes(value.expr).count > LARGEST_EXPR;
  return is_large ? value_as_tensor(builder, value) : value;
}
