// Built-in functions that work on each element, and those that ask about a tensor.
#include <math.h>

#include "frontends/lang/builtins.h"
#include "ir/numpy/complex.h"
#include "ir/numpy/elementwise.h"
#include "ir/numpy/literals.h"
#include "ir/numpy/origins.h"
#include "ir/tensor/conditions.h"
#include "ir/tensor/signature.h"

static Object call_operation(const BuiltinCall *call) {
  Value operands[MAX_OPERANDS];
  for (int i = 0; i < call->builtin->required; i++)
    operands[i] = value_argument(call, i);
  return call_result(call, value_apply(call->builder, call->builtin->variant, operands));
}

static Object call_where(const BuiltinCall *call) {
  Value condition = value_argument(call, 0);
  Value a = value_argument(call, 1);
  return call_result(call, value_where(call->builder, condition, a, value_argument(call, 2)));
}

static Object call_clip(const BuiltinCall *call) {
  Value value = value_argument(call, 0);
  if (is_given(call, 1))
    value = value_binary(call->builder, OP_MAXIMUM, value, value_argument(call, 1));
  if (is_given(call, 2))
    value = value_binary(call->builder, OP_MINIMUM, value, value_argument(call, 2));
  return call_result(call, value);
}

// As in NumPy, this scales, rounds to a whole number and scales back.
static Object call_round(const BuiltinCall *call) {
  Builder *builder = call->builder;
  Value value = value_argument(call, 0);
  const Object *places = &call->arguments[1];
  int64_t decimals = is_given(call, 1) ? object_integer(call->scope, places, "decimals") : 0;
  if (decimals < 0 && !type_is_float(value.type))
    fail_at(call->scope, places->position, "only floats round to tens; cast it, as in f64(x)");
  if (!decimals || !type_is_float(value.type))
    return call_result(call, value_unary(builder, OP_ROUND, value));
  Value scale = literal_float(builder, pow(10, fabs((double)decimals)));
  value = value_binary(builder, decimals > 0 ? OP_MULTIPLY : OP_DIVIDE, value, scale);
  value = value_unary(builder, OP_ROUND, value);
  value = value_binary(builder, decimals > 0 ? OP_DIVIDE : OP_MULTIPLY, value, scale);
  return call_result(call, value);
}

static Object call_nan_to_num(const BuiltinCall *call) {
  static const Operation tests[] = {OP_ISNAN, OP_ISPOSINF, OP_ISNEGINF};
  Builder *builder = call->builder;
  Value original = value_argument(call, 0);
  refuse_complex(builder, original, "nan_to_num");
  Value value = original;
  double largest = scalar_to_double((Scalar){value.type, scalar_highest(value.type).bits - 1});
  double defaults[] = {0, largest, -largest};
  for (int i = 0; type_is_float(original.type) && i < COUNT_OF(tests); i++) {
    Value other =
        is_given(call, i + 1) ? value_argument(call, i + 1) : literal_float(builder, defaults[i]);
    value = value_where(builder, value_unary(builder, tests[i], original), other, value);
  }
  bool has_type = value.type == original.type && !value.is_literal;
  return call_result(call, has_type ? value : value_retype(builder, value, original.type));
}

static Object call_astype(const BuiltinCall *call) {
  DType type = object_type(call->scope, &call->arguments[1]);
  return call_result(call, value_cast(call->builder, value_argument(call, 0), type));
}

static Object call_bitcast(const BuiltinCall *call) {
  DType type = object_type(call->scope, &call->arguments[1]);
  return call_result(call, value_bitcast(call->builder, value_argument(call, 0), type));
}

static Object call_copy(const BuiltinCall *call) {
  return call_result(call, value_argument(call, 0));
}

static Object call_len(const BuiltinCall *call) {
  if (call->arguments[0].kind == OBJECT_TUPLE)
    return call_result(call, literal_integer(call->builder, call->arguments[0].tuple.count));
  Shape shape = value_shape(value_argument(call, 0));
  return call_result(call, value_of_index(shape.items[shape_axis(call->builder, shape.count, 0)]));
}

static Object call_isscalar(const BuiltinCall *call) {
  const Object *object = &call->arguments[0];
  return object_of_bool(call->scope, object->kind == OBJECT_VALUE && !value_rank(object->value));
}

static Object call_aligned(const BuiltinCall *call) {
  Ir *ir = call->scope->ir;
  if (!call->scope->in_predicate)
    builder_fail(call->builder, "aligned belongs under 'require' or 'specialize'");
  Tensor *tensor = value_argument(call, 0).tensor;
  const Expr *first = tensor ? first_element_beneath(tensor) : NULL;
  bool has_address = first && first->tensor->param->address;
  if (!has_address && tensor && call->scope->caller) // it is inlined, so it is passed no pointer
    return object_of_bool(call->scope, true);
  if (!has_address)
    fail_at(call->scope, call->arguments[0].position,
            "aligned takes one of the op's tensors, or a view or cast of one");
  int64_t bytes = object_integer(call->scope, &call->arguments[1], "an alignment");
  if (bytes < 1 || bytes & (bytes - 1))
    fail_at(call->scope, call->arguments[1].position, "an alignment is a power of two, in bytes");
  tensor = first->tensor;
  const Index *offset = strided_offset(tensor, tensor->param->strides, first->indices);
  const Index *address =
      index_add(tensor->param->address->index, index_times(offset, type_bytes(tensor->type)));
  const Index *excess = index_mod(address, index_constant(ir, bytes));
  return call_result(call, value_of_expr(condition_equal(excess, index_constant(ir, 0))));
}

#define PARAMETERS_1 {"x"}
#define PARAMETERS_2 {"x1", "x2"}
#define X(id, name, arity, ...) {name, call_operation, arity, PARAMETERS_##arity, OP_##id, 0},

const Builtin elementwise_builtins[] = {
    {"where", call_where, 3, {"condition", "x", "y"}, 0, NO_METHOD},
    {"clip", call_clip, 1, {"a", "min", "max"}, 0, 0},
    {"round", call_round, 1, {"a", "decimals"}, 0, 0},
    {"nan_to_num", call_nan_to_num, 1, {"x", "*nan", "*posinf", "*neginf"}, 0, 0},
    {"astype", call_astype, 2, {"x", "dtype"}, 0, 0},
    {"bitcast", call_bitcast, 2, {"x", "dtype"}, 0, 0},
    {"copy", call_copy, 1, {"a"}, 0, 0},
    {"len", call_len, 1, {"x"}, 0, INSPECTS_ONLY},
    {"isscalar", call_isscalar, 1, {"element"}, 0, INSPECTS_ONLY},
    {"aligned", call_aligned, 2, {"x", "bytes"}, 0, INSPECTS_ONLY},
    PRIMITIVE_OPERATIONS(X) COMPOSITE_OPERATIONS(X){0},
};
