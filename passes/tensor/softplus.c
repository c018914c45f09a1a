// tanh(softplus(x)), which is most of Mish, takes one exponential and no logarithm. With
// n = e^x (e^x + 2) it is n / (n + 2), in which nothing cancels.
#include "passes/tensor/tensor.h"

enum { SATURATED = 20 }; // from here on it rounds to 1, also in f64

static const Expr *operand_of(const Expr *expr, Prim prim) {
  return expr && expr_is_prim(expr, prim) ? expr->operands[0] : NULL;
}

// The x of log1p(e^x) or log(1 + e^x), or NULL.
static const Expr *plain_argument(const Expr *expr) {
  const Expr *sum = operand_of(expr, PRIM_LOG);
  const Expr *power = operand_of(expr, PRIM_LOG1P);
  for (int i = 0; i < 2 && operand_of(sum, PRIM_ADD); i++)
    power = expr_is_number(sum->operands[i], 1) ? sum->operands[1 - i] : power;
  return operand_of(power, PRIM_EXP);
}

// The same also for the forms that cannot overflow: max(x, 0) + log1p(e^-|x|), as `logaddexp` has
// it, and x itself beyond a threshold.
static const Expr *softplus_argument(const Expr *expr) {
  const Expr *test = operand_of(expr, PRIM_SELECT);
  const Expr *threshold = operand_of(test, PRIM_LT);
  if (threshold && threshold->kind == EXPR_CONSTANT &&
      scalar_to_double(threshold->constant) >= SATURATED && test->operands[1] == expr->operands[1])
    return plain_argument(expr->operands[2]) == expr->operands[1] ? expr->operands[1] : NULL;
  const Expr *x = operand_of(operand_of(expr, PRIM_ADD), PRIM_MAX);
  if (!x || !expr_is_number(expr->operands[0]->operands[1], 0))
    return plain_argument(expr);
  const Expr *zero = expr_float(x->ir, x->type, 0);
  const Expr *below = expr_unary(PRIM_NEG, expr_unary(PRIM_ABS, x));
  const Expr *rest = plain_argument(expr->operands[1]);
  return rest == below || rest == expr_select(expr_binary(PRIM_EQ, x, zero), zero, below) ? x
                                                                                          : NULL;
}

static const Expr *shorten(Rewriter *rewriter, const Expr *expr) {
  const Expr *x = expr_is_prim(expr, PRIM_TANH) ? softplus_argument(expr->operands[0]) : NULL;
  if (!x)
    return expr;
  const Expr *two = expr_float(rewriter->ir, x->type, 2);
  const Expr *power =
      expr_unary(PRIM_EXP, expr_binary(PRIM_MIN, x, expr_float(rewriter->ir, x->type, SATURATED)));
  const Expr *n = expr_binary(PRIM_MUL, power, expr_binary(PRIM_ADD, power, two));
  return expr_binary(PRIM_DIV, n, expr_binary(PRIM_ADD, n, two));
}

bool shorten_softplus(Function *function) {
  return function->numerics.math != MATH_STRICT && rewrite_stages(function, shorten, NULL);
}
