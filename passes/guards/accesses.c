// A guard is a conjunction. Each part of it goes if the rest still keeps the access in bounds, and
// a check goes if its subscript is one that the op itself produced within range, as `argmax` does.
#include "ir/tensor/conditions.h"
#include "passes/guards/guards.h"
#include "passes/guards/logic.h"
#include "passes/guards/ranges.h"
#include "passes/tensor/tensor.h"

static bool is_subscript_within(const Facts *facts, const Index *subscript, const Index *extent) {
  const Atom *atom = index_as_atom(subscript);
  if (atom && atom->value)
    return prove_value_within(facts, atom->value, extent);
  return prove_within(facts, subscript, extent);
}

static bool is_safe(const Expr *load, const Expr *guard, const Facts *facts) {
  const Tensor *tensor = load->tensor;
  const Expr *present = !tensor->stage ? param_is_present(tensor->param) : NULL;
  facts = facts_assume(facts, guard, true);
  for (int i = 0; i < tensor->rank; i++)
    if (!is_subscript_within(facts, load->indices[i], tensor->shape[i]))
      return false;
  return !present || decide(facts, present) == ALWAYS;
}

static bool tests_subscript(const Expr *test, const Expr *load) {
  Rewriter folder = rewriter_create(load->ir, fold_rule, NULL);
  for (int i = 0; i < load->index_count; i++)
    if (rewrite_expr(&folder, test) ==
        rewrite_expr(&folder, condition_within(load->indices[i], load->tensor->shape[i])))
      return true;
  return false;
}

// A check that came with an inlined tensor is about that tensor's bounds, so it must stay.
static bool checks_only(const Expr *part, const Expr *load) {
  if (!expr_is_prim(part, PRIM_CHECK))
    return !part->has_checks;
  Exprs tests = parts_of(part->operands[0], PRIM_AND);
  FOR_EACH (test, tests)
    if (!tests_subscript(test, load))
      return false;
  return true;
}

static const Expr *loosen_guard(Rewriter *rewriter, const Expr *load) {
  if (load->kind != EXPR_LOAD || !load_guard(load))
    return load;
  Exprs parts = parts_of(load_guard(load), PRIM_AND);
  FOR_EACH_REVERSED (part, parts) {
    parts.items[part_at] = NULL;
    if (!checks_only(part, load) || !is_safe(load, all_of(parts), rewriter->state))
      parts.items[part_at] = part;
  }
  return expr_load(load->tensor, load->indices, all_of(parts));
}

// Loads in an axis's range come before the axes after it, so those are not taken to be nonempty.
static const Facts *nonempty_axes(const Stage *stage) {
  const Facts *facts = NULL;
  Axes domain = stage_domain(stage);
  FOR_EACH (axis, domain) {
    if (axis_is_from_data(axis))
      break;
    facts = facts_add_at_most(facts, axis->begin, axis->end, 1);
  }
  return facts;
}

bool prove_accesses(Function *function) {
  bool changed = false;
  FOR_EACH (stage, function->stages) {
    Rewriter rewriter = rewriter_create(function->ir, loosen_guard, (void *)nonempty_axes(stage));
    changed |= rewrite_stage(&rewriter, stage);
  }
  return changed;
}
