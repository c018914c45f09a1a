// Expressions are hash-consed, so a reduction's term is moved to its reader's axes and compared.
#include "passes/tensor/shift.h"

#include <float.h>

#include "ir/tensor/rewrite.h"
#include "passes/tensor/tensor.h"

const Expr *through_map(const Expr *expr) {
  return load_producer(expr, STAGE_MAP) ? load_inlined(expr) : expr;
}

const Expr *reduced_term(const Expr *load, Prim prim, const Var *axis) {
  const Stage *stage = load_producer(load, STAGE_REDUCE);
  if (!stage || load_guard(load) || stage->reduced.count != 1 || axes_contain(load->axes, axis))
    return NULL;
  const Var *own = stage->reduced.items[0];
  const Expr *update = stage->fields[0].value;
  if (own->begin != axis->begin || own->end != axis->end || axis_is_ragged(own) ||
      !expr_is_prim(update, prim) || update->operands[0]->kind != EXPR_STATE ||
      update->operands[1]->has_state)
    return NULL;
  Rewriter rewriter = rewriter_create(load->ir, NULL, NULL);
  map_put(&rewriter.vars, own, axis->index);
  FOR_EACH (kept, stage->axes)
    map_put(&rewriter.vars, kept, load->indices[kept_at]);
  return rewrite_expr(&rewriter, update->operands[1]);
}

const Expr *guarded_divisor(const Expr *expr) {
  if (!expr_is_prim(expr, PRIM_SELECT) || !expr_is_number(expr->operands[1], 1))
    return NULL;
  const Expr *test = through_map(expr->operands[0]);
  bool tests_for_zero = expr_is_prim(test, PRIM_EQ) && test->operands[0] == expr->operands[2] &&
                        expr_is_number(test->operands[1], 0);
  return tests_for_zero ? expr->operands[2] : NULL;
}

bool starts_from_lowest(const Tensor *maximum) {
  double initial = scalar_to_double(maximum->stage->fields[0].initial->constant);
  return initial <= (maximum->type == TYPE_F64 ? -DBL_MAX : -FLT_MAX);
}

bool is_shifted_along(const Expr *difference, const Var *axis) {
  return expr_is_prim(difference, PRIM_SUB) &&
         reduced_term(difference->operands[1], PRIM_MAX, axis) == difference->operands[0] &&
         starts_from_lowest(difference->operands[1]->tensor);
}

static bool is_shifted(const Expr *difference) {
  FOR_EACH (axis, difference->axes)
    if (is_shifted_along(difference, axis))
      return true;
  return false;
}

// The tensor `m` of `exp(x - m[i])`, also if a map holds the difference; else NULL.
static const Tensor *shift_of_exp(const Expr *expr) {
  const Expr *exponent = expr_is_prim(expr, PRIM_EXP) ? through_map(expr->operands[0]) : NULL;
  return exponent && expr_is_prim(exponent, PRIM_SUB) ? exponent->operands[1]->tensor : NULL;
}

// The set of those that are anywhere subtracted from something not known to be one of their terms.
static Map find_unsure_shifts(const Function *function) {
  Map unsure = {.arena = function->ir->arena};
  FOR_EACH (stage, function->stages) {
    Exprs nodes = stage_nodes(stage);
    FOR_EACH (node, nodes) {
      const Tensor *shift = shift_of_exp(node);
      if (shift && !is_shifted(through_map(node->operands[0])))
        map_add(&unsure, shift);
    }
  }
  return unsure;
}

static const Expr *shorten_exp(Rewriter *rewriter, const Expr *expr) {
  const Tensor *shift = shift_of_exp(expr);
  return shift && !map_get(rewriter->state, shift)
             ? expr_unary(PRIM_EXP_NONPOSITIVE, expr->operands[0])
             : expr;
}

// A maximum's exponentials all get the shorter formula, or none does. They may be copies of one
// value, read through different subscripts, and must then have the same bits.
bool shorten_shifted_exps(Function *function) {
  Map unsure = find_unsure_shifts(function);
  return rewrite_stages(function, shorten_exp, &unsure);
}
