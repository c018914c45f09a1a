// The pass for `--math fast`: minima and maxima that need not look for NaN, and shorter
// formulas for the f32 functions that networks spend their time in.
#include "ir/schedule/rewrite.h"
#include "passes/tensor/math/functions.h"
#include "passes/tensor/math/math.h"

// 2^(r + 1) for |r| <= 1/2
static const Coefficients twice_exp2 = {.f32 = {2, 1.38624834, 0.48048196, 0.11181328, 0.01916588}};

// Halving the power keeps it finite for the largest results, and makes it 0 at the lower clamp.
static Real fast_exp2_of(const Target *target, Real x, double factor) {
  x = clamp(x, -126 / factor, 128.25 / factor);
  Nearest n = nearest_integer(target, x, factor, exponent_bias(x) - 1);
  Real r = factor == 1 ? sub(x, n.integer) : mad(target, x, factor, negate(n.integer));
  return mul(polynomial(target, r, &twice_exp2), power_of_two(n));
}

static Real fast_exp(const Target *target, Real x) {
  return fast_exp2_of(target, x, LOG2_E);
}

static Real fast_exp2(const Target *target, Real x) {
  return fast_exp2_of(target, x, 1);
}

// 1 + e^(-scale x), with the exponential as the 16th power of a cubic. That overflows by itself on
// one side, and on the other is too small to matter long before the cubic strays.
static Real one_plus_decay(const Target *target, Real x, double scale) {
  Coefficients root = {.f32 = {1, -0.062502414 * scale, 0.0019591132 * scale * scale,
                               -4.0138257e-05 * scale * scale * scale}};
  Real eighth = square(square(square(polynomial(target, at_most(x, 18 / scale), &root))));
  return mad(target, eighth, eighth, 1);
}

static Real fast_sigmoid(const Target *target, Real x) {
  return divide(1, one_plus_decay(target, x, 1));
}

static Real fast_tanh(const Target *target, Real x) {
  return sub(divide(2, one_plus_decay(target, x, 2)), 1);
}

static Real fast_erf(const Target *target, Real x) {
  static const Coefficients inner = {.f32 = {0.36850518, -0.022218784, 0.00086760748}};
  x = clamp(x, -3.15, 3.15);
  return flatten_twice(target, mul(x, polynomial(target, square(x), &inner)));
}

static UnaryFormula *const formulas[PRIM_COUNT] = {
    [PRIM_EXP] = fast_exp,
    [PRIM_EXP2] = fast_exp2,
    [PRIM_SIGMOID] = fast_sigmoid,
    [PRIM_TANH] = fast_tanh,
    [PRIM_ERF] = fast_erf,
    [PRIM_LOG] = log_of_normal,
    [PRIM_EXP_NONPOSITIVE] = fast_exp,
};

const Expr *rough_exponential(const Expr *expr) {
  if (expr->type != TYPE_F32 || expr->kind != EXPR_PRIM ||
      (expr->prim != PRIM_EXP && expr->prim != PRIM_EXP_NONPOSITIVE && expr->prim != PRIM_EXP2))
    return expr;
  Real x = expr->operands[0];
  return expr_unary(PRIM_ROUGH_EXP2, expr->prim == PRIM_EXP2 ? x : mul(x, LOG2_E));
}

const Expr *expr_fast_math(const Expr *expr, const Target *target) {
  bool has_formula = expr->kind == EXPR_PRIM && expr->type == TYPE_F32 && formulas[expr->prim];
  if (target->is_preview && rough_exponential(expr) != expr)
    return rough_exponential(expr);
  return has_formula ? formulas[expr->prim](target, expr->operands[0]) : expr;
}

static const Expr *relax(Rewriter *rewriter, const Expr *expr) {
  const Target *target = rewriter->state;
  Real a = expr->operands[0];
  Real b = expr->operands[1];
  // On x86 the comparison and the select are one instruction together.
  if ((expr_is_prim(expr, PRIM_MIN) || expr_is_prim(expr, PRIM_MAX)) && type_is_float(expr->type) &&
      !target->is_gpu)
    return choose(expr->prim == PRIM_MIN ? less(b, a) : less(a, b), b, a);
  return expr_fast_math(expr, target);
}

bool relax_math(Variant *variant) {
  return variant->body->numerics.math == MATH_FAST &&
         rewrite_kernels(variant, relax, &variant->target);
}
