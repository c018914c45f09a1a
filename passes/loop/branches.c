// Selects that are worth a branch. Where a condition on indices has one value in all lanes, as it
// does away from the seams of a `concatenate` or the border of a `pad`, only the chosen side is
// computed, and its loads need no masks.
#include "ir/tensor/conditions.h"
#include "passes/estimate.h"
#include "passes/loop/lowering.h"

enum { WORTH_SKIPPING = 16, CONDITION_DEPTH = 8 };

bool varies(const Lowering *lowering, const Expr *expr) {
  return axes_contain(expr->axes, lowering->lanes.axis) ||
         axes_contain(expr->axes, lowering->lanes.lane) ||
         (expr->has_state && lowering->lanes.count > 1);
}

// A scalar that is true only if `condition` has `value` in all lanes.
static Instr *test_all_lanes(Lowering *lowering, const Expr *condition, bool value, int depth) {
  InstrBuilder *builder = &lowering->builder;
  if (!varies(lowering, condition)) {
    Instr *scalar = lower_expr(lowering, condition);
    return value ? scalar : build_unary(builder, PRIM_NOT, scalar);
  }
  if (expr_is_prim(condition, PRIM_NOT))
    return test_all_lanes(lowering, condition->operands[0], !value, depth);
  if (depth && (expr_is_prim(condition, PRIM_AND) || expr_is_prim(condition, PRIM_OR))) {
    Instr *first = test_all_lanes(lowering, condition->operands[0], value, depth - 1);
    Instr *second = test_all_lanes(lowering, condition->operands[1], value, depth - 1);
    return build_binary(builder, (condition->prim == PRIM_AND) == value ? PRIM_AND : PRIM_OR, first,
                        second);
  }
  const Var *lane = lowering->lanes.lane;
  Comparison comparison;
  const Index *stride = NULL;
  if (!condition->has_loads && !condition->has_state &&
      expr_as_comparison(rewrite_expr(&lowering->point->resolver, condition), &comparison) &&
      !comparison.within && (comparison.prim == PRIM_LT || comparison.prim == PRIM_LE))
    stride = index_stride(index_sub(comparison.left, comparison.right), lane);
  if (!stride || (stride->range.low < 0 && stride->range.high > 0))
    return build_int(builder, TYPE_BOOL, false);
  // The comparison is monotonic along the lanes, so the worst of them speaks for all.
  bool last_is_worst = (stride->range.low >= 0) == value;
  const Index *worst = last_is_worst ? index_plus(lane->end, -1) : lane->begin;
  Instr *left = lower_index(lowering, index_substitute(comparison.left, lane, worst));
  Instr *holds =
      build_binary(builder, comparison.prim, left,
                   lower_index(lowering, index_substitute(comparison.right, lane, worst)));
  return value ? holds : build_unary(builder, PRIM_NOT, holds);
}

static Instr *lower_side(Lowering *lowering, const Expr *select, bool value, int lanes) {
  const Expr *condition = select->operands[0];
  enter_scope(lowering);
  ValueScope *scope = lowering->point->scope;
  map_put(&scope->values, condition, build_int(&lowering->builder, TYPE_BOOL, value));
  scope->facts =
      facts_assume(scope->facts, rewrite_expr(&lowering->point->resolver, condition), value);
  Instr *result = lower_expr(lowering, select->operands[value ? 1 : 2]);
  leave_scope(lowering);
  return build_broadcast(&lowering->builder, result, lanes);
}

static Instr *lower_both_sides(Lowering *lowering, const Expr *select, int lanes) {
  enter_scope(lowering);
  Instr *operands[MAX_OPERANDS];
  for (int i = 0; i < MAX_OPERANDS; i++)
    operands[i] = lower_expr(lowering, select->operands[i]);
  leave_scope(lowering);
  InstrBuilder *builder = &lowering->builder;
  return build_broadcast(builder, build_prim(builder, PRIM_SELECT, select->type, operands), lanes);
}

