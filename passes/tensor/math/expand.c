// The pass that replaces each mathematical function by its formula.
#include "ir/tensor/rewrite.h"
#include "passes/tensor/math/functions.h"
#include "passes/tensor/math/math.h"
#include "passes/tensor/shift.h"

static const struct {
  UnaryFormula *unary;
  BinaryFormula *binary;
} formulas[PRIM_COUNT] = {
    [PRIM_EXP] = {.unary = expand_exp},         [PRIM_EXP2] = {.unary = expand_exp2},
    [PRIM_EXPM1] = {.unary = expand_expm1},     [PRIM_LOG] = {.unary = expand_log},
    [PRIM_LOG2] = {.unary = expand_log2},       [PRIM_LOG10] = {.unary = expand_log10},
    [PRIM_LOG1P] = {.unary = expand_log1p},     [PRIM_POW] = {.binary = expand_pow},
    [PRIM_CBRT] = {.unary = expand_cbrt},       [PRIM_HYPOT] = {.binary = expand_hypot},
    [PRIM_SIN] = {.unary = expand_sin},         [PRIM_COS] = {.unary = expand_cos},
    [PRIM_TAN] = {.unary = expand_tan},         [PRIM_ASIN] = {.unary = expand_asin},
    [PRIM_ACOS] = {.unary = expand_acos},       [PRIM_ATAN] = {.unary = expand_atan},
    [PRIM_ATAN2] = {.binary = expand_atan2},    [PRIM_SINH] = {.unary = expand_sinh},
    [PRIM_COSH] = {.unary = expand_cosh},       [PRIM_TANH] = {.unary = expand_tanh},
    [PRIM_ASINH] = {.unary = expand_asinh},     [PRIM_ACOSH] = {.unary = expand_acosh},
    [PRIM_ATANH] = {.unary = expand_atanh},     [PRIM_ERF] = {.unary = expand_erf},
    [PRIM_SIGMOID] = {.unary = expand_sigmoid},
};

static const Expr *expand_node(Rewriter *rewriter, const Expr *expr) {
  const Target *target = rewriter->state;
  if (expr->kind != EXPR_PRIM || !prim_info(expr->prim)->is_math)
    return expr;
  if (expr->count == 1)
    return formulas[expr->prim].unary(target, expr->operands[0]);
  return formulas[expr->prim].binary(target, expr->operands[0], expr->operands[1]);
}

const Expr *expr_expand_math(const Expr *expr, const Target *target) {
  Rewriter rewriter = rewriter_create(expr->ir, expand_node, (void *)target);
  return rewrite_expr(&rewriter, expr);
}

typedef struct Shifts {
  const Target *target;
  Map unsure;
} Shifts;

// A maximum's exponentials all get the shorter formula, or none does. They may be copies of one
// value, read through different subscripts, and must then have the same bits.
static const Expr *expand_shifted_exp(Rewriter *rewriter, const Expr *expr) {
  const Shifts *shifts = rewriter->state;
  const Tensor *shift = shift_of_exp(expr);
  return shift && !map_get(&shifts->unsure, shift)
             ? exp_of_nonpositive(shifts->target, expr->operands[0])
             : expr;
}

bool expand_math(Variant *variant) {
  Shifts shifts = {&variant->target, find_unsure_shifts(variant->body)};
  bool changed = rewrite_stages(variant->body, expand_shifted_exp, &shifts);
  return rewrite_stages(variant->body, expand_node, &variant->target) || changed;
}
