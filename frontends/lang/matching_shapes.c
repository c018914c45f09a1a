// A dimension is read off an axis where it stands alone, or else solved for in an axis that is
// linear in it, such as `2 * H + 1`. A tensor that is declared without axes takes any shape.
#include <string.h>

#include "frontends/lang/choices.h"
#include "frontends/lang/expressions.h"
#include "frontends/lang/extents.h"
#include "frontends/lang/indices.h"
#include "frontends/lang/matching.h"
#include "frontends/lang/types.h"
#include "ir/numpy/complex.h"
#include "ir/tensor/conditions.h"
#include "ir/tensor/print.h"
#include "ir/tensor/rewrite.h"

// A declared axis, and the size that it has in an argument.
typedef struct ShapeEquation {
  const Node *axis;
  const Index *size;
} ShapeEquation;

typedef LIST(ShapeEquation) Equations;

static void define_size(Scope *scope, const char *name, const Index *size) {
  scope_define(scope, name, object_of_value(scope, value_of_index(size)));
}

static void define_leading_axes(Scope *scope, const Shape *shape, int first, int count) {
  Shape leading = {.count = count};
  for (int i = 0; i < count; i++)
    leading.items[i] = shape->items[first + i];
  if (!scope_find(scope, "..."))
    scope_define(scope, "...", object_of_shape(scope, &leading));
}

static void add_equations(Match *match, Declaration tensor, const Object *argument,
                          Equations *equations) {
  Scope *scope = &match->scope;
  Shape shape = value_shape(argument->value);
  bool has_leading = false;
  FOR_EACH (axis, tensor.type->parts)
    has_leading |= node_is_literal(axis, TOKEN_ELLIPSIS);
  int named = tensor.type->parts.count - 1 - has_leading;
  if (has_leading ? shape.count < named : shape.count != named)
    refuse_match(match, argument->position, tensor.position,
                 "'%s' takes %s%d ax%cs for '%s', but this is %s", match->op->name,
                 has_leading ? "at least " : "", named, named == 1 ? 'i' : 'e', tensor.name,
                 object_text(scope, argument));
  for (int i = 1, taken = 0; i < tensor.type->parts.count && taken <= shape.count; i++) {
    const Node *axis = node_part(tensor.type, i);
    if (node_is_literal(axis, TOKEN_ELLIPSIS)) {
      define_leading_axes(scope, &shape, taken, shape.count - named);
      taken += shape.count - named;
    } else if (taken < shape.count) {
      PUSH(scope->ir->arena, *equations, (ShapeEquation){axis, shape.items[taken++]});
    }
  }
}

// The one name in an axis that is not yet bound, or NULL.
static const char *only_unknown(const Scope *scope, const Node *axis) {
  FreeNames names = {0};
  find_free_names(scope, axis, &names);
  FOR_EACH (name, names.unbound)
    if (!nodes_match(name, names.unbound.items[0]))
      return NULL;
  return names.unbound.count ? names.unbound.items[0]->token.text : NULL;
}

// The axis in terms of a symbol that no check may come to mention.
static const Index *axis_over(Scope *scope, const Node *axis, const Var *unknown) {
  Function *function = scope->builder.function;
  Checkpoint checkpoint = builder_checkpoint(&scope->builder);
  int stages = function->stages.count;
  int changes = scope->changes.count;
  define_size(scope, unknown->name, unknown->index);
  Object size = evaluate(scope, axis);
  const Index *index = object_size(scope, &size, "an axis");
  scope_undo(scope, changes);
  builder_forget_checks(&scope->builder, checkpoint);
  function->stages.count = stages;
  return index;
}

// A quotient that has to be rounded fails the check of the whole axis, which comes later.
static bool solve(Scope *scope, ShapeEquation equation) {
  Ir *ir = scope->ir;
  const char *name = only_unknown(scope, equation.axis);
  if (!name)
    return false;
  const Index *one = index_constant(ir, 1);
  const Var *unknown = symbol_create(ir, name, (Interval){0, MAX_DIMENSION});
  const Index *axis = axis_over(scope, equation.axis, unknown);
  const Index *offset = index_substitute(axis, unknown, index_constant(ir, 0));
  const Index *factor = index_sub(index_substitute(axis, unknown, one), offset);
  if (factor->range.high <= 0 || axis != index_add(offset, index_mul(factor, unknown->index)))
    return false;
  const Index *multiple = index_sub(equation.size, offset);
  const Index *size = index_exact_div(multiple, factor);
  if (!size)
    size = index_div(multiple, index_max(factor, one));
  define_size(scope, name, builder_extent(&scope->builder, size));
  return true;
}

static void solve_all(Scope *scope, Equations equations) {
  FOR_EACH (equation, equations)
    if (equation.axis->kind == NODE_NAME && only_unknown(scope, equation.axis))
      define_size(scope, equation.axis->token.text, equation.size);
  for (bool has_solved = true; has_solved;) {
    has_solved = false;
    FOR_EACH (equation, equations)
      has_solved |= solve(scope, equation);
  }
}

static Nodes unknowns_of(const Scope *scope, Declaration tensor) {
  FreeNames names = {0};
  if (tensor.type && tensor.type->kind == NODE_SUBSCRIPT)
    find_free_names(scope, tensor.type, &names);
  return names.unbound;
}

