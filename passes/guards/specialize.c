// Most facts reach the passes through the prover. Those that fix a symbol, or a factor of it, are
// also substituted, so that sizes become constants and divisions exact.
#include "ir/tensor/conditions.h"
#include "ir/tensor/rewrite.h"
#include "passes/guards/guards.h"

// The symbol's value, if the facts leave it only one; or else its form as a multiple.
static const Index *known_form(const Facts *facts, const Var *symbol) {
  const Index *form = NULL;
  for (const Facts *fact = facts; fact; fact = fact->next) {
    const Index *index = fact->nonnegative;
    Term first = index->count ? index->items[0] : (Term){0};
    if (first.degree != 1 || first.coefficient >= 0)
      continue;
    const Atom *atom = first.factors[0];
    const Index *bound = index_add(index, symbol->index);
    if (atom->var == symbol && first.coefficient == -1 && prove_equal(facts, symbol->index, bound))
      return bound;
    const Index *remainder = atom->kind == ATOM_MOD ? index_mod(atom->left, atom->right) : NULL;
    int64_t divisor = 0;
    if (!remainder || atom->left != symbol->index || !index_as_constant(atom->right, &divisor))
      continue;
    bound = index_add(index, remainder);
    if (index_as_constant(bound, &divisor) && prove_equal(facts, remainder, bound))
      form = index_add(index_mul(index_div(atom->left, atom->right), atom->right), bound);
  }
  Interval range = symbol->index->range;
  if (range.low == 0 && range.high == 1 && prove_less(facts, symbol->begin, symbol->index))
    return index_constant(symbol->index->ir, 1);
  return form;
}

static Variant *make_variant(const Function *function, const Guard *guard, Target target) {
  Ir *ir = function->ir;
  const Facts *outer = ir->facts;
  const Facts *facts = facts_assume(outer, guard ? guard->condition : NULL, true);
  Rewriter rewriter = rewriter_create(ir, NULL, NULL);
  FOR_EACH (param, function->params) {
    const Var *symbol = param->symbol ? param->symbol : param->present;
    const Index *form = symbol ? known_form(facts, symbol) : NULL;
    if (form)
      map_put(&rewriter.vars, symbol, rewrite_index(&rewriter, form));
  }
  for (const Facts *fact = facts; fact && rewriter.vars.count; fact = fact->next) {
    Rewriter fresh = rewriter_create(ir, NULL, NULL);
    fresh.vars = rewriter.vars;
    facts = facts_add(facts, rewrite_index(&fresh, fact->nonnegative));
  }
  FOR_EACH (param, function->params) {
    const Index *form = param->symbol ? map_get(&rewriter.vars, param->symbol) : NULL;
    if (form)
      facts = facts_assume(facts, condition_equal(param->symbol->index, form), true);
  }
  rewriter.done = (Map){.arena = ir->arena};
  ir->facts = facts;
  Variant variant = {guard, target, facts, rewrite_copy(&rewriter, function), NULL};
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
