// The derivative of each primitive. A rule is given `d`, the adjoint of the result `y`, and gives
// that of an operand.
#include <math.h>

#include "passes/tensor/grad/adjoint.h"
#include "passes/tensor/math/formula.h"

#define TWO_OVER_ROOT_PI 1.1283791670955126
#define LOG10_E 0.4342944819032518

// X(PRIM, the adjoint of its operand `a`)
#define UNARY_SLOPES(X)                                                                            \
  X(ABS, choose(less(a, 0), negate(d), choose(less(0, a), d, 0)))                                  \
  X(SQRT, divide(d, add(y, y)))                                                                    \
  X(EXP, mul(d, y))                                                                                \
  X(EXP2, mul(d, mul(y, LN_2)))                                                                    \
  X(EXPM1, mul(d, expr_unary(PRIM_EXP, a)))                                                        \
  X(LOG, divide(d, a))                                                                             \
  X(LOG2, divide(mul(d, LOG2_E), a))                                                               \
  X(LOG10, divide(mul(d, LOG10_E), a))                                                             \
  X(LOG1P, divide(d, add(a, 1)))                                                                   \
  X(CBRT, divide(d, mul(square(y), 3)))                                                            \
  X(SIN, mul(d, expr_unary(PRIM_COS, a)))                                                          \
  X(COS, negate(mul(d, expr_unary(PRIM_SIN, a))))                                                  \
  X(TAN, mul(d, add(square(y), 1)))                                                                \
  X(ASIN, divide(d, square_root(one_less_square(a))))                                              \
  X(ACOS, negate(divide(d, square_root(one_less_square(a)))))                                      \
  X(ATAN, divide(d, add(square(a), 1)))                                                            \
  X(SINH, mul(d, expr_unary(PRIM_COSH, a)))                                                        \
  X(COSH, mul(d, expr_unary(PRIM_SINH, a)))                                                        \
  X(TANH, mul(d, one_less_square(y)))                                                              \
  X(ASINH, divide(d, hypotenuse(a, number_like(a, 1))))                                            \
  X(ACOSH, divide(d, mul(square_root(sub(magnitude(a), 1)), square_root(add(magnitude(a), 1)))))   \
  X(ATANH, divide(d, one_less_square(a)))                                                          \
  X(ERF, mul(d, mul(expr_unary(PRIM_EXP, negate(square(a))), TWO_OVER_ROOT_PI)))                   \
  X(SIGMOID, mul(d, mul(y, sub(1, y))))

// X(PRIM, the adjoint of `a`, the adjoint of `b`)
#define BINARY_SLOPES(X)                                                                           \
  X(MUL, mul(d, b), mul(a, d))                                                                     \
  X(DIV, divide(d, b), divide(mul(d, y), negate(b)))                                               \
  X(FMOD, d, mul(d, expr_unary(PRIM_ROUND, divide(sub(y, a), b))))                                 \
  X(POW, mul(d, slope_by_base(a, b)), mul(d, slope_by_exponent(a, b, y)))                          \
  X(HYPOT, mul(d, ratio(a, y)), mul(d, ratio(b, y)))                                               \
  X(ATAN2, mul(d, over_square(b, hypotenuse(a, b))),                                               \
    negate(mul(d, over_square(a, hypotenuse(a, b)))))

// As a product, it is accurate near 1.
static Real one_less_square(Real x) {
  return mul(sub(1, x), add(x, 1));
}

static Real hypotenuse(Real a, Real b) {
  return expr_binary(PRIM_HYPOT, a, b);
}

static Real ratio(Real side, Real length) {
  return choose(equal(length, 0), 0, divide(side, length));
}

static Real over_square(Real side, Real length) {
  return ratio(ratio(side, length), length);
}

static Real slope_by_base(Real a, Real b) {
  return choose(equal(b, 0), 0, mul(b, expr_binary(PRIM_POW, a, sub(b, 1))));
}

static Real slope_by_exponent(Real a, Real b, Real y) {
  Real is_flat = bit_and(equal(a, 0), expr_unary(PRIM_NOT, less(b, 0)));
  return choose(is_flat, 0, mul(y, expr_unary(PRIM_LOG, a)));
}

// NULL where the primitive is flat.
static Real apply_slope(Real y, int operand, Real d) {
  Real a = y->operands[0];
  Real b = y->operands[1];
  switch (y->prim) {
#define X(id, slope)                                                                               \
  case PRIM_##id:                                                                                  \
    return slope;
    UNARY_SLOPES(X)
#undef X
#define X(id, first, second)                                                                       \
  case PRIM_##id:                                                                                  \
    return operand ? (second) : (first);
    BINARY_SLOPES(X)
#undef X
  case PRIM_FMA:
    return operand == 2 ? d : mul(d, y->operands[1 - operand]);
  case PRIM_FLOOR:
  case PRIM_CEIL:
  case PRIM_TRUNC:
  case PRIM_ROUND:
    return NULL;
  default:
    fail(y->ir->diagnostics, y->position, "'%s' has no gradient; write it with other functions",
         prim_info(y->prim)->name);
  }
}

// The operands of a tie get half each. So do those of a NaN.
static Adjoint share_of_extreme(Real node, int operand, Adjoint result) {
  Real own = node->operands[operand];
  Real rival = node->operands[1 - operand];
  Real wins = node->prim == PRIM_MAX ? less(rival, own) : less(own, rival);
  Real loses = node->prim == PRIM_MAX ? less(own, rival) : less(rival, own);
  result.value = choose(wins, result.value, mul(result.value, 0.5));
  return adjoint_if_read(result, expr_unary(PRIM_NOT, loses));
}

Adjoint adjoint_of_operand(const Expr *node, int operand, Adjoint result) {
  Real first = node->operands[0];
  switch (node->prim) {
  case PRIM_ADD:
    return result;
  case PRIM_SUB:
  case PRIM_NEG:
    result.value = operand == node->count - 1 ? negate(result.value) : result.value;
    return result;
  case PRIM_CAST:
    result.value = expr_as_type(adjoint_type(first->type), result.value);
    return result;
  case PRIM_BITCAST:
    return first->type == node->type ? result : (Adjoint){0};
  case PRIM_SELECT:
    return adjoint_if_chosen(result, operand == 1 ? first : expr_unary(PRIM_NOT, first));
  case PRIM_MIN:
  case PRIM_MAX:
    return share_of_extreme(node, operand, result);
  default:
    return adjoint_with(result, apply_slope(node, operand, result.value));
  }
}
