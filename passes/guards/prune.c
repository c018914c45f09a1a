// Removes from checks and guards whatever is already known where they are tested.
#include "ir/tensor/conditions.h"
#include "passes/guards/guards.h"
#include "passes/guards/logic.h"

// Enough to find what people write, while a long list of guards stays quick.
enum { GUARDS_COMPARED_TOGETHER = 8 };

bool prune_checks(Unit *unit) {
  Function *function = unit->function;
  Ir *ir = function->ir;
  const Facts *all = ir->facts;
  bool changed = false;
  int kept = 0;
  ir->facts = NULL;
  FOR_EACH (check, function->checks) {
    const Expr *pruned = prune_condition(function, (Exprs){0}, check.condition);
    ir->facts = facts_assume(ir->facts, check.condition, true);
    changed |= pruned != check.condition;
    if (expr_is_number(pruned, false))
      report(ir->diagnostics, SEVERITY_WARNING, check.position,
             "every call of '%s' fails, because this check never holds: %s", function->op,
             check.reason);
    check.condition = pruned;
    if (!expr_is_number(pruned, true))
      function->checks.items[kept++] = check;
  }
  function->checks.count = kept;
  ir->facts = all;
  return changed;
}

static bool is_covered(const Function *function, const Expr *condition, const Guard *earlier,
                       int count) {
  Exprs claims = {0};
  PUSH(function->ir->arena, claims, condition);
  for (int i = 0; i < count; i++)
    PUSH(function->ir->arena, claims, expr_unary(PRIM_NOT, earlier[i].condition));
  return are_contradictory(function, claims);
}

// Warns and says so if the first `count` guards take every call that this one would.
static bool is_shadowed(const Function *function, Guard guard, int count) {
  Diagnostics *diagnostics = function->ir->diagnostics;
  const Guard *earlier = function->guards.items;
  for (int i = 0; i < count; i++)
    if (is_covered(function, guard.condition, &earlier[i], 1)) {
      report(diagnostics, SEVERITY_WARNING, guard.position,
             "the variant for '%s' can never be reached, since '%s' matches first; put the "
             "narrower guard first, or remove it",
             guard.text, earlier[i].text);
      return true;
    }
  if (count < 2 || count > GUARDS_COMPARED_TOGETHER ||
      !is_covered(function, guard.condition, earlier, count))
    return false;
  report(diagnostics, SEVERITY_WARNING, guard.position,
         "the variant for '%s' can never be reached, since the guards before it cover it; move it "
         "up, or remove it",
         guard.text);
  return true;
}

static bool has_constant_part(const Expr *condition) {
  Exprs nodes = expr_nodes(condition);
  FOR_EACH (node, nodes)
    if (node->kind == EXPR_CONSTANT && node->type == TYPE_BOOL)
      return true;
  return false;
}

bool prune_guards(Unit *unit) {
  Function *function = unit->function;
  bool changed = false;
  int kept = 0;
  FOR_EACH (guard, function->guards) {
    // A guard that tests a generic is meant to hold for only some of its values, and no user wrote
    // one that has a body.
    bool is_deliberate =
        guard.stages.count || (function->generics.count && has_constant_part(guard.condition));
    const Expr *pruned = prune_condition(function, (Exprs){0}, guard.condition);
    changed |= pruned != guard.condition;
    guard.condition = pruned;
    if (guard.stages.count && expr_is_number(pruned, true))
      function->stages = guard_body(function, &guard, &function->ir->facts).stages;
    if (pruned->kind == EXPR_CONSTANT && !is_deliberate)
      report(function->ir->diagnostics, SEVERITY_WARNING, guard.position,
             pruned->constant.bits
                 ? "'%s' always holds, so the general variant serves; remove it"
                 : "the variant for '%s' can never be reached, since that never holds; remove it",
             guard.text);
    if (pruned->kind != EXPR_CONSTANT && !is_shadowed(function, guard, kept))
      function->guards.items[kept++] = guard;
  }
  changed |= kept < function->guards.count;
  function->guards.count = kept;
  return changed;
}
