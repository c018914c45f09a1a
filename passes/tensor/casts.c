// The rule of `simplify` for casts. It removes those that cannot change a value: to the same type,
// and through a type that holds every value of the source. A cast that rounds, wraps or saturates
// always stays.
#include "ir/remarks.h"
#include "ir/tensor/conditions.h"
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

static void remark_on_cast(const Expr *cast, RemarkKind kind, const char *reason) {
  Ir *ir = cast->ir;
  if (cast->prim == PRIM_CAST && (cast->has_loads || cast->axes.count))
    REMARK(ir, kind, cast->position,
           arena_format(ir->arena, "%s to %s", type_name(cast->operands[0]->type),
                        type_name(cast->type)),
           "%s", reason);
}

const Expr *cast_rule(Rewriter *rewriter, const Expr *expr) {
  if (!expr_is_prim(expr, PRIM_CAST) && !expr_is_prim(expr, PRIM_BITCAST))
    return expr;
  const Expr *operand = expr->operands[0];
  if (operand->type == expr->type) {
    remark_on_cast(expr, REMARK_CAST_REMOVED, "the value has that type already");
    return operand;
  }
  if (!expr_is_prim(operand, expr->prim))
    return expr;
  const Expr *source = operand->operands[0];
  if (expr->prim == PRIM_CAST && !can_skip(source->type, operand->type, expr->type))
    return expr;
  bool undoes = source->type == expr->type;
  remark_on_cast(operand, REMARK_CAST_REMOVED,
                 undoes ? "the next cast gives back the same value"
                        : "the next cast gives the same without it");
  return undoes ? source : cast_rule(rewriter, expr_prim(expr->prim, expr->type, &source));
}

static const char *effect_of_cast(DType source, DType result) {
  if (type_holds(result, source))
    return type_is_short_float(source) ? "widens for arithmetic" : "widens exactly";
  if (result == TYPE_BOOL)
    return "compares with zero";
  if (type_is_float(result))
    return "rounds";
  return type_is_float(source) ? "truncates and saturates" : "wraps";
}

// Such a cast is of the compiler's own making, or changes nothing.
static bool keeps_an_index(const Expr *cast) {
  const Expr *operand = cast->operands[0];
  return operand->kind == EXPR_INDEX && type_is_integer(cast->type) &&
         operand->indices[0]->range.low >= type_range(cast->type).low &&
         operand->indices[0]->range.high <= type_range(cast->type).high;
}

void remark_on_kept_casts(const Function *function) {
  remarks_withdraw(function->ir, REMARK_CAST_KEPT);
  FOR_EACH (stage, function->stages) {
    Exprs nodes = stage_nodes(stage);
    FOR_EACH (node, nodes)
      if (expr_is_prim(node, PRIM_CAST) && !keeps_an_index(node))
        remark_on_cast(node, REMARK_CAST_KEPT, effect_of_cast(node->operands[0]->type, node->type));
  }
}
