// The operations that are more than one primitive, with NumPy's results in the corner cases.
#include "ir/numpy/operations.h"

#include <math.h>

#include "ir/numpy/weak.h"

static const Expr *like(const Expr *model, double number) {
  return expr_float(model->ir, model->type, number);
}

static const Expr *equals(const Expr *a, double number) {
  return expr_binary(PRIM_EQ, a, like(a, number));
}

static const Expr *is_negative(const Expr *a) {
  return expr_binary(PRIM_LT, a, like(a, 0));
}

static const Expr *identity(const Expr *a) {
  return a;
}

static const Expr *absolute(const Expr *a) {
  return a->type == TYPE_BOOL ? a : expr_unary(PRIM_ABS, a);
}

static const Expr *add(const Expr *a, const Expr *b) {
  return expr_binary(a->type == TYPE_BOOL ? PRIM_OR : PRIM_ADD, a, b);
}

static const Expr *multiply(const Expr *a, const Expr *b) {
  return expr_binary(a->type == TYPE_BOOL ? PRIM_AND : PRIM_MUL, a, b);
}

static const Expr *maximum(const Expr *a, const Expr *b) {
  return expr_binary(a->type == TYPE_BOOL ? PRIM_OR : PRIM_MAX, a, b);
}

static const Expr *minimum(const Expr *a, const Expr *b) {
  return expr_binary(a->type == TYPE_BOOL ? PRIM_AND : PRIM_MIN, a, b);
}

static const Expr *greater(const Expr *a, const Expr *b) {
  return expr_binary(PRIM_LT, b, a);
}

static const Expr *greater_equal(const Expr *a, const Expr *b) {
  return expr_binary(PRIM_LE, b, a);
}

static const Expr *square(const Expr *a) {
  return multiply(a, a);
}

static const Expr *reciprocal(const Expr *a) {
  return expr_binary(PRIM_DIV, like(a, 1), a);
}

static const Expr *reciprocal_root(const Expr *a) {
  return reciprocal(expr_unary(PRIM_SQRT, a));
}

static const Expr *rounded(Prim prim, const Expr *a) {
  return type_is_float(a->type) ? expr_unary(prim, a) : a;
}

static const Expr *round_down(const Expr *a) {
  return rounded(PRIM_FLOOR, a);
}

static const Expr *round_up(const Expr *a) {
  return rounded(PRIM_CEIL, a);
}

static const Expr *round_to_zero(const Expr *a) {
  return rounded(PRIM_TRUNC, a);
}

static const Expr *round_to_even(const Expr *a) {
  return rounded(PRIM_ROUND, a);
}

static const Expr *is_nan(const Expr *a) {
  return expr_binary(PRIM_NE, a, a);
}

static const Expr *is_plus_infinity(const Expr *a) {
  return equals(a, INFINITY);
}

static const Expr *is_minus_infinity(const Expr *a) {
  return equals(a, -INFINITY);
}

static const Expr *is_infinite(const Expr *a) {
  return is_plus_infinity(absolute(a));
}

static const Expr *is_finite(const Expr *a) {
  return greater(like(a, INFINITY), absolute(a));
}

static const Expr *sign_bit(const Expr *a) {
  return is_negative(expr_bitcast(type_integer(CLASS_SIGNED, type_bytes(a->type)), a));
}

static const Expr *copy_sign(const Expr *a, const Expr *b) {
  const Expr *magnitude = absolute(a);
  return expr_select(sign_bit(b), expr_unary(PRIM_NEG, magnitude), magnitude);
}

static const Expr *sign(const Expr *a) {
  // What is neither above nor below zero is a zero or NaN.
  const Expr *rest = expr_select(is_negative(a), like(a, -1), absolute(a));
  return expr_select(greater(a, like(a, 0)), like(a, 1), rest);
}

static const Expr *unless_nan(const Expr *result, const Expr *a, const Expr *b) {
  if (!type_is_float(a->type))
    return result;
  const Expr *unless_second = expr_select(is_nan(b), a, result);
  return expr_select(is_nan(a), b, unless_second);
}

static const Expr *maximum_number(const Expr *a, const Expr *b) {
  return unless_nan(maximum(a, b), a, b);
}

static const Expr *minimum_number(const Expr *a, const Expr *b) {
  return unless_nan(minimum(a, b), a, b);
}

// Whether a remainder is not zero and has another sign than `model`.
static const Expr *has_other_sign(const Expr *remainder, const Expr *model) {
  const Expr *is_below = is_negative(remainder);
  const Expr *differs = expr_binary(PRIM_XOR, is_below, is_negative(model));
  return expr_both(expr_binary(PRIM_NE, remainder, like(remainder, 0)), differs);
}

static const Expr *truncated_remainder(const Expr *a, const Expr *b) {
  if (type_is_float(a->type))
    return expr_binary(PRIM_FMOD, a, b);
  const Expr *floored = expr_binary(PRIM_MOD, a, b);
  const Expr *is_off = has_other_sign(floored, a);
  return expr_select(is_off, expr_binary(PRIM_SUB, floored, b), floored);
}

