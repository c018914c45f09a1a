// Most facts reach the passes through the prover. Those that fix a symbol, or a factor of it, are
// also substituted, so that sizes become constants and divisions exact.
#include "ir/tensor/conditions.h"
#include "passes/guards/guards.h"
#include "passes/guards/logic.h"

static Variant *make_variant(const Function *function, const Guard *guard, Target target) {
  Ir *ir = function->ir;
  const Facts *outer = ir->facts;
  const Facts *facts = facts_assume(outer, guard ? guard->condition : NULL, true);
  Rewriter known = substitute_known(function, &facts);
  ir->facts = facts;
  Variant variant = {
      .guard = guard, .target = target, .facts = facts, .body = rewrite_copy(&known, function)};
  ir->facts = outer;
  return arena_copy(ir->arena, &variant, sizeof variant);
}

bool specialize(Unit *unit) {
  const Function *function = unit->function;
  FOR_EACH (target, unit->targets)
    for (int i = 0; i <= function->guards.count; i++)
      PUSH(function->ir->arena, unit->variants,
           make_variant(function, i < function->guards.count ? &function->guards.items[i] : NULL,
                        target));
  return true;
}
