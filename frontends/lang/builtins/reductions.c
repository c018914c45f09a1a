// Built-in reductions, of tensors and of generators.
#include <string.h>

#include "frontends/lang/builtins.h"
#include "frontends/lang/choices.h"
#include "frontends/lang/expressions.h"
#include "ir/functions/compaction.h"
#include "ir/functions/elementwise.h"
#include "ir/functions/literals.h"
#include "ir/functions/movement.h"
#include "ir/functions/promotion.h"
#include "ir/functions/reductions.h"
#include "ir/functions/sizes.h"
#include "ir/tensor/conditions.h"

// The argument of that name, or NULL if the function has none or it is not given.
static const Object *option(const Call *call, const char *name) {
  for (int i = 0; i < MAX_PARAMETERS && call->builtin->parameters[i]; i++)
    if (strcmp(call->builtin->parameters[i], name) == 0 && is_given(call, i))
      return &call->arguments[i];
  return NULL;
}

static Reduction read_reduction(const Call *call) {
  const Object *type = option(call, "dtype");
  const Object *ddof = option(call, "ddof");
  Reduction reduction = {.kind = call->builtin->variant, .has_type = type != NULL};
  if (type)
    reduction.type = object_type(call->scope, type);
  if (ddof)
    reduction.ddof = object_size(call->scope, ddof, "ddof");
  return reduction;
}

static bool read_keepdims(const Call *call) {
  const Object *flag = option(call, "keepdims");
  if (flag && (flag->kind != OBJECT_VALUE || !value_is_constant(flag->value)))
    fail_at(call->scope, flag->position, "keepdims must be True or False");
  return flag && flag->value.expr->constant.bits;
}

static const Index *evaluate_range_bound(Scope *scope, const Node *node) {
  Value bound = evaluate_value(scope, node);
  if (!type_is_integer(bound.type) || value_rank(bound))
    builder_fail(&scope->builder, "a range's bound must be an integer, but this is %s",
                 value_text(scope->ir, bound));
  const Expr *number = value_convert(&scope->builder, value_element(bound), TYPE_I64);
  if (number->has_state)
    builder_fail(&scope->builder, "a range cannot depend on the element being written");
  return expr_to_subscript(number);
}

// Binds the name of a `for`, and returns the axis that it runs along.
static const Var *bind_for(Scope *scope, const Node *clause) {
  const Node *range = node_part(clause, 0);
  int count = range->parts.count - 1;
  if (range->kind != NODE_CALL || strcmp(range->token.text, "range") != 0 || count < 1 ||
      count > 3 || LAST(range->parts)->kind == NODE_KEYWORD)
    fail_at(scope, range->token.position,
            "'for' runs over range(stop), range(start, stop) or range(start, stop, step)");
  const Index *start =
      count > 1 ? evaluate_range_bound(scope, node_part(range, 1)) : index_constant(scope->ir, 0);
  const Index *stop = evaluate_range_bound(scope, node_part(range, count > 1 ? 2 : 1));
  const Index *step = index_constant(scope->ir, 1);
  if (count == 3)
    step = value_as_size(&scope->builder, evaluate_value(scope, node_part(range, 3)), "a step");
  // The length of a range that runs against its step could wrap, and so become positive.
  if (!start->has_values && !stop->has_values && !index_is(start, 0) &&
      !index_fits(index_sub(stop, start)))
    stop = step->range.high < 0 ? index_min(start, stop) : index_max(start, stop);
  const char *name = clause->token.text;
  bool is_dense = index_is(step, 1);
  const Var *axis = is_dense ? axis_between(name, start, stop)
                             : axis_create(name, range_length(&scope->builder, start, stop, step));
  const Index *index = is_dense ? axis->index : index_add(start, index_mul(axis->index, step));
  scope_define(scope, name, object_of_value(scope, value_of_index(index)));
  return axis;
}

static Value reduce_generator(const Call *call) {
  Scope *scope = call->scope;
  Position position = scope->ir->position;
  if (option(call, "axis") || option(call, "keepdims"))
    builder_fail(call->builder, "a reduction with 'for' takes no axis or keepdims");
  Path outer = call->builder->path;
  int change_count = scope->changes.count;
  scope->index_depth++;
  Terms terms = {.trust = UNTRUSTED};
  for (int i = 1; i < call->generator->parts.count; i++) {
    const Node *clause = node_part(call->generator, i);
    if (clause->kind == NODE_FOR) {
      PUSH(scope->ir->arena, terms.reduced, bind_for(scope, clause));
    } else {
      const Expr *condition = evaluate_condition(scope, clause);
      terms.filter = expr_both(terms.filter, condition);
      builder_assume(call->builder, condition);
    }
  }
  Value element = evaluate_value(scope, node_part(call->generator, 0));
  if (value_rank(element))
    builder_fail(call->builder, "each term is one number, but this is %s; give it subscripts",
                 value_text(scope->ir, element));
  terms.element = value_element(element);
  if (terms.element.expr->has_state || (terms.filter && terms.filter->has_state))
    builder_fail(call->builder, "a reduction cannot depend on the element being written");
  scope->index_depth--;
  scope_undo(scope, change_count);
  call->builder->path = outer;
  scope->ir->position = position;
  return reduce_terms(call->builder, read_reduction(call), terms);
}

// Python's sum, from left to right.
static Value add_items(const Call *call, Objects items) {
  Value sum = literal_integer(call->builder, 0);
  FOR_EACH (item, items) {
    Value term = object_value(call->scope, &item);
    if (term.type == TYPE_BOOL)
      term = value_cast(call->builder, term, TYPE_I64);
    sum = item_at ? value_shallow(call->builder, value_binary(call->builder, OP_ADD, sum, term))
                  : term;
  }
  return sum;
}

