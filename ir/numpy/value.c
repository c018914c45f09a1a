// Between tensors and their elements.
#include "ir/numpy/value.h"

#include <assert.h>

#include "ir/numpy/complex.h"
#include "ir/numpy/literals.h"
#include "ir/numpy/promotion.h"
#include "ir/numpy/weak.h"

Value value_of_tensor(Tensor *tensor) {
  return (Value){.type = tensor->type, .tensor = tensor};
}

Value value_of_param(const Param *param) {
  return (param->is_complex ? value_of_interleaved : value_of_tensor)(param->tensor);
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

// A declared type is a complex tensor that has no elements.
static bool is_interleaved(Value value) {
  return value_is_complex(value) && !value.imaginary && value.tensor->type != value.type;
}

int value_rank(Value value) {
  return value.tensor ? value.tensor->rank - is_interleaved(value) : 0;
}

Shape value_shape(Value value) {
  Shape shape = value.tensor ? tensor_shape(value.tensor) : (Shape){0};
  shape.count = value_rank(value);
  return shape;
}

const char *value_text(Ir *ir, Value value) {
  Shape shape = value_shape(value);
  return arena_format(ir->arena, "%s%s", type_name(value.type), shape_text(ir, &shape));
}

bool value_is_constant(Value value) {
  return !value.tensor && value.expr->kind == EXPR_CONSTANT && !value_is_complex(value);
}

bool value_is_flag(Value value) {
  return value_is_constant(value) && !type_is_float(value.type) && value.expr->constant.bits <= 1;
}

bool value_varies(Value value) {
  return !value.tensor && (value.expr->axes.count || value.expr->has_state ||
                           (value.imaginary && value_varies(*value.imaginary)));
}

Trust value_trust(Value value) {
  if (!value.tensor && value.expr->has_loads)
    return UNTRUSTED;
  return value.imaginary ? value_trust(*value.imaginary) : TRUSTED;
}

static Value load_complex(Value value, const Index *const *subscripts, const Expr *guard) {
  Ir *ir = value.tensor->ir;
  int rank = value_rank(value);
  const Index *extended[MAX_RANK + 1] = {0};
  for (int i = 0; i < rank; i++)
    extended[i] = subscripts[i];
  Value parts[2];
  for (ComplexPart part = PART_REAL; part <= PART_IMAGINARY; part++) {
    Tensor *tensor =
        part == PART_IMAGINARY && value.imaginary ? value.imaginary->tensor : value.tensor;
    extended[rank] = index_constant(ir, part);
    parts[part] = value_load(value_of_tensor(tensor), extended, guard);
  }
  return value_of_parts(ir, parts[0], parts[1]);
}

// Applies a function that keeps types to each part.
static Value each_part(Builder *builder, Value value, Value (*function)(Builder *, Value)) {
  Value real = function(builder, value_part(builder, value, PART_REAL));
  return value_complex(builder, real,
                       function(builder, value_part(builder, value, PART_IMAGINARY)));
}

Value value_load(Value value, const Index *const *subscripts, const Expr *guard) {
  Tensor *tensor = value.tensor;
  if (!tensor)
    return value;
  if (value_is_complex(value))
    return load_complex(value, subscripts, guard);
  if (tensor->param && !tensor->stage)
    guard = expr_both(param_is_present(tensor->param), guard);
  return (Value){.type = value.type, .expr = expr_load(tensor, subscripts, guard)};
}

Value value_stretched_at(Value value, const Shape *shape, Axes axes) {
  assert(shape->count <= axes.count);
  const Index *subscripts[MAX_RANK] = {0};
  FOR_EACH (extent, *shape) {
    const Var *axis = axes.items[axes.count - shape->count + extent_at];
    bool stretches = index_is(extent, 1) && axis->end != extent;
    subscripts[extent_at] = stretches ? index_constant(extent->ir, 0) : axis->index;
  }
  return value_load(value, subscripts, NULL);
}

Value value_at(Value value, Axes axes) {
  Shape shape = value_shape(value);
  return value_stretched_at(value, &shape, axes);
}

Value value_element(Value value) {
  return value_at(value, (Axes){0});
}

Value value_map(Builder *builder, const char *name, Axes axes, Value element, Trust trust) {
  if (value_is_complex(element)) {
    Value real = value_map(builder, name, axes, value_part(builder, element, PART_REAL), trust);
    Value imaginary = value_part(builder, element, PART_IMAGINARY);
    return value_of_parts(builder->ir, real, value_map(builder, name, axes, imaginary, trust));
  }
  if (element.is_literal && type_is_float(element.type) && builder->function->weak)
    element = value_of_expr(literal_as_weak(element));
  element = value_typed(builder, element);
  Stage *stage = stage_create(builder->ir, STAGE_MAP, axes, (Axes){0});
  Tensor *tensor = stage_add_field(stage, name, element.expr, NULL, NULL);
  builder_append(builder, stage, trust);
  return (Value){.type = element.type, .tensor = tensor};
}

Value value_fix_type(Builder *builder, Value value) {
  if (value_is_complex(value))
    return value.imaginary ? each_part(builder, value, value_fix_type) : value;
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
  if (value_is_complex(value))
    return each_part(builder, value, value_as_tensor);
  if (value.tensor)
    return value;
  if (value_varies(value))
    builder_fail(builder, "a value that depends on an index cannot meet a whole tensor; give each "
                          "tensor its subscripts, as in 'x[i, j] * w[j]'");
  return value_map(builder, "scalar", (Axes){0}, value, value_trust(value));
}

Value value_settle(Builder *builder, Value value) {
  bool is_plain = value.tensor || (value_trust(value) == TRUSTED && !value_varies(value));
  return is_plain ? value : value_as_tensor(builder, value);
}

Value value_shallow(Builder *builder, Value value) {
  enum { LARGEST_EXPR = 128 };
  bool is_large = !value.tensor && !value_varies(value) &&
                  (expr_nodes(value.expr).count > LARGEST_EXPR ||
                   (value.imaginary && expr_nodes(value.imaginary->expr).count > LARGEST_EXPR));
  return is_large ? value_as_tensor(builder, value) : value;
}
