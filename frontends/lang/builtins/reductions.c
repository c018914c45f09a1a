// Built-in reductions, of tensors and of generators.

#include "frontends/lang/builtins.h"
#include "frontends/lang/generators.h"
#include "ir/numpy/compaction.h"
#include "ir/numpy/elementwise.h"
#include "ir/numpy/literals.h"
#include "ir/numpy/movement.h"

static const Value *read_initial(const BuiltinCall *call) {
  const Object *initial = named_argument(call, "initial");
  if (initial && (initial->kind != OBJECT_VALUE || !value_is_constant(initial->value) ||
                  (type_is_float(initial->value.type) && !initial->value.is_literal)))
    fail_at(call->scope, initial->position,
            "initial must be a literal; bound the result by anything else with %simum(a, b)",
            call->builtin->name);
  return initial ? &initial->value : NULL;
}

static Reduction read_reduction(const BuiltinCall *call) {
  const Object *type = named_argument(call, "dtype");
  const Object *ddof = named_argument(call, "ddof");
  Reduction reduction = {
      .kind = call->builtin->variant, .has_type = type != NULL, .initial = read_initial(call)};
  if (type)
    reduction.type = object_type(call->scope, type);
  if (type && reduction_averages(reduction.kind) && !type_is_float(type_part(reduction.type)))
    fail_at(call->scope, type->position, "%s works in floats; cast its result instead",
            call->builtin->name);
  if (ddof)
    reduction.ddof = object_size(call->scope, ddof, "ddof");
  return reduction;
}

static Object typed_result(const BuiltinCall *call, Value result) {
  return call_result(call, named_argument(call, "dtype") ? value_fix_type(call->builder, result)
                                                         : result);
}

static Value reduce_generator(const BuiltinCall *call) {
  if (named_argument(call, "axis") || named_argument(call, "keepdims"))
    builder_fail(call->builder, "a reduction with 'for' takes no axis or keepdims");
  Terms terms = evaluate_terms(call->scope, call->generator);
  return reduce_terms(call->builder, read_reduction(call), terms);
}

// Python's sum, from left to right.
static Value add_items(const BuiltinCall *call, Objects items) {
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
static Value stack_items(const BuiltinCall *call) {
  Values parts = object_values(call->scope, &call->arguments[0]);
  FOR_EACH (part, parts)
    if (value_rank(part) && !named_argument(call, "axis"))
      builder_fail(call->builder, "%s of a list needs an axis; axis=0 combines its tensors",
                   call->builtin->name);
  return value_stack(call->builder, parts, 0);
}

static Object call_reduction(const BuiltinCall *call) {
  if (call->generator)
    return typed_result(call, reduce_generator(call));
  const Object *first = &call->arguments[0];
  bool is_list = first->kind == OBJECT_TUPLE;
  if (is_list && call->builtin->variant == REDUCE_SUM && !named_argument(call, "axis") &&
      !named_argument(call, "dtype") && !named_argument(call, "keepdims"))
    return call_result(call, add_items(call, first->tuple));
  Value value = is_list && first->tuple.count ? stack_items(call) : value_argument(call, 0);
  if (value_varies(value))
    builder_fail(call->builder,
                 "this reduces a single element; name what it runs over, as in "
                 "%s(x[i, k] for k in range(N))",
                 call->builtin->name);
  Reduction reduction = read_reduction(call);
  AxisSet axes = axes_argument(call, 1, value_rank(value));
  return typed_result(call, value_reduce(call->builder, reduction, value, axes,
                                         flag_argument(call, "keepdims", false)));
}

static Value extreme_of(const BuiltinCall *call, const Object *items, int count) {
  if (count == 1)
    return object_value(call->scope, items);
  Value first = extreme_of(call, items, count / 2);
  Value second = extreme_of(call, items + count / 2, count - count / 2);
  Operation operation = call->builtin->variant == REDUCE_MAX ? OP_MAXIMUM : OP_MINIMUM;
  return value_binary(call->builder, operation, first, second);
}

// On single numbers, max and min are Python's.
static Object call_extreme(const BuiltinCall *call) {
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
  if (!items.count || is_given(call, 1) || is_given(call, 2) || is_given(call, 3))
    return call_reduction(call);
  return call_result(call, extreme_of(call, items.items, items.count));
}

static Object call_position(const BuiltinCall *call) {
  if (call->arguments[1].kind == OBJECT_TUPLE)
    fail_at(call->scope, call->arguments[1].position,
            "%s takes one axis, or none; join several with reshape", call->builtin->name);
  return call_reduction(call);
}

static Object call_scan(const BuiltinCall *call) {
  int axis = 0;
  Value value = along_argument(call, 1, &axis);
  return typed_result(call, value_scan(call->builder, read_reduction(call), value, axis));
}

static Object call_nonzero(const BuiltinCall *call) {
  return object_of_values(call->scope, value_nonzero(call->builder, value_argument(call, 0)));
}

static Object call_flat_nonzero(const BuiltinCall *call) {
  return call_result(call, value_flat_nonzero(call->builder, value_argument(call, 0)));
}

static Object call_argwhere(const BuiltinCall *call) {
  Values positions = value_nonzero(call->builder, value_argument(call, 0));
  return call_result(call, value_stack(call->builder, positions, 1));
}

#define PLAIN {"a", "axis", "*keepdims"}
#define EXTREME {"a", "axis", "*keepdims", "*initial"}
#define TYPED {"a", "axis", "dtype", "*keepdims"}
#define SPREAD {"a", "axis", "dtype", "*ddof", "*keepdims"}

const Builtin reduction_builtins[] = {
    {"sum", call_reduction, 1, TYPED, REDUCE_SUM, TAKES_GENERATOR},
    {"prod", call_reduction, 1, TYPED, REDUCE_PROD, TAKES_GENERATOR},
    {"mean", call_reduction, 1, TYPED, REDUCE_MEAN, TAKES_GENERATOR},
    {"var", call_reduction, 1, SPREAD, REDUCE_VAR, TAKES_GENERATOR},
    {"std", call_reduction, 1, SPREAD, REDUCE_STD, TAKES_GENERATOR},
    {"max", call_extreme, 1, EXTREME, REDUCE_MAX, TAKES_GENERATOR | TAKES_NUMBERS_IN_A_ROW},
    {"min", call_extreme, 1, EXTREME, REDUCE_MIN, TAKES_GENERATOR | TAKES_NUMBERS_IN_A_ROW},
    {"argmax", call_position, 1, PLAIN, REDUCE_ARGMAX, TAKES_GENERATOR},
    {"argmin", call_position, 1, PLAIN, REDUCE_ARGMIN, TAKES_GENERATOR},
    {"any", call_reduction, 1, PLAIN, REDUCE_ANY, TAKES_GENERATOR},
    {"all", call_reduction, 1, PLAIN, REDUCE_ALL, TAKES_GENERATOR},
    {"cumsum", call_scan, 1, {"a", "axis", "dtype"}, REDUCE_SUM, 0},
    {"cumprod", call_scan, 1, {"a", "axis", "dtype"}, REDUCE_PROD, 0},
    {"nonzero", call_nonzero, 1, {"a"}, 0, 0},
    {"flatnonzero", call_flat_nonzero, 1, {"a"}, 0, 0},
    {"argwhere", call_argwhere, 1, {"a"}, 0, 0},
    {0},
};
