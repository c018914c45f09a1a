// A guard is a conjunction. Each part of it goes if the rest still keeps the access in bounds, and
// a check goes if its subscript is one that the op itself produced within range, as `argmax` does.
#include "ir/tensor/conditions.h"
#include "ir/tensor/rewrite.h"
#include "passes/guards/guards.h"

enum { EFFORT = 64 };

typedef struct Search {
  const Index *extent;
  const Facts *facts;
  int effort;
} Search;

static bool is_within(Search *search, const Expr *value);

// A state is within range if it starts so, and every update and merge keeps it so.
static bool is_field_within(Search *search, const Tensor *tensor) {
  const Stage *stage = tensor->stage;
  for (int i = 0; stage && stage->kind != STAGE_SCATTER && i < stage->field_count; i++) {
    Field field = stage->fields[i];
    if (field.tensor == tensor)
      return is_within(search, field.value) &&
             (!field.initial ||
              (is_within(search, field.initial) && is_within(search, field.merge)));
  }
  return false;
}

// Counting from the end does nothing to a subscript that is in range.
static const Expr *without_wrapping(const Expr *select) {
  const Expr *test = select->operands[0];
  bool wraps = expr_is_prim(test, PRIM_LT) && test->operands[0] == select->operands[2] &&
               expr_is_number(test->operands[1], 0);
  return wraps ? select->operands[2] : NULL;
}

static bool is_within(Search *search, const Expr *value) {
  if (search->effort-- <= 0 || type_is_float(value->type))
    return false;
  if (value->kind == EXPR_STATE || value->kind == EXPR_OTHER)
    return true;
  if (value->kind == EXPR_LOAD)
    return !load_guard(value) && is_field_within(search, value->tensor);
  if (expr_is_prim(value, PRIM_SELECT)) {
    const Expr *plain = without_wrapping(value);
    return plain ? is_within(search, plain)
                 : is_within(search, value->operands[1]) && is_within(search, value->operands[2]);
  }
  const Index *index = expr_to_subscript(value);
  return prove_nonnegative(search->facts, index) &&
         prove_less(search->facts, index, search->extent);
}

static bool is_subscript_within(const Facts *facts, const Index *subscript, const Index *extent) {
  const Atom *atom = index_as_atom(subscript);
  if (atom && atom->value)
    return is_within(&(Search){extent, facts, EFFORT}, atom->value);
  return prove_nonnegative(facts, subscript) && prove_less(facts, subscript, extent);
}

static void add_parts(Exprs *parts, const Expr *condition) {
  if (expr_is_prim(condition, PRIM_AND)) {
    add_parts(parts, condition->operands[0]);
    add_parts(parts, condition->operands[1]);
    return;
  }
  FOR_EACH (part, *parts)
    if (part == condition)
      return;
  PUSH(condition->ir->arena, *parts, condition);
}

static const Expr *all_of(Exprs parts) {
  const Expr *all = NULL;
  FOR_EACH (part, parts)
    all = expr_both(all, part);
  return all;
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

// A check is part of its own access, unless that was inlined away; then it must stay.
static bool checks_only(const Expr *part, const Expr *load) {
  if (!expr_is_prim(part, PRIM_CHECK))
    return !part->has_checks;
  Exprs tests = {0};
  add_parts(&tests, part->operands[0]);
  int own = 0;
  FOR_EACH (test, tests)
    for (int i = 0; i < load->index_count; i++)
      if (test == condition_within(load->indices[i], load->tensor->shape[i])) {
        own++;
        break;
      }
  return own == tests.count;
}

static const Expr *loosen_guard(Rewriter *rewriter, const Expr *load) {
  if (load->kind != EXPR_LOAD || !load_guard(load))
    return load;
  Exprs parts = {0};
  add_parts(&parts, load_guard(load));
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
    if (axis->begin->has_values || axis->end->has_values)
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