static void take_given_dimensions(Match *match, Declarations tensors) {
  Scope *scope = &match->scope;
  FOR_EACH (tensor, tensors) {
    Nodes unknowns = unknowns_of(scope, tensor);
    FOR_EACH (name, unknowns) {
      const Object *given = map_get_named(&match->given, name->token.text);
      scope->ir->position = match->position;
      if (given)
        define_size(scope, name->token.text,
                    builder_extent(&scope->builder, object_size(scope, given, "a dimension")));
    }
  }
}

// An output's capacity that is not passed is the caller's.
static void refuse_unknowns(Match *match, Declaration tensor) {
  Scope *scope = &match->scope;
  Nodes unknowns = unknowns_of(scope, tensor);
  FOR_EACH (name, unknowns)
    if (tensor.lengths.count && strcmp(name->token.text, CAPACITY_NAME) == 0)
      define_size(scope, CAPACITY_NAME, function_capacity(scope->builder.function));
    else
      refuse_match(
          match, match->position, name->token.position,
          "'%s' of '%s' does not follow from the arguments' shapes; pass it, as in '%s=...'",
          name->token.text, match->op->name, name->token.text);
}

void match_dimensions(Match *match) {
  Scope *scope = &match->scope;
  take_given_dimensions(match, match->tensors);
  take_given_dimensions(match, match->op->outputs);
  Equations equations = {0};
  FOR_EACH (tensor, match->tensors) {
    Objects items = match_items(match, tensor);
    for (int i = 0; i < items.count && tensor.type->kind == NODE_SUBSCRIPT; i++)
      add_equations(match, tensor, &items.items[i], &equations);
  }
  solve_all(scope, equations);
  FOR_EACH (tensor, match->tensors)
    if (match_items(match, tensor).count)
      refuse_unknowns(match, tensor);
  FOR_EACH (output, match->op->outputs)
    refuse_unknowns(match, output);
  FOR_EACH (absent, match->tensors) {
    Nodes unknowns = unknowns_of(scope, absent);
    FOR_EACH (name, unknowns)
      define_size(scope, name->token.text, index_constant(scope->ir, 0));
  }
}

// Whether the declared axis at this position is a formula. Only those are checked at run time,
// since two dimensions that differ in name are far more likely a mistake.
static bool is_formula(const Node *type, int rank, int at) {
  int spare = rank - (type->parts.count - 1);
  for (int i = 1; i < type->parts.count; i++) {
    const Node *axis = node_part(type, i);
    at -= node_is_literal(axis, TOKEN_ELLIPSIS) ? spare + 1 : 1;
    if (at < 0)
      return axis->parts.count > 0;
  }
  return false;
}

// The argument with the very sizes that the callee's body will work with.
static Object fit(Match *match, Declaration tensor, Object argument) {
  Scope *scope = &match->scope;
  Shape wanted = tensor_shape(evaluate_tensor_type(scope, tensor.type, tensor.name));
  Shape shape = value_shape(argument.value);
  const Expr *guard = NULL;
  bool is_checked = false;
  scope->ir->position = argument.position;
  for (int i = 0; i < shape.count || i < wanted.count; i++) {
    if (shape.count == wanted.count &&
        sizes_match(&scope->builder, shape.items[i], wanted.items[i]))
      continue;
    const Expr *is_equal =
        shape.count == wanted.count ? condition_equal(shape.items[i], wanted.items[i]) : NULL;
    if (!is_equal || !is_formula(tensor.type, shape.count, i) || decide(NULL, is_equal) == NEVER)
      refuse_match(match, argument.position, tensor.position,
                   "'%s' takes the shape %s for '%s' here, not %s; change it, or relate the sizes "
                   "under 'require'",
                   match->op->name, shape_text(scope->ir, &wanted), tensor.name,
                   shape_text(scope->ir, &shape));
    guard = expr_both(guard, builder_require(&scope->builder, is_equal, "%s == %s for %s",
                                             index_text(shape.items[i]),
                                             index_text(wanted.items[i]), match->op->name));
    wanted.items[i] = builder_extent(&scope->builder, wanted.items[i]);
    is_checked = true;
  }
  if (!is_checked || (tensor.is_optional && presence_of(&argument)))
    return argument;
  Axes axes = shape_axes(scope->ir, &wanted);
  Value element = value_at(argument.value, axes);
  element.expr = expr_guard(element.expr, guard);
  if (element.imaginary)
    element = value_of_parts(scope->ir, element,
                             value_of_expr(expr_guard(element.imaginary->expr, guard)));
  argument.value = value_map(&scope->builder, tensor.name, axes, element, TRUSTED);
  return argument;
}

static Object fit_list(Match *match, Declaration list, Object argument) {
  Objects fitted = {0};
  FOR_EACH (item, argument.tuple)
    PUSH(match->scope.ir->arena, fitted, fit(match, list, item));
  return object_of_tuple(&match->scope, fitted);
}

void match_shapes(Match *match) {
  FOR_EACH (tensor, match->tensors) {
    Binding binding = *scope_find(&match->scope, tensor.name);
    if (binding.object.kind == OBJECT_NONE || tensor.type->kind != NODE_SUBSCRIPT)
      continue;
    binding.object = (tensor.count ? fit_list : fit)(match, tensor, binding.object);
    scope_bind(&match->scope, tensor.name, binding);
  }
}
