// Removes the casts that cannot change a value: to the same type, and through a type that holds
// every value of the source. A cast that rounds, wraps or saturates always stays.
#include "ir/tensor/rewrite.h"
#include "passes/tensor/tensor.h"

// Whether `source` to `result` gives what `source` to `middle` to `result` does.
static bool can_skip(DType source, DType middle, DType result) {
  bool wraps = !type_is_float(source) && type_is_integer(result);
  if (type_holds(middle, source))
    // Out of range, an integer wraps where a float saturates.
    return !(wraps && type_is_float(middle)) || type_holds(result, source);
  // Wrapping to fewer bits does not depend on the bits above them.
  return wraps && type_is_integer(middle) && type_bytes(result) <= type_bytes(middle);
}

static const Expr *remove_cast(Rewriter *rewriter, const Expr *expr) {
  if (!expr_is_prim(expr, PRIM_CAST) && !expr_is_prim(expr, PRIM_BITCAST))
    return expr;
  const Expr *operand = expr->operands[0];
  if (operand->type == expr->type)
    return operand;
  if (!expr_is_prim(operand, expr->prim))
    return expr;
  const Expr *source = operand->operands[0];
  if (expr->prim == PRIM_CAST && !can_skip(source->type, operand->type, expr->type))
    return expr;
  return remove_cast(rewriter, expr_prim(expr->prim, expr->type, &source));
}

bool remove_casts(Function *function) {
  return rewrite_stages(function, remove_cast, NULL);
}
