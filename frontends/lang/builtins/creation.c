// Built-in functions that make tensors from numbers.
#include <math.h>

#include "frontends/lang/builtins.h"
#include "frontends/lang/extents.h"
#include "ir/numpy/data_sizes.h"
#include "ir/numpy/elementwise.h"
#include "ir/numpy/literals.h"
#include "ir/numpy/movement.h"

static Object fill(const BuiltinCall *call, const Shape *shape, Value value, DType type) {
  if (value.is_literal || value.type != type)
    value = value_cast(call->builder, value, type);
  return call_result(call, value_broadcast(call->builder, value, shape));
}

// Without a dtype, new floats are weak f32.
static Value typed_as(const BuiltinCall *call, int type_at, Value value) {
  if (is_given(call, type_at))
    return value_cast(call->builder, value, type_argument(call, type_at, TYPE_F32));
  return value.is_literal ? value : value_coerce(call->builder, value, TYPE_F32);
}

static Object call_constant(const BuiltinCall *call) {
  Shape shape = read_shape(call, &call->arguments[0]);
  Value number = literal_float(call->builder, call->builtin->variant);
  return call_result(call, value_broadcast(call->builder, typed_as(call, 1, number), &shape));
}

static Object call_constant_like(const BuiltinCall *call) {
  Value model = value_argument(call, 0);
  Shape shape = value_shape(model);
  Value number = literal_integer(call->builder, call->builtin->variant);
  return fill(call, &shape, number, type_argument(call, 1, model.type));
}

static Object call_full(const BuiltinCall *call) {
  Shape shape = read_shape(call, &call->arguments[0]);
  Value value = value_argument(call, 1);
  if (!is_given(call, 2))
    return call_result(call, value_broadcast(call->builder, value, &shape));
  return fill(call, &shape, value, type_argument(call, 2, value.type));
}

static Object call_full_like(const BuiltinCall *call) {
  Value model = value_argument(call, 0);
  Shape shape = value_shape(model);
  Value value = value_argument(call, 1);
  return fill(call, &shape, value, type_argument(call, 2, model.type));
}

// `start + step * i` for each `i` below `count`, worked out in f64 as NumPy does.
static Value even_steps(Builder *builder, Value start, Value step, const Index *count) {
  Value numbers = value_cast(builder, value_positions(builder, count), TYPE_F64);
  return value_binary(builder, OP_ADD, value_binary(builder, OP_MULTIPLY, numbers, step), start);
}

static Object arange_of_floats(const BuiltinCall *call) {
  double bounds[] = {0, 0, 1};
  for (int i = 0; i < COUNT_OF(bounds); i++) {
    if (i && !is_given(call, i))
      continue;
    Value bound = value_argument(call, i);
    if (!value_is_constant(bound))
      fail_at(call->scope, call->arguments[i].position,
              "with floats, arange takes only constants; write start + step * arange(N)");
    bounds[!i && !is_given(call, 1) ? 1 : i] = scalar_to_double(bound.expr->constant);
  }
  double count = ceil((bounds[1] - bounds[0]) / bounds[2]);
  if (!(count <= (double)MAX_DIMENSION) || bounds[2] == 0)
    builder_fail(call->builder, "this range has no end; give it finite bounds and a larger step");
  Value numbers = even_steps(call->builder, literal_float(call->builder, bounds[0]),
                             literal_float(call->builder, bounds[2]),
                             index_constant(call->scope->ir, (int64_t)fmax(count, 0)));
  DType type = type_argument(call, 3, TYPE_F32);
  if (!type_is_float(type))
    fail_at(call->scope, call->arguments[3].position,
            "with floats, arange gives floats; cast its result, as in i64(arange(...))");
  return call_result(call, typed_as(call, 3, numbers));
}

