// A load gives any value where its guard fails, and so does arithmetic on floats that uses it.
#include "passes/schedule/cutoffs.h"

#include "ir/tensor/conditions.h"
#include "passes/guards/logic.h"

enum { DEEPEST_TERM = 7 };

const Var *cutoff_axis(const Expr *cutoff) {
  const Expr *position = expr_is_prim(cutoff, PRIM_LT) ? cutoff->operands[0] : NULL;
  return position && position->kind == EXPR_INDEX ? index_as_var(position->indices[0]) : NULL;
}

static bool is_cutoff(const Stage *stage, const Expr *condition) {
  const Var *axis = cutoff_axis(condition);
  const Expr *length = condition->operands[1];
  if (!axis || !axes_contain(stage->axes, axis) || !length->has_loads || length->has_checks ||
      axes_contain(length->axes, axis) || axes_meet(length->axes, stage->reduced))
    return false;
  Exprs nodes = stage_nodes(stage);
  FOR_EACH (node, nodes)
    if ((node->kind == EXPR_PRIM && prim_is_check(node->prim) &&
         !includes_condition(node->operands[1], condition)) ||
        (node->kind == EXPR_LOAD && tensor_is_local(node->tensor) &&
         !axes_meet(node->axes, stage->reduced)))
      return false;
  return true;
}

static const Expr *cutoff_in(const Stage *stage, const Expr *term, int depth) {
  Exprs parts = term->kind == EXPR_LOAD && load_guard(term) ? parts_of(load_guard(term), PRIM_AND)
                                                            : (Exprs){0};
  FOR_EACH (part, parts)
    if (is_cutoff(stage, part))
      return part;
  bool converts = expr_is_prim(term, PRIM_CAST) || expr_is_prim(term, PRIM_BITCAST) ||
                  expr_is_prim(term, PRIM_SHL);
  bool is_strict = converts || (term->kind == EXPR_PRIM && type_is_float(term->type) &&
                                (term->prim == PRIM_FMA || term->prim == PRIM_MUL ||
                                 term->prim == PRIM_ADD || term->prim == PRIM_SUB));
  const Expr *cutoff = NULL;
  for (int i = 0; is_strict && depth && !cutoff && i < term->count; i++)
    cutoff = cutoff_in(stage, term->operands[i], depth - 1);
  return cutoff;
}

const Expr *find_cutoff(const Stage *stage) {
  return stage->kind == STAGE_REDUCE && stage->field_count == 1 &&
                 type_is_float(stage->fields[0].tensor->type)
             ? cutoff_in(stage, stage->fields[0].value, DEEPEST_TERM)
             : NULL;
}
