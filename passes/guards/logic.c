// A small search by cases, over the prover. Divisibility is handled by substitution: where 32
// divides N, N becomes 32 * (N // 32), and then 16 plainly divides it.
#include "passes/guards/logic.h"

#include "ir/tensor/conditions.h"

enum { MOST_CASES = 256 };

static void add_parts(Exprs *parts, const Expr *condition, Prim prim, Map *seen) {
  if (!map_add(seen, condition))
    return;
  if (!expr_is_prim(condition, prim)) {
    PUSH(seen->arena, *parts, condition);
    return;
  }
  add_parts(parts, condition->operands[0], prim, seen);
  add_parts(parts, condition->operands[1], prim, seen);
}

Exprs parts_of(const Expr *condition, Prim prim) {
  Exprs parts = {0};
  add_parts(&parts, condition, prim, &(Map){.arena = condition->ir->arena});
  return parts;
}

const Expr *all_of(Exprs parts) {
  const Expr *all = NULL;
  FOR_EACH (part, parts)
    all = expr_both(all, part);
  return all;
}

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

static const Index *substitute(Ir *ir, Map vars, const Index *index) {
  Rewriter rewriter = rewriter_create(ir, NULL, NULL);
  rewriter.vars = vars;
  return rewrite_index(&rewriter, index);
}

Rewriter substitute_known(const Function *function, const Facts **facts) {
  Ir *ir = function->ir;
  Rewriter rewriter = rewriter_create(ir, NULL, NULL);
  const Facts *given = *facts;
  FOR_EACH (param, function->params) {
    const Var *symbol = param->symbol ? param->symbol : param->present;
    const Index *form = symbol ? known_form(given, symbol) : NULL;
    if (!form && param->address)
      form = known_form(given, symbol = param->address);
    if (!form)
      continue;
    form = substitute(ir, rewriter.vars, form);
    map_put(&rewriter.vars, symbol, form);
    *facts = facts_assume(*facts, condition_equal(symbol->index, form), true);
  }
  for (const Facts *fact = given; fact && rewriter.vars.count; fact = fact->next)
    *facts = facts_add(*facts, substitute(ir, rewriter.vars, fact->nonnegative));
  return rewriter;
}

// A list of conditions, each with the value that it is taken to have.
typedef struct Claim {
  const Expr *condition;
  bool value;
  const struct Claim *next;
} Claim;

typedef struct VerdictSearch {
  const Function *function;
  int cases;
} VerdictSearch;

// Each claim is tried against the facts that the others give.
static bool conflict(const Function *function, const Claim *claims) {
  for (const Claim *claim = claims; claim; claim = claim->next) {
    const Facts *facts = function->ir->facts;
    for (const Claim *other = claims; other; other = other->next) {
      if (other->condition == claim->condition && other->value != claim->value)
        return true;
      facts = other == claim ? facts : facts_assume(facts, other->condition, other->value);
    }
    Rewriter known = substitute_known(function, &facts);
    Verdict refuted = claim->value ? NEVER : ALWAYS;
    if (decide(facts, claim->condition) == refuted ||
        decide(facts, rewrite_expr(&known, claim->condition)) == refuted)
      return true;
  }
  return false;
}

// `open` claims are still to be taken apart; `settled` ones are comparisons and the like.
static bool refute(VerdictSearch *search, const Claim *open, const Claim *settled) {
  if (!open)
    return search->cases-- > 0 && conflict(search->function, settled);
  const Expr *condition = open->condition;
  if (expr_is_prim(condition, PRIM_NOT))
    return refute(search, &(Claim){condition->operands[0], !open->value, open->next}, settled);
  Comparison comparison;
  if (expr_as_comparison(condition, &comparison) &&
      comparison.prim == (open->value ? PRIM_NE : PRIM_EQ)) {
    const Expr *differ = expr_binary(PRIM_OR, condition_less(comparison.left, comparison.right),
                                     condition_less(comparison.right, comparison.left));
    return refute(search, &(Claim){differ, true, open->next}, settled);
  }
  if (!expr_is_prim(condition, PRIM_AND) && !expr_is_prim(condition, PRIM_OR))
    return refute(search, open->next, &(Claim){condition, open->value, settled});
  Claim second = {condition->operands[1], open->value, open->next};
  if (expr_is_prim(condition, PRIM_AND) == open->value)
    return refute(search, &(Claim){condition->operands[0], open->value, &second}, settled);
  if (search->cases-- > 0 && conflict(search->function, settled))
    return true;
  return refute(search, &(Claim){condition->operands[0], open->value, open->next}, settled) &&
         refute(search, &second, settled);
}

bool are_contradictory(const Function *function, Exprs conditions) {
  enum { MOST_NODES = 400 };
  ExprWalk walk = expr_walk(function->ir);
  Claim *claims = NEW_ARRAY(function->ir->arena, Claim, conditions.count);
  FOR_EACH (condition, conditions) {
    claims[condition_at] = (Claim){
        condition, true, condition_at + 1 < conditions.count ? &claims[condition_at + 1] : NULL};
    walk_expr(&walk, condition);
  }
  return conditions.count && walk.order.count <= MOST_NODES &&
         refute(&(VerdictSearch){function, MOST_CASES}, claims, NULL);
}

static bool is_impossible(const Function *function, Exprs premises, const Expr *condition) {
  premises.capacity = 0;
  PUSH(function->ir->arena, premises, condition);
  return are_contradictory(function, premises);
}

// Inside `and` a part may assume the others, and inside `or` their opposites.
static const Expr *prune_parts(const Function *function, Exprs premises, const Expr *condition) {
  bool is_and = condition->prim == PRIM_AND;
  Exprs parts = parts_of(condition, condition->prim);
  FOR_EACH_REVERSED (part, parts) {
    Exprs given = {premises.items, premises.count, 0};
    FOR_EACH (other, parts)
      if (other && other != part)
        PUSH(function->ir->arena, given, is_and ? other : expr_unary(PRIM_NOT, other));
    const Expr *pruned = prune_condition(function, given, part);
    if (expr_is_number(pruned, !is_and))
      return pruned;
    parts.items[part_at] = expr_is_number(pruned, is_and) ? NULL : pruned;
  }
  const Expr *result = NULL;
  FOR_EACH (part, parts)
    if (part)
      result = result ? expr_binary(condition->prim, result, part) : part;
  return result ? result : expr_bool(function->ir, is_and);
}

const Expr *prune_condition(const Function *function, Exprs premises, const Expr *condition) {
  enum { MOST_PARTS = 24 };
  if (is_impossible(function, premises, expr_unary(PRIM_NOT, condition)))
    return expr_bool(function->ir, true);
  if (is_impossible(function, premises, condition))
    return expr_bool(function->ir, false);
  bool has_parts = expr_is_prim(condition, PRIM_AND) || expr_is_prim(condition, PRIM_OR);
  return has_parts && expr_nodes(condition).count <= 4 * MOST_PARTS
             ? prune_parts(function, premises, condition)
             : condition;
}