// As in NumPy, the last number is exactly `stop`, and integers are rounded down.
static Object call_linspace(const BuiltinCall *call) {
  Builder *builder = call->builder;
  Value ends[2];
  for (int i = 0; i < COUNT_OF(ends); i++) {
    ends[i] = value_cast(builder, value_argument(call, i), TYPE_F64);
    if (value_rank(ends[i]))
      fail_at(call->scope, call->arguments[i].position, "each end of linspace is one number");
  }
  const Index *count = read_extent(call, &call->arguments[2]);
  const Index *gaps = index_max(index_plus(count, -1), index_constant(builder->ir, 1));
  Value length = value_binary(builder, OP_SUBTRACT, ends[1], ends[0]);
  Value step = value_binary(builder, OP_DIVIDE, length, value_of_index(gaps));
  Value is_last =
      value_binary(builder, OP_EQUAL, value_positions(builder, count), value_of_index(gaps));
  Value numbers = value_where(builder, is_last, ends[1], even_steps(builder, ends[0], step, count));
  if (type_is_integer(type_argument(call, 3, TYPE_F32)))
    numbers = value_unary(builder, OP_FLOOR, numbers);
  return call_result(call, typed_as(call, 3, numbers));
}

// Only the count becomes a length, since the ends may be negative.
static Value arange_from_data(const BuiltinCall *call, const Object *start, const Object *stop,
                              const Index *step) {
  Builder *builder = call->builder;
  Value first = value_cast(builder, object_value(call->scope, start), TYPE_I64);
  Value last = value_cast(builder, object_value(call->scope, stop), TYPE_I64);
  if (value_rank(first) || value_rank(last))
    builder_fail(builder, "each end of arange is one number");
  bool falls = step->range.high < 0;
  Value low = falls ? last : first;
  Value high = falls ? first : last;
  const Index *zero = index_constant(builder->ir, 0);
  const Index *span = fixed_distance(builder, low, high);
  if (!span) {
    Value distance = value_binary(builder, OP_SUBTRACT, high, low);
    Object size = object_of_value(
        call->scope, value_binary(builder, OP_MAXIMUM, distance, value_of_index(zero)));
    span = object_extent(call->scope, &size, "a size");
  }
  Value offsets = value_arange(builder, zero, falls ? index_times(span, -1) : span, step);
  return value_binary(builder, OP_ADD, first, offsets);
}

static Value arange_of_integers(const BuiltinCall *call) {
  const char *what = "an argument of arange";
  Scope *scope = call->scope;
  Object zero = object_of_value(scope, literal_integer(call->builder, 0));
  const Object *start = is_given(call, 1) ? &call->arguments[0] : &zero;
  const Object *stop = &call->arguments[is_given(call, 1)];
  const Index *step = is_given(call, 2) ? object_size(scope, &call->arguments[2], what)
                                        : index_constant(scope->ir, 1);
  if (is_number_from_data(object_value(scope, start)) ||
      is_number_from_data(object_value(scope, stop)))
    return arange_from_data(call, start, stop, step);
  const Index *first = object_size(scope, start, what);
  return value_arange(call->builder, first, object_size(scope, stop, what), step);
}

static Object call_arange(const BuiltinCall *call) {
  for (int i = 0; i < 3; i++)
    if (is_given(call, i) && type_is_float(value_argument(call, i).type))
      return arange_of_floats(call);
  Value numbers = arange_of_integers(call);
  if (is_given(call, 3))
    numbers = value_cast(call->builder, numbers, type_argument(call, 3, TYPE_I64));
  return call_result(call, numbers);
}

const Builtin creation_builtins[] = {
    {"zeros", call_constant, 1, {"shape", "dtype"}, 0, NO_METHOD},
    {"ones", call_constant, 1, {"shape", "dtype"}, 1, NO_METHOD},
    {"full", call_full, 2, {"shape", "fill_value", "dtype"}, 0, NO_METHOD},
    {"zeros_like", call_constant_like, 1, {"a", "dtype"}, 0, INSPECTS_ONLY},
    {"ones_like", call_constant_like, 1, {"a", "dtype"}, 1, INSPECTS_ONLY},
    {"full_like", call_full_like, 2, {"a", "fill_value", "dtype"}, 0, INSPECTS_ONLY},
    {"arange", call_arange, 1, {"start", "stop", "step", "dtype"}, 0, NO_METHOD},
    {"linspace", call_linspace, 3, {"start", "stop", "num", "*dtype"}, 0, NO_METHOD},
    {0},
};
