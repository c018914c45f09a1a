// Built-in products, and functions that take the last two axes as a matrix.
#include "frontends/lang/builtins.h"
#include "ir/numpy/einsum.h"
#include "ir/numpy/elementwise.h"
#include "ir/numpy/literals.h"
#include "ir/numpy/movement.h"
#include "ir/numpy/reductions.h"

static Object call_matmul(const BuiltinCall *call) {
  Value a = value_argument(call, 0);
  return call_result(call, value_matmul(call->builder, a, value_argument(call, 1)));
}

static Object call_einsum(const BuiltinCall *call) {
  const Object *equation = &call->arguments[0];
  if (equation->kind != OBJECT_STRING)
    fail_at(call->scope, equation->position,
            "einsum starts with its equation, as in einsum('ik,kj->ij', a, b)");
  Values operands = object_values(call->scope, &call->arguments[1]);
  return call_result(call, value_einsum(call->builder, equation->string, operands));
}

// Sums along the last axis of the first argument, and along this one of the second.
static Object contract_last(const BuiltinCall *call, int second_axis) {
  Value pair[] = {value_argument(call, 0), value_argument(call, 1)};
  if (!value_rank(pair[0]) || !value_rank(pair[1]))
    return call_result(call, value_binary(call->builder, OP_MULTIPLY, pair[0], pair[1]));
  Text equation = {.arena = call->scope->ir->arena};
  for (int i = 0; i < value_rank(pair[0]) - 1; i++)
    text_format(&equation, "%c", 'A' + i);
  text_put(&equation, "z,");
  for (int i = 0; i < value_rank(pair[1]); i++)
    text_format(&equation, "%c", i == second_axis ? 'z' : 'a' + i);
  return call_result(call,
                     value_einsum(call->builder, text_string(&equation), (Values){pair, 2, 0}));
}

static Object call_dot(const BuiltinCall *call) {
  int rank = value_rank(value_argument(call, 1));
  return contract_last(call, rank > 1 ? rank - 2 : 0);
}

static Object call_inner(const BuiltinCall *call) {
  return contract_last(call, value_rank(value_argument(call, 1)) - 1);
}

static Object call_outer(const BuiltinCall *call) {
  Value pair[] = {value_flatten(call->builder, value_argument(call, 0)),
                  value_flatten(call->builder, value_argument(call, 1))};
  return call_result(call, value_einsum(call->builder, "i,j", (Values){pair, 2, 0}));
}

// Compares each element's column with its row plus `k`.
static Value compare_to_diagonal(const BuiltinCall *call, Operation comparison, const Index *rows,
                                 const Index *columns, int k_at) {
  Builder *builder = call->builder;
  Axes axes = shape_axes(builder->ir, &(Shape){2, {rows, columns}});
  const Index *diagonal = axes.items[0]->index;
  if (is_given(call, k_at))
    diagonal = index_add(diagonal, object_size(call->scope, &call->arguments[k_at], "k"));
  Value element = value_binary(builder, comparison, value_of_index(axes.items[1]->index),
                               value_of_index(diagonal));
  return value_map(builder, call->builtin->name, axes, element, TRUSTED);
}

static Object call_triangle(const BuiltinCall *call) {
  Value value = value_argument(call, 0);
  Shape shape = value_shape(value);
  int row = shape_axis(call->builder, shape.count, -2);
  Value is_kept =
      compare_to_diagonal(call, call->builtin->variant, shape.items[row], shape.items[row + 1], 1);
  Value zero = value_cast(call->builder, literal_integer(call->builder, 0), value.type);
  return call_result(call, value_where(call->builder, is_kept, value, zero));
}

static Object call_eye(const BuiltinCall *call) {
  const Index *sizes[2];
  for (int i = 0; i < COUNT_OF(sizes); i++)
    sizes[i] = read_extent(call, &call->arguments[is_given(call, i) ? i : 0]);
  DType type = type_argument(call, 3, TYPE_F32);
  Value is_on = compare_to_diagonal(call, OP_EQUAL, sizes[0], sizes[1], 2);
  return call_result(call,
                     (is_given(call, 3) ? value_cast : value_coerce)(call->builder, is_on, type));
}

const Builtin matrix_builtins[] = {
    {"matmul", call_matmul, 2, {"x1", "x2"}, 0, 0},
    {"einsum", call_einsum, 2, {"subscripts", "operands"}, 0, PACKS_ARGUMENTS | NO_METHOD},
    {"dot", call_dot, 2, {"a", "b"}, 0, 0},
    {"inner", call_inner, 2, {"a", "b"}, 0, 0},
    {"outer", call_outer, 2, {"a", "b"}, 0, 0},
    {"tril", call_triangle, 1, {"m", "k"}, OP_LESS_EQUAL, 0},
    {"triu", call_triangle, 1, {"m", "k"}, OP_GREATER_EQUAL, 0},
    {"eye", call_eye, 1, {"N", "M", "k", "dtype"}, 0, NO_METHOD},
    {0},
};