// What both sides need is computed once, before the branch.
static void lower_common_part(Lowering *lowering, const Expr *select) {
  ExprWalk first = expr_walk(lowering->ir);
  walk_expr(&first, select->operands[1]);
  Exprs second = expr_nodes(select->operands[2]);
  FOR_EACH_REVERSED (node, second)
    if (node->type != TYPE_BOOL && (node->has_loads || node->has_state) && walk_has(&first, node))
      lower_expr(lowering, node);
}

static bool is_worth_a_branch(const Expr *select) {
  ExprWalk walk = expr_walk(select->ir);
  walk_expr(&walk, select->operands[1]);
  walk_expr(&walk, select->operands[2]);
  FOR_EACH (node, walk.order)
    if (node->kind == EXPR_LOAD && load_guard(node))
      return true;
  return estimate_cost(walk.order) >= WORTH_SKIPPING;
}

static Instr *lower_rare_select(Lowering *lowering, const Expr *select, int lanes) {
  InstrBuilder *builder = &lowering->builder;
  Instr *usual = build_broadcast(builder, lower_expr(lowering, select->operands[2]), lanes);
  Instr *branch = begin_if(builder, build_any(builder, lower_expr(lowering, select->operands[0])));
  branch->is_rare = true;
  begin_else(builder, branch, lower_both_sides(lowering, select, lanes));
  return end_if(builder, branch, usual);
}

static Instr *lower_unless_all_true(Lowering *lowering, const Expr *select, Instr *all_false,
                                    int lanes) {
  InstrBuilder *builder = &lowering->builder;
  if (!varies(lowering, select->operands[0]) || instr_is(all_false, true))
    return lower_side(lowering, select, false, lanes);
  if (instr_is(all_false, false))
    return lower_both_sides(lowering, select, lanes);
  Instr *branch = begin_if(builder, all_false);
  begin_else(builder, branch, lower_side(lowering, select, false, lanes));
  int budget = lowering->point->budget;
  lowering->point->budget = 0;
  Instr *mixed = lower_both_sides(lowering, select, lanes);
  lowering->point->budget = budget;
  return end_if(builder, branch, mixed);
}

// A mask over indices is not computed here, since only the side for mixed lanes needs it.
static Verdict settle(Lowering *lowering, const Expr *condition) {
  Point *point = lowering->point;
  if (varies(lowering, condition) && !condition->has_loads && !condition->has_state &&
      !condition->has_checks)
    return decide(point->scope->facts, rewrite_expr(&point->resolver, condition));
  const Instr *value = lower_expr(lowering, condition);
  return value->opcode != OP_CONSTANT ? UNKNOWN : value->number ? ALWAYS : NEVER;
}

Instr *lower_branching_select(Lowering *lowering, const Expr *select) {
  InstrBuilder *builder = &lowering->builder;
  const Expr *condition = select->operands[0];
  int lanes = varies(lowering, select) ? lowering->lanes.count : 1;
  if (expr_is_prim(condition, PRIM_RARELY))
    return lower_rare_select(lowering, select, lanes);
  Verdict verdict = settle(lowering, condition);
  if (verdict != UNKNOWN)
    return lower_expr(lowering, select->operands[verdict == ALWAYS ? 1 : 2]);
  // A branch on data is predictable only if it stays the same for many elements.
  bool is_erratic =
      condition->has_state || (condition->has_loads && (lanes == 1 || varies(lowering, condition)));
  if (lowering->point->budget <= 0 || is_erratic || !is_worth_a_branch(select))
    return NULL;
  Instr *all_true = test_all_lanes(lowering, condition, true, CONDITION_DEPTH);
  Instr *all_false = test_all_lanes(lowering, condition, false, CONDITION_DEPTH);
  if (instr_is(all_true, true))
    return lower_side(lowering, select, true, lanes);
  if (instr_is(all_true, false))
    return instr_is(all_false, false) ? NULL
                                      : lower_unless_all_true(lowering, select, all_false, lanes);
  lower_common_part(lowering, select);
  Instr *branch = begin_if(builder, all_true);
  begin_else(builder, branch, lower_side(lowering, select, true, lanes));
  return end_if(builder, branch, lower_unless_all_true(lowering, select, all_false, lanes));
}