// Without an axis, NumPy would reduce all the elements of all the items, where most people mean to
// combine the items.
static Value stack_items(const Call *call) {
  Values parts = object_values(call->scope, &call->arguments[0]);
  FOR_EACH (part, parts)
    if (value_rank(part) && !option(call, "axis"))
      builder_fail(call->builder, "%s of a list needs an axis; axis=0 combines its tensors",
                   call->builtin->name);
  return value_stack(call->builder, parts, 0);
}

static Object call_reduction(const Call *call) {
  if (call->generator)
    return call_result(call, reduce_generator(call));
  const Object *first = &call->arguments[0];
  bool is_list = first->kind == OBJECT_TUPLE;
  if (is_list && call->builtin->variant == REDUCE_SUM && !option(call, "axis") &&
      !option(call, "dtype") && !option(call, "keepdims"))
    return call_result(call, add_items(call, first->tuple));
  Value value = is_list && first->tuple.count ? stack_items(call) : value_argument(call, 0);
  if (value_varies(value))
    builder_fail(call->builder,
                 "this reduces a single element; name what it runs over, as in "
                 "%s(x[i, k] for k in range(N))",
                 call->builtin->name);
  Reduction reduction = read_reduction(call);
  AxisSet axes = axes_argument(call, 1, value_rank(value));
  return call_result(call,
                     value_reduce(call->builder, reduction, value, axes, read_keepdims(call)));
}

static Value extreme_of(const Call *call, const Object *items, int count) {
  if (count == 1)
    return object_value(call->scope, items);
  Value first = extreme_of(call, items, count / 2);
  Value second = extreme_of(call, items + count / 2, count - count / 2);
  Operation operation = call->builtin->variant == REDUCE_MAX ? OP_MAXIMUM : OP_MINIMUM;
  return value_binary(call->builder, operation, first, second);
}

// On single numbers, max and min are Python's.
static Object call_extreme(const Call *call) {
  const Object *first = &call->arguments[0];
  Objects items = first->kind == OBJECT_TUPLE ? first->tuple : (Objects){0};
  const Object *axis = &call->arguments[1];
  bool is_elementwise =
      axis->kind == OBJECT_VALUE && (value_rank(axis->value) || !type_is_integer(axis->value.type));
  FOR_EACH (item, items)
    is_elementwise |= value_rank(object_value(call->scope, &item)) > 0 && !is_given(call, 1);
  if (is_elementwise)
    builder_fail(call->builder,
                 "%s reduces one tensor along an axis; to compare two, use %simum(a, b)",
                 call->builtin->name, call->builtin->name);
  if (!items.count || is_given(call, 1) || is_given(call, 2))
    return call_reduction(call);
  return call_result(call, extreme_of(call, items.items, items.count));
}

static Object call_scan(const Call *call) {
  int axis = 0;
  Value value = along_argument(call, 1, &axis);
  return call_result(call, value_scan(call->builder, read_reduction(call), value, axis));
}

static Object call_nonzero(const Call *call) {
  return object_of_values(call->scope, value_nonzero(call->builder, value_argument(call, 0)));
}

static Object call_flat_nonzero(const Call *call) {
  return call_result(call, value_flat_nonzero(call->builder, value_argument(call, 0)));
}

static Object call_argwhere(const Call *call) {
  Values positions = value_nonzero(call->builder, value_argument(call, 0));
  return call_result(call, value_stack(call->builder, positions, 1));
}

#define PLAIN {"a", "axis", "keepdims"}
#define TYPED {"a", "axis", "dtype", "keepdims"}
#define SPREAD {"a", "axis", "dtype", "ddof", "keepdims"}

const Builtin reduction_builtins[] = {
    {"sum", call_reduction, 1, TYPED, REDUCE_SUM, TAKES_GENERATOR},
    {"prod", call_reduction, 1, TYPED, REDUCE_PROD, TAKES_GENERATOR},
    {"mean", call_reduction, 1, TYPED, REDUCE_MEAN, TAKES_GENERATOR},
    {"var", call_reduction, 1, SPREAD, REDUCE_VAR, TAKES_GENERATOR},
    {"std", call_reduction, 1, SPREAD, REDUCE_STD, TAKES_GENERATOR},
    {"max", call_extreme, 1, PLAIN, REDUCE_MAX, TAKES_GENERATOR | TAKES_NUMBERS_IN_A_ROW},
    {"min", call_extreme, 1, PLAIN, REDUCE_MIN, TAKES_GENERATOR | TAKES_NUMBERS_IN_A_ROW},
    {"argmax", call_reduction, 1, PLAIN, REDUCE_ARGMAX, TAKES_GENERATOR},
    {"argmin", call_reduction, 1, PLAIN, REDUCE_ARGMIN, TAKES_GENERATOR},
    {"any", call_reduction, 1, PLAIN, REDUCE_ANY, TAKES_GENERATOR},
    {"all", call_reduction, 1, PLAIN, REDUCE_ALL, TAKES_GENERATOR},
    {"cumsum", call_scan, 1, {"a", "axis", "dtype"}, REDUCE_SUM, 0},
    {"cumprod", call_scan, 1, {"a", "axis", "dtype"}, REDUCE_PROD, 0},

    {"nonzero", call_nonzero, 1, {"a"}, 0, 0},
    {"flatnonzero", call_flat_nonzero, 1, {"a"}, 0, 0},
    {"argwhere", call_argwhere, 1, {"a"}, 0, 0},
    {0},
};
