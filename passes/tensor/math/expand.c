// The pass that replaces each mathematical function by its formula.
#include "ir/schedule/rewrite.h"
#include "passes/tensor/math/functions.h"
#include "passes/tensor/math/math.h"

static const struct {
  UnaryFormula *unary;
  BinaryFormula *binary;
} formulas[PRIM_COUNT] = {
    [PRIM_EXP] = {.unary = expand_exp},
    [PRIM_EXP2] = {.unary = expand_exp2},
    [PRIM_EXPM1] = {.unary = expand_expm1},
    [PRIM_LOG] = {.unary = expand_log},
    [PRIM_LOG2] = {.unary = expand_log2},
    [PRIM_LOG10] = {.unary = expand_log10},
    [PRIM_LOG1P] = {.unary = expand_log1p},
    [PRIM_POW] = {.binary = expand_pow},
    [PRIM_CBRT] = {.unary = expand_cbrt},
    [PRIM_HYPOT] = {.binary = expand_hypot},
    [PRIM_SIN] = {.unary = expand_sin},
    [PRIM_COS] = {.unary = expand_cos},
    [PRIM_TAN] = {.unary = expand_tan},
    [PRIM_ASIN] = {.unary = expand_asin},
    [PRIM_ACOS] = {.unary = expand_acos},
    [PRIM_ATAN] = {.unary = expand_atan},
    [PRIM_ATAN2] = {.binary = expand_atan2},
    [PRIM_SINH] = {.unary = expand_sinh},
    [PRIM_COSH] = {.unary = expand_cosh},
    [PRIM_TANH] = {.unary = expand_tanh},
    [PRIM_ASINH] = {.unary = expand_asinh},
    [PRIM_ACOSH] = {.unary = expand_acosh},
    [PRIM_ATANH] = {.unary = expand_atanh},
    [PRIM_ERF] = {.unary = expand_erf},
    [PRIM_SIGMOID] = {.unary = expand_sigmoid},
    [PRIM_ROUGH_EXP2] = {.unary = expand_exp2},
    [PRIM_EXP_NONPOSITIVE] = {.unary = exp_of_nonpositive},
};

static const Expr *expand_function(const Expr *expr, const Target *target) {
  if (expr->kind != EXPR_PRIM || !prim_info(expr->prim)->is_math ||
      (expr->prim == PRIM_ROUGH_EXP2 && expr->type == TYPE_F32 && target->is_preview))
    return expr;
  if (expr->count == 1)
    return formulas[expr->prim].unary(target, expr->operands[0]);
  return formulas[expr->prim].binary(target, expr->operands[0], expr->operands[1]);
}

static const Expr *expand_node(Rewriter *rewriter, const Expr *expr) {
  return expand_function(expr, rewriter->state);
}

const Expr *expr_expand_root(const Expr *expr, const Target *target) {
  const Expr *formula = expand_function(expr, target);
  return formula != expr ? formula : expr_legalize_root(expr, target);
}

const Expr *expr_expand_math(const Expr *expr, const Target *target) {
  Rewriter rewriter = rewriter_create(expr->ir, expand_node, (void *)target);
  return rewrite_expr(&rewriter, expr);
}

bool expand_math(Variant *variant) {
  return rewrite_kernels(variant, expand_node, &variant->target);
}