static const Expr *floor_remainder(const Expr *a, const Expr *b) {
  if (!type_is_float(a->type))
    return expr_binary(PRIM_MOD, a, b);
  const Expr *truncated = truncated_remainder(a, b);
  const Expr *is_off = has_other_sign(truncated, b);
  const Expr *floored = expr_select(is_off, add(truncated, b), truncated);
  // Taking +0 from a zero keeps its sign, and this +0 has the slope of the remainder.
  const Expr *zero =
      expr_binary(PRIM_SUB, copy_sign(like(a, 0), b), expr_binary(PRIM_SUB, like(a, 0), truncated));
  return expr_select(equals(truncated, 0), zero, floored);
}

// Agrees with the remainder, which floor(a / b) does not where the division rounds up.
static const Expr *floor_quotient(const Expr *a, const Expr *b) {
  if (!type_is_float(a->type))
    return expr_binary(PRIM_FLOORDIV, a, b);
  const Expr *truncated = truncated_remainder(a, b);
  const Expr *near = expr_binary(PRIM_DIV, expr_binary(PRIM_SUB, a, truncated), b);
  const Expr *is_off = has_other_sign(truncated, b);
  near = expr_select(is_off, add(near, like(a, -1)), near);
  const Expr *below = round_down(near);
  const Expr *fraction = expr_binary(PRIM_SUB, near, below);
  const Expr *is_low = greater(fraction, like(a, 0.5));
  const Expr *whole = expr_select(is_low, add(below, like(a, 1)), below);
  const Expr *ratio = expr_binary(PRIM_DIV, a, b);
  const Expr *zero = copy_sign(like(a, 0), ratio);
  whole = expr_select(equals(near, 0), zero, whole);
  return expr_select(equals(b, 0), ratio, whole);
}

static const Expr *repeated_product(const Expr *a, uint64_t count) {
  if (count <= 1)
    return count ? a : like(a, 1);
  const Expr *even = square(repeated_product(a, count / 2));
  return count % 2 ? multiply(even, a) : even;
}

// Squares and multiplies for each bit of the exponent. A negative power is truncated toward zero.
static const Expr *integer_power(const Expr *a, const Expr *b) {
  const Expr *result = like(a, 1);
  const Expr *factor = a;
  for (int bit = 0; bit < type_info(a->type)->precision; bit++) {
    const Expr *mask = expr_constant(a->ir, (Scalar){a->type, UINT64_C(1) << bit});
    const Expr *is_clear = equals(expr_binary(PRIM_AND, b, mask), 0);
    result = expr_select(is_clear, result, multiply(result, factor));
    factor = square(factor);
  }
  const Expr *is_unit = equals(absolute(a), 1);
  const Expr *fraction = expr_select(is_unit, result, like(a, 0));
  return expr_select(is_negative(b), fraction, result);
}

static const Expr *power(const Expr *a, const Expr *b) {
  bool is_natural = b->kind == EXPR_CONSTANT && scalar_to_double(b->constant) >= 0;
  if (!type_is_float(a->type))
    return is_natural ? repeated_product(a, b->constant.bits) : integer_power(a, b);
  // The n-th power by multiplication errs by less than n - 1 ULP.
  for (int count = 0; count <= 4; count++)
    if (expr_is_number(b, count))
      return repeated_product(a, (uint64_t)count);
  if (expr_is_number(b, 0.5))
    return expr_unary(PRIM_SQRT, a);
  return expr_is_number(b, -1) ? reciprocal(a) : expr_binary(PRIM_POW, a, b);
}

static const Expr *log_add_exp(const Expr *a, const Expr *b) {
  // Equal infinities have no difference.
  const Expr *gap = expr_unary(PRIM_NEG, absolute(expr_binary(PRIM_SUB, a, b)));
  const Expr *are_equal = expr_binary(PRIM_EQ, a, b);
  gap = expr_select(are_equal, like(a, 0), gap);
  const Expr *excess = expr_unary(PRIM_LOG1P, expr_unary(PRIM_EXP, gap));
  return add(maximum(a, b), excess);
}

static const Expr *scaled(const Expr *a, double factor) {
  const Expr *exact = expr_float(a->ir, TYPE_F64, factor);
  return multiply(a, a->type == TYPE_F32 ? weak_constant(exact) : exact);
}

static const Expr *to_radians(const Expr *a) {
  return scaled(a, PI / 180);
}

static const Expr *to_degrees(const Expr *a) {
  return scaled(a, 180 / PI);
}

typedef struct OperationDefinition {
  OperationInfo info;
  Prim prim;
  const Expr *(*of_1)(const Expr *a);
  const Expr *(*of_2)(const Expr *a, const Expr *b);
} OperationDefinition;

static const OperationDefinition definitions[] = {
#define PRIMITIVE(id, name, arity, accepts, primitive)                                             \
  [OP_##id] = {{name, arity, ACCEPTS_##accepts}, .prim = PRIM_##primitive},
#define COMPOSITE(id, name, arity, accepts, function)                                              \
  [OP_##id] = {{name, arity, ACCEPTS_##accepts}, .of_##arity = function},
    PRIMITIVE_OPERATIONS(PRIMITIVE) COMPOSITE_OPERATIONS(COMPOSITE)
#undef PRIMITIVE
#undef COMPOSITE
};

const OperationInfo *operation_info(Operation operation) {
  return &definitions[operation].info;
}

const Expr *operation_expand(Operation operation, const Expr *a, const Expr *b) {
  const OperationDefinition *definition = &definitions[operation];
  if (definition->of_1)
    return definition->of_1(a);
  if (definition->of_2)
    return definition->of_2(a, b);
  return expr_binary(definition->prim, a, b ? b : a);
}
