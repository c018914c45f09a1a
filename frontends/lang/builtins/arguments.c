// What the handlers read their arguments with.
#include "frontends/lang/builtins.h"
#include "frontends/lang/extents.h"
#include "ir/numpy/movement.h"

bool is_given(const BuiltinCall *call, int at) {
  return call->arguments[at].kind != OBJECT_NONE;
}

const Object *named_argument(const BuiltinCall *call, const char *name) {
  int at = builtin_parameter(call->builtin, name);
  return at >= 0 && is_given(call, at) ? &call->arguments[at] : NULL;
}

Value value_argument(const BuiltinCall *call, int at) {
  return object_value(call->scope, &call->arguments[at]);
}

bool flag_argument(const BuiltinCall *call, const char *name, bool otherwise) {
  const Object *flag = named_argument(call, name);
  if (flag && (flag->kind != OBJECT_VALUE || !value_is_flag(flag->value)))
    fail_at(call->scope, flag->position, "%s must be True or False", name);
  return flag ? flag->value.expr->constant.bits : otherwise;
}

const Index *read_extent(const BuiltinCall *call, const Object *object) {
  return builder_extent(call->builder, object_extent(call->scope, object, "a size"));
}

Shape read_shape(const BuiltinCall *call, const Object *object) {
  Objects items = object_items(call->scope, object);
  Shape shape = {0};
  FOR_EACH (item, items)
    shape_append(call->builder, &shape, read_extent(call, &item));
  return shape;
}

DType type_argument(const BuiltinCall *call, int at, DType otherwise) {
  return is_given(call, at) ? object_type(call->scope, &call->arguments[at]) : otherwise;
}

int read_axis(const BuiltinCall *call, const Object *object, int rank) {
  return shape_axis(call->builder, rank, object_integer(call->scope, object, "an axis"));
}

int axis_argument(const BuiltinCall *call, int at, int rank) {
  return call->is_passed[at] ? read_axis(call, &call->arguments[at], rank)
                             : shape_axis(call->builder, rank, 0);
}

AxisSet axes_argument(const BuiltinCall *call, int at, int rank) {
  if (!is_given(call, at))
    return (1U << rank) - 1;
  AxisSet set = 0;
  Objects items = object_items(call->scope, &call->arguments[at]);
  FOR_EACH (item, items) {
    int axis = read_axis(call, &item, rank);
    if (axis_set_has(set, axis))
      fail_at(call->scope, item.position, "axis %d is listed twice", axis);
    set |= 1U << axis;
  }
  return set;
}

Value along_argument(const BuiltinCall *call, int axis_at, int *axis) {
  Value value = value_argument(call, 0);
  *axis = is_given(call, axis_at) ? axis_argument(call, axis_at, value_rank(value)) : 0;
  return is_given(call, axis_at) ? value : value_flatten(call->builder, value);
}

Object call_result(const BuiltinCall *call, Value value) {
  return object_of_value(call->scope, value);
}
