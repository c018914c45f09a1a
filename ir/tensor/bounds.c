// A check on entry must not refuse a call that would have been fine, so it is used only where the
// extremes of a subscript are really reached: in a box, with no guard.
#include "ir/tensor/bounds.h"

#include "ir/tensor/conditions.h"
#include "ir/tensor/print.h"
#include "ir/tensor/rewrite.h"
#include "kiln/runtime.h"

typedef struct Securer {
  Function *function;
  Axes entered;
} Securer;

typedef struct BoundedAccess {
  const Tensor *tensor;
  const Index *const *subscripts;
  const Expr *guard;
  Axes axes; // it happens at each point of these
} BoundedAccess;

static const char *access_text(BoundedAccess access) {
  Text text = {.arena = access.tensor->ir->arena};
  text_format(&text, "%s[", access.tensor->name);
  for (int i = 0; i < access.tensor->rank; i++)
    text_format(&text, "%s%s", i ? ", " : "", index_text(access.subscripts[i]));
  text_put(&text, "]");
  return text_string(&text);
}

// Says whether a check on entry now covers the subscript.
static bool check_on_entry(Securer *securer, BoundedAccess access, int dimension) {
  Ir *ir = securer->function->ir;
  const Index *extent = access.tensor->shape[dimension];
  const Index *lowest = index_extreme(access.subscripts[dimension], access.axes, SIDE_LOWEST);
  const Index *highest = index_extreme(access.subscripts[dimension], access.axes, SIDE_HIGHEST);
  const Expr *guard = access.guard;
  if (!lowest || !highest || (guard && !is_known_on_entry(guard)))
    return false;
  const Expr *happens = guard;
  FOR_EACH (axis, access.axes)
    if (!prove_less(NULL, axis->begin, axis->end))
      happens = expr_both(happens, condition_less(axis->begin, axis->end));
  if (happens && decide(NULL, happens) == NEVER)
    return true;
  const Facts *facts = facts_assume(NULL, happens, true);
  const Index *zero = index_constant(ir, 0);
  bool too_low = prove_less(facts, lowest, zero);
  if (!guard && (too_low || prove_at_most(facts, extent, highest)))
    fail(ir->diagnostics, ir->position,
         "%s is out of bounds: a subscript reaches %s on an axis of size %s; shorten the range, or "
         "read it under a condition, as in 'x[i - 1] if i > 0 else 0'",
         access_text(access), index_text(too_low ? lowest : highest), index_text(extent));
  const Expr *inside = expr_both(condition_at_most(zero, lowest), condition_less(highest, extent));
  const Expr *is_safe =
      happens ? expr_binary(PRIM_OR, expr_unary(PRIM_NOT, happens), inside) : inside;
  if (!is_known_on_entry(is_safe))
    return false;
  function_require(securer->function, is_safe, KILN_BAD_INDEX,
                   arena_format(ir->arena, "%s is in bounds", access_text(access)));
  return true;
}

// The guard that makes an access safe.
static const Expr *secure(Securer *securer, BoundedAccess access) {
  const Facts *facts = facts_assume(NULL, access.guard, true);
  FOR_EACH (axis, access.axes)
    facts = facts_add_at_most(facts, axis->begin, axis->end, 1);
  const Expr *inside = NULL;
  for (int i = 0; i < access.tensor->rank; i++) {
    const Index *subscript = access.subscripts[i];
    const Index *extent = access.tensor->shape[i];
    bool proved = prove_nonnegative(facts, subscript) && prove_less(facts, subscript, extent);
    if (!proved && !check_on_entry(securer, access, i))
      inside = expr_both(inside, condition_within(subscript, extent));
  }
  if (!inside)
    return access.guard;
  const Expr *when = access.guard ? access.guard : expr_bool(inside->ir, true);
  return expr_both(access.guard, expr_binary(PRIM_CHECK, inside, when));
}

static const Expr *secure_load(Rewriter *rewriter, const Expr *expr) {
  Securer *securer = rewriter->state;
  if (expr->kind != EXPR_LOAD)
    return expr;
  BoundedAccess access = {expr->tensor, expr->indices, load_guard(expr), securer->entered};
  return expr_load(expr->tensor, expr->indices, secure(securer, access));
}

void stage_secure(Function *function, Stage *stage) {
  Position outer = function->ir->position;
  Securer securer = {.function = function};
  Rewriter rewriter = rewriter_create(function->ir, secure_load, &securer);
  // A load in an axis's range happens at each point of the axes before it.
  Axes domain = stage_domain(stage);
  FOR_EACH (axis, domain) {
    const Var *secured = rewrite_axis(&rewriter, axis);
    PUSH(function->ir->arena, securer.entered, secured);
  }
  rewrite_stage(&rewriter, stage);
  if (stage->kind == STAGE_SCATTER)
    stage->condition = secure(
        &securer, (BoundedAccess){stage->base, stage->subscripts, stage->condition, stage->axes});
  function->ir->position = outer;
}
