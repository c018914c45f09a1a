// A late check is a stage of its own, which fails unless its condition holds or its path is not
// taken. It gives no fact, since the stages after it may run although it does not hold: off its
// path, and on a GPU, where a failure does not stop the kernels that are queued. For `x[:n] + w`,
// with n matched to W:
//
//     map checked: bool[]      require(n == W, true)
//     map sum over i < n       x[i] + w[i] if n == W
//     map y over i < n         select(checked[], sum[i], 0)
//
// The guard keeps the load inside `w`, and the select keeps the check from being dead.
#include "ir/numpy/late_checks.h"

#include "ir/numpy/lengths.h"
#include "ir/tensor/conditions.h"
#include "ir/tensor/rewrite.h"

static bool is_late_check(const Stage *stage) {
  return stage->kind == STAGE_MAP && !stage->axes.count &&
         expr_is_prim(stage->fields[0].value, PRIM_REQUIRE);
}

void add_late_check(Builder *builder, const Expr *condition) {
  const Expr *when = builder->path.uniform;
  const Expr *passes =
      when ? expr_binary(PRIM_OR, expr_unary(PRIM_NOT, when), condition) : condition;
  const Expr *check = expr_binary(PRIM_REQUIRE, passes, expr_bool(builder->ir, true));
  Lengths *lengths = lengths_of(builder);
  lengths->checked_late = facts_assume(lengths->checked_late, condition, true);
  FOR_EACH_REVERSED (stage, builder->function->stages)
    if (is_late_check(stage) && stage->fields[0].value == check)
      return;
  value_map(builder, "checked", (Axes){0}, value_of_expr(check), UNTRUSTED);
}

static const Expr *guard_access(const Tensor *tensor, const Index *const *subscripts,
                                const Expr *guard, const Expr *relied_on) {
  bool is_safe = includes_condition(guard, relied_on) ||
                 prove_in_bounds(facts_assume(NULL, guard, true), tensor, subscripts);
  return is_safe ? guard : expr_both(relied_on, guard);
}

static const Expr *guard_load(Rewriter *rewriter, const Expr *expr) {
  if (expr->kind != EXPR_LOAD)
    return expr;
  return expr_load(expr->tensor, expr->indices,
                   guard_access(expr->tensor, expr->indices, load_guard(expr), rewriter->state));
}

void guard_unproved_accesses(Stage *stage, const Expr *relied_on) {
  Rewriter rewriter = rewriter_create(relied_on->ir, guard_load, (void *)relied_on);
  rewrite_stage(&rewriter, stage);
  if (stage->base)
    stage->condition = guard_access(stage->base, stage->subscripts, stage->condition, relied_on);
}

// A choice costs an inout its update in place, so other results are preferred.
static int cost_of_choosing(const Stage *stage) {
  const Param *param = stage->repeat ? NULL : stage->fields[0].tensor->param;
  if (!param)
    return INT32_MAX;
  return param->kind == PARAM_INOUT ? 1 + param->tensor->rank : 0;
}

static void depend_on(Stage *result, const Expr *passed) {
  const Expr **value = &result->fields[0].value;
  if (result->base)
    result->condition = expr_both(passed, result->condition);
  else
    *value = expr_select(passed, *value, expr_int(passed->ir, (*value)->type, 0));
}

// No stage reads a result yet, so those may move behind the checks.
void keep_late_checks(Builder *builder, int first) {
  Stages *stages = &builder->function->stages;
  const Expr *passed = NULL;
  int cheapest = INT32_MAX - 1;
  for (int i = first; i < stages->count; i++) {
    const Stage *stage = stages->items[i];
    if (is_late_check(stage))
      passed = expr_both(passed, expr_load(stage->fields[0].tensor, NULL, NULL));
    cheapest = cost_of_choosing(stage) < cheapest ? cost_of_choosing(stage) : cheapest;
  }
  if (!passed)
    return;
  passed =
      value_element(value_map(builder, "passed", (Axes){0}, value_of_expr(passed), TRUSTED)).expr;
  Stages results = {0};
  int kept = first;
  for (int i = first; i < stages->count; i++)
    if (cost_of_choosing(stages->items[i]) == cheapest)
      PUSH(builder->ir->arena, results, stages->items[i]);
    else
      stages->items[kept++] = stages->items[i];
  FOR_EACH (result, results) {
    depend_on(result, passed);
    stages->items[kept++] = result;
  }
}
