// A value is late if it needs a fold, and so all the keys. Two rules take what is late out of a sum
// over the keys, where `r` and `u` are late values of the row and `shift` is anything:
//
//   sum(x[j] * r)              = sum(x[j]) * r, and likewise for a divisor
//   sum(x[j] * exp(t[j] - u))  = sum(x[j] * exp(t[j] - shift)) * exp(shift - u)
//
// They apply only to sums that have such an exponential, whose `t` the chain takes the maximum of.
// Neither passes a rounding cast, whose result depends on the scale, or a select, which can hide
// that `r` is NaN.
#include "passes/schedule/chains/weights.h"

#include "ir/tensor/rewrite.h"
#include "passes/tensor/shift.h"

static const Expr *inline_map(Rewriter *rewriter, const Expr *expr) {
  const Stage *map = load_producer(expr, STAGE_MAP);
  return map && part_of(rewriter->state, map) == PART_MAP
             ? rewrite_expr(rewriter, map->fields[0].value)
             : expr;
}

static bool is_late(const Chain *chain, const Expr *expr) {
  Exprs nodes = expr_nodes(expr);
  FOR_EACH (node, nodes)
    if (node->kind == EXPR_LOAD && node->tensor->stage &&
        part_of(chain, node->tensor->stage) != PART_HEAD)
      return true;
  return false;
}

static bool is_of_row(const Chain *chain, const Expr *expr) {
  return !axes_without(expr->axes, chain->rows).count && !expr->has_state;
}

const Expr *apply_curve(const Weighting *weighting, const Expr *difference) {
  return expr_replace(weighting->curve, weighting->difference, difference);
}

static const Expr *take_weight(const Chain *chain, Weighting *weighting, KeySum *sum,
                               const Expr *exponential) {
  const Expr *difference = exponentiated_difference(exponential);
  if (!difference || difference->operands[0] != weighting->term || sum->subtracted ||
      !is_of_row(chain, difference->operands[1]))
    return NULL;
  const Expr *curve =
      expr_unary(exponential->prim == PRIM_EXP2 ? PRIM_EXP2 : PRIM_EXP,
                 expr_replace(exponential->operands[0], difference, weighting->difference));
  if (weighting->curve && curve != weighting->curve)
    return NULL;
  weighting->curve = curve;
  sum->subtracted = difference->operands[1];
  return weighting->weight;
}

static void take_factor(KeySum *sum, Prim prim, const Expr *late) {
  const Expr *so_far = sum->factor ? sum->factor : expr_int(late->ir, late->type, 1);
  sum->factor = sum->factor || prim == PRIM_DIV ? expr_binary(prim, so_far, late) : late;
}

// A product without its late parts, which go to `sum`; or NULL if that cannot be done.
static const Expr *take_late_parts(const Chain *chain, Weighting *weighting, KeySum *sum,
                                   const Expr *expr) {
  if (!is_late(chain, expr))
    return expr;
  if (!expr_is_prim(expr, PRIM_MUL) && !expr_is_prim(expr, PRIM_DIV))
    return take_weight(chain, weighting, sum, expr);
  for (int side = expr->prim == PRIM_DIV; side < 2; side++)
    if (is_of_row(chain, expr->operands[side]) && is_late(chain, expr->operands[side])) {
      take_factor(sum, expr->prim, expr->operands[side]);
      return take_late_parts(chain, weighting, sum, expr->operands[1 - side]);
    }
  if (expr->prim == PRIM_DIV && is_late(chain, expr->operands[1]))
    return NULL;
  const Expr *left = take_late_parts(chain, weighting, sum, expr->operands[0]);
  const Expr *right = take_late_parts(chain, weighting, sum, expr->operands[1]);
  return left && right ? expr_binary(expr->prim, left, right) : NULL;
}

static bool weigh_sum(const Chain *chain, Weighting *weighting, KeySum *sum) {
  const Expr *update = sum->update;
  const Expr *term = added_term(update);
  const Expr *merge = sum->stage->fields[0].merge;
  term = term && !term->has_state && expr_is_prim(merge, PRIM_ADD) &&
                 term->type == weighting->term->type
             ? take_late_parts(chain, weighting, sum, term)
             : NULL;
  if (!term || !sum->subtracted)
    return false;
  const Expr *state = expr_state(term->ir, term->type, 0);
  sum->update = update->prim == PRIM_FMA && expr_is_prim(term, PRIM_MUL)
                    ? expr_ternary(PRIM_FMA, term->operands[0], term->operands[1], state)
                    : expr_binary(PRIM_ADD, state, term);
  return true;
}

static bool is_maximum(const Chain *chain, const Stage *stage, const Expr *update) {
  return part_of(chain, stage) == PART_FOLD && expr_is_prim(update, PRIM_MAX) &&
         type_is_float(update->type) && update->operands[0]->kind == EXPR_STATE &&
         !update->operands[1]->has_state && !is_late(chain, update) &&
         stage->fields[0].initial->kind == EXPR_CONSTANT &&
         starts_from_lowest(stage->fields[0].tensor);
}

bool find_weighting(const Chain *chain, Weighting *weighting) {
  Ir *ir = chain->key->end->ir;
  Rewriter inliner = rewriter_create(ir, inline_map, (void *)chain);
  *weighting = (Weighting){0};
  FOR_EACH (stage, chain->stages) {
    if (!axes_contain(stage->reduced, chain->key))
      continue;
    if (stage->field_count > 1)
      return false;
    const Expr *update = rewrite_expr(&inliner, stage->fields[0].value);
    if (weighting->maximum || !is_maximum(chain, stage, update)) {
      PUSH(ir->arena, weighting->sums, (KeySum){stage, update, NULL, NULL});
      continue;
    }
    weighting->maximum = stage;
    weighting->term = update->operands[1];
    // No update has these.
    weighting->weight = expr_other(ir, update->type, 0);
    weighting->difference = expr_other(ir, update->type, 1);
  }
  FOR_EACH (sum, weighting->sums)
    if (is_late(chain, sum.update) &&
        (!weighting->maximum || !weigh_sum(chain, weighting, &weighting->sums.items[sum_at])))
      return false;
  return weighting->curve != NULL;
}
