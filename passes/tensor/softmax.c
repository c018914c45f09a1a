// A softmax multiplies by the reciprocal of its sum. That is a division by a sum which differs in
// the last place, as it might from being added in another order. The sum is at least 1, so its
// reciprocal is a normal number, or else it is 0 and so is every term.
#include "passes/tensor/shift.h"
#include "passes/tensor/tensor.h"

static bool sums_shifted_exp(const Stage *stage) {
  const Expr *term = stage->kind == STAGE_REDUCE && stage->reduced.count == 1
                         ? reduced_term(tensor_at(stage->fields[0].tensor, stage->axes), PRIM_ADD,
                                        stage->reduced.items[0])
                         : NULL;
  term = term ? through_map(term) : NULL;
  return term && expr_is_prim(term, PRIM_EXP) &&
         is_shifted_along(term->operands[0], stage->reduced.items[0]);
}

static const Expr *without_sign(const Expr *expr) {
  return expr_is_prim(expr, PRIM_NEG) ? expr->operands[0] : expr;
}

// Any other use would show the sum's own bits. A gradient also asks whether it is 0.
static void forget_other_uses(Map *sums, const Stage *stage) {
  Exprs nodes = stage_nodes(stage);
  FOR_EACH (node, nodes)
    for (int i = 0; i < node->count; i++) {
      const Expr *operand = without_sign(node->operands[i]);
      bool hides_bits = (expr_is_prim(node, PRIM_DIV) && i == 1) || without_sign(node) == operand ||
                        (expr_is_prim(node, PRIM_EQ) && expr_is_number(node->operands[1], 0));
      if (operand->kind == EXPR_LOAD && !hides_bits)
        map_put(sums, operand->tensor, NULL);
    }
  for (int i = 0; i < stage->field_count; i++)
    if (without_sign(stage->fields[i].value)->kind == EXPR_LOAD)
      map_put(sums, without_sign(stage->fields[i].value)->tensor, NULL);
  Tensors operands = stage_operands(stage);
  FOR_EACH (operand, operands)
    map_put(sums, operand, NULL);
}

// `sums` has the sum that each divisor is, or guards.
static const Tensor *sum_behind(const Map *sums, const Expr *divisor) {
  const Tensor *sum = divisor && divisor->kind == EXPR_LOAD ? map_get(sums, divisor->tensor) : NULL;
  return sum ? map_get(sums, sum) : NULL;
}

static const Expr *multiply(Rewriter *rewriter, const Expr *expr) {
  const Expr *sum = expr_is_prim(expr, PRIM_DIV) ? expr->operands[1] : NULL;
  if (!sum_behind(rewriter->state, sum) || expr_is_number(expr->operands[0], 1))
    return expr;
  return expr_binary(PRIM_MUL, expr->operands[0],
                     expr_binary(PRIM_DIV, expr_int(expr->ir, expr->type, 1), sum));
}

bool invert_softmax_sums(Function *function) {
  Map sums = {.arena = function->ir->arena};
  FOR_EACH (stage, function->stages) {
    const Field *field = &stage->fields[0];
    const Tensor *sum = stage->kind == STAGE_MAP && !field->tensor->param
                            ? sum_behind(&sums, guarded_divisor(field->value))
                            : NULL;
    if (sums.count && !sum)
      forget_other_uses(&sums, stage);
    if (function->numerics.math != MATH_STRICT && !field->tensor->param && sums_shifted_exp(stage))
      sum = field->tensor;
    if (sum)
      map_put(&sums, field->tensor, sum);
  }
  return sums.count && rewrite_stages(function, multiply, &sums);
}
