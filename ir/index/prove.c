// Proves that a polynomial is not negative, by a bounded form of Fourier-Motzkin elimination. It
// removes the newest atom from the goal by subtracting a multiple of something known to be
// nonnegative, until constant ranges decide what is left. For i in 0..M and j in 0..N:
//
//   M * N - 1 - (N * i + j) >= 0     becomes     M * N - N - N * i >= 0     since j <= N - 1
//                                    and then    0 >= 0                     since i <= M - 1
#include "ir/index/prove.h"

#include "ir/index/polynomial.h"

enum { EFFORT = 200 };

typedef struct Prover {
  Ir *ir;
  int effort;
  bool splits; // into cases at a minimum or maximum, which costs more and proves more
} Prover;

static bool prove(Prover *prover, const Facts *facts, const Index *index);

static const Index *less_one(const Index *index) {
  return index ? polynomial_add(index, index_constant(index->ir, 1), -1) : NULL;
}

const Facts *facts_add(const Facts *facts, const Index *nonnegative) {
  if (!nonnegative || nonnegative->range.low >= 0)
    return facts;
  Ir *ir = nonnegative->ir;
  facts = arena_copy(ir->arena, &(Facts){nonnegative, facts}, sizeof(Facts));
  // A positive product of sizes has positive factors.
  Term product = nonnegative->count == 2 ? nonnegative->items[0] : (Term){0};
  if (product.coefficient < 1 || LAST(*nonnegative).degree || LAST(*nonnegative).coefficient > 0 ||
      (product.degree == 1 && product.coefficient == 1))
    return facts;
  for (int i = 0; i < product.degree; i++)
    if (product.factors[i]->range.low >= 0)
      facts = facts_add(facts, less_one(polynomial_of_atom(ir, *product.factors[i])));
  return facts;
}

const Facts *facts_joined(const Facts *facts, const Facts *more) {
  if (!more)
    return facts;
  facts = facts_joined(facts, more->next);
  for (const Facts *known = facts; known; known = known->next)
    if (known->nonnegative == more->nonnegative)
      return facts;
  return arena_copy(more->nonnegative->ir->arena, &(Facts){more->nonnegative, facts},
                    sizeof(Facts));
}

const Facts *facts_add_at_most(const Facts *facts, const Index *a, const Index *b, int64_t margin) {
  return facts_add(facts,
                   polynomial_add(polynomial_add(b, a, -1), index_constant(a->ir, 1), -margin));
}

static const Atom *newest_atom(const Index *index) {
  return index->count && index->items[0].degree ? index->items[0].factors[0] : NULL;
}

// The goal, seen as `sign * weight * atom + rest` with a nonnegative weight.
typedef struct Goal {
  const Index *index, *weight;
  const Atom *atom;
  int sign;
} Goal;

// Cancels the atom against a fact in which it has the same sign. If the fact has it `scale` times,
// the goal is scaled to match, and gains the slack that whole numbers allow.
static bool prove_with(Prover *prover, const Facts *facts, Goal goal, const Index *known) {
  if (!known)
    return false;
  const Index *one = index_constant(prover->ir, 1);
  const Index *scale = polynomial_mul(polynomial_coefficient(known, goal.atom),
                                      index_constant(prover->ir, goal.sign));
  if (!scale || scale->range.high < 1)
    return false;
  const Index *times = index_exact_div(goal.weight, scale);
  if (times && times->range.low >= 0)
    return prove(prover, facts, polynomial_add(goal.index, polynomial_mul(times, known), -1));
  const Index *scaled = less_one(polynomial_mul(polynomial_add(goal.index, one, 1), scale));
  return prove(prover, facts, less_one(scale)) &&
         prove(prover, facts, polynomial_add(scaled, polynomial_mul(goal.weight, known), -1));
}

// `bound` is a lower bound if the goal rises with the atom, and an upper one if it falls.
static bool prove_at_bound(Prover *prover, const Facts *facts, Goal goal, const Index *bound) {
  const Index *gap = polynomial_add(polynomial_of_atom(prover->ir, *goal.atom), bound, -1);
  return prove(prover, facts,
               polynomial_add(goal.index, polynomial_mul(goal.weight, gap), -goal.sign));
}

// Writes a remainder as `a - b * (a // b)` if the goal has a quotient that might cancel, as the
// bounds of a loop's tail do.
static bool prove_with_quotient(Prover *prover, const Facts *facts, Goal goal) {
  FOR_EACH (term, *goal.index)
    if (term.degree && term.factors[0]->kind == ATOM_DIV)
      return prove_at_bound(prover, facts, goal, remainder_by_quotient(goal.atom));
  return false;
}

static bool prove_for_division(Prover *prover, const Facts *facts, Goal goal) {
  const Index *a = goal.atom->left;
  const Index *b = goal.atom->right;
  const Index *zero = index_constant(prover->ir, 0);
  if (is_kept_sum(goal.atom) && goal.index->count > LONG_PRODUCT)
    return false; // the proof would multiply the product out
  facts = facts_add(facts, less_one(b));
  if (goal.sign > 0 && (goal.atom->kind == ATOM_MOD || prove(prover, facts, a)) &&
      prove_at_bound(prover, facts, goal, zero))
    return true;
  if (goal.atom->kind == ATOM_MOD)
    return (goal.sign < 0 &&
            (prove_at_bound(prover, facts, goal, less_one(b)) ||
             (prove(prover, facts, a) && prove_at_bound(prover, facts, goal, a)))) ||
           prove_with_quotient(prover, facts, goal);
  const Index *remainder =
      polynomial_add(a, polynomial_mul(b, polynomial_of_atom(prover->ir, *goal.atom)), -1);
  return prove_with(prover, facts, goal,
                    goal.sign < 0 ? remainder : polynomial_add(less_one(b), remainder, -1));
}

// The goal, where `chosen` is the operand that a minimum or maximum takes, or that it never is.
static bool prove_case(Prover *prover, const Facts *facts, Goal goal, const Index *chosen,
                       const Index *other) {
  const Index *low = goal.atom->kind == ATOM_MIN ? chosen : other;
  const Index *high = goal.atom->kind == ATOM_MIN ? other : chosen;
  return prove_at_bound(prover, facts_add_at_most(facts, low, high, 0), goal, chosen) ||
         prove(prover, facts, less_one(polynomial_add(low, high, -1)));
}

static bool prove_for_extremum(Prover *prover, const Facts *facts, Goal goal) {
  const Index *left = goal.atom->left;
  const Index *right = goal.atom->right;
  // Either operand bounds a minimum from above; from below it takes both.
  bool takes_either = (goal.atom->kind == ATOM_MIN) == (goal.sign < 0);
  if (takes_either &&
      (prove_at_bound(prover, facts, goal, left) || prove_at_bound(prover, facts, goal, right)))
    return true;
  if (prover->splits)
    return prove_case(prover, facts, goal, left, right) &&
           prove_case(prover, facts, goal, right, left);
  return !takes_either && prove_at_bound(prover, facts, goal, left) &&
         prove_at_bound(prover, facts, goal, right);
}

static bool prove_by_definition(Prover *prover, const Facts *facts, Goal goal) {
  const Atom *atom = goal.atom;
  switch (atom->kind) {
  case ATOM_VAR:
    if (atom->var->is_axis)
      facts = facts_add_at_most(facts, atom->var->begin, atom->var->end, 1);
    return prove_at_bound(prover, facts, goal,
                          goal.sign > 0 ? atom->var->begin : less_one(atom->var->end));
  case ATOM_VALUE: {
    int64_t bound = goal.sign > 0 ? atom->range.low : atom->range.high;
    return bound != INT64_MIN && bound != INT64_MAX &&
           prove_at_bound(prover, facts, goal, index_constant(prover->ir, bound));
  }
  case ATOM_DIV:
  case ATOM_MOD:
    return prove_for_division(prover, facts, goal);
  case ATOM_MIN:
  case ATOM_MAX:
    break;
  }
  return prove_for_extremum(prover, facts, goal);
}

static bool follows_at_once(const Facts *known, const Index *goal) {
  for (; known; known = known->next)
    if (lowest_difference(goal, known->nonnegative) >= 0)
      return true;
  return false;
}

static bool prove_from_list(Prover *prover, const Facts *facts, Goal goal, const Facts *known) {
  for (; known; known = known->next)
    if (newest_atom(known->nonnegative) == goal.atom &&
        prove_with(prover, facts, goal, known->nonnegative))
      return true;
  return false;
}

static bool prove(Prover *prover, const Facts *facts, const Index *index) {
  if (!index || index->range.high < 0)
    return false;
  if (index->range.low >= 0)
    return true;
  if (prover->effort-- <= 0 || !newest_atom(index))
    return false;
  if (follows_at_once(facts, index) || follows_at_once(prover->ir->facts, index))
    return true;
  Goal goal = {.index = index, .atom = newest_atom(index), .sign = 1};
  goal.weight = polynomial_coefficient(index, goal.atom);
  if (!prove(prover, facts, goal.weight)) {
    goal.sign = -1;
    goal.weight = polynomial_mul(goal.weight, index_constant(prover->ir, -1));
    if (!prove(prover, facts, goal.weight))
      return false;
  }
  return prove_from_list(prover, facts, goal, facts) ||
         prove_from_list(prover, facts, goal, prover->ir->facts) ||
         prove_by_definition(prover, facts, goal);
}

typedef struct ProofAttempt {
  const Facts *facts, *context;
  bool is_made, holds;
} ProofAttempt;

// Rebuilding an index asks the same questions of each quotient and minimum in it again.
bool prove_nonnegative(const Facts *facts, const Index *index) {
  if (!index || index->range.low >= 0)
    return index != NULL;
  Ir *ir = index->ir;
  ProofAttempt *last = MAP_RECORD(&ir->proofs, index, ProofAttempt);
  if (!last->is_made || last->facts != facts || last->context != ir->facts)
    *last = (ProofAttempt){facts, ir->facts, true,
                           prove(&(Prover){ir, .effort = EFFORT}, facts, index)};
  return last->holds;
}

bool prove_at_most(const Facts *facts, const Index *a, const Index *b) {
  return a == b || prove_nonnegative(facts, polynomial_add(b, a, -1));
}

bool prove_less(const Facts *facts, const Index *a, const Index *b) {
  return prove_nonnegative(facts, less_one(polynomial_add(b, a, -1)));
}

static bool prove_at_most_by_cases(const Facts *facts, const Index *a, const Index *b) {
  Prover prover = {.ir = a->ir, .effort = EFFORT, .splits = true};
  return prove_at_most(facts, a, b) || prove(&prover, facts, polynomial_add(b, a, -1));
}

// Adds what is known of remainders as facts about quotients: N % 4 == 0 gives 4 * (N // 4) >= N.
static const Facts *add_quotient_facts(const Facts *facts, const Facts *known) {
  for (; known; known = known->next) {
    const Index *fact = known->nonnegative;
    const Atom *atom = newest_atom(fact);
    if (atom && atom->kind == ATOM_MOD)
      facts = facts_add(facts, expand_remainder(fact, atom));
  }
  return facts;
}

// Shapes must match exactly, so this tries harder than the other proofs. Slices that are put
// together again have sizes such as min(N, 1) + max(N - 1, 0), or 2 * (N // 2) for an even N.
bool prove_equal(const Facts *facts, const Index *a, const Index *b) {
  if (a == b || index_multiplied_out(a) == index_multiplied_out(b))
    return true;
  facts = add_quotient_facts(add_quotient_facts(facts, facts), a->ir->facts);
  return prove_at_most_by_cases(facts, a, b) && prove_at_most_by_cases(facts, b, a);
}

static bool has_positive_divisors(const Facts *facts, const Index *index) {
  FOR_EACH (term, *index)
    for (int i = 0; i < term.degree; i++) {
      const Atom *atom = term.factors[i];
      bool divides = atom->kind == ATOM_DIV || atom->kind == ATOM_MOD;
      if (divides && !prove_less(facts, index_constant(index->ir, 0), atom->right))
        return false;
      if (atom->left &&
          !(has_positive_divisors(facts, atom->left) && has_positive_divisors(facts, atom->right)))
        return false;
    }
  return true;
}

bool prove_within(const Facts *facts, const Index *index, const Index *extent) {
  return prove_nonnegative(facts, index) && prove_less(facts, index, extent) &&
         has_positive_divisors(facts, index);
}

// How an index moves as an axis rises: a set of these bits, where both means unknown.
enum { RISES = 1, FALLS = 2 };

static int trend_of(const Index *index, const Var *axis);

static int trend_of_atom(const Atom *atom, const Var *axis) {
  if (!axes_contain(atom->axes, axis))
    return 0;
  if (atom->kind == ATOM_VAR)
    return RISES;
  if (atom->kind == ATOM_MIN || atom->kind == ATOM_MAX)
    return trend_of(atom->left, axis) | trend_of(atom->right, axis);
  if (atom->kind == ATOM_DIV && !index_uses(atom->right, axis))
    return trend_of(atom->left, axis);
  return RISES | FALLS;
}

static int trend_of(const Index *index, const Var *axis) {
  int trend = 0;
  FOR_EACH (term, *index)
    for (int i = 0; i < term.degree; i++) {
      int own = trend_of_atom(term.factors[i], axis);
      if (!own)
        continue;
      const Index *weight = polynomial_coefficient(index, term.factors[i]);
      if (!index_uses(weight, axis) && prove_nonnegative(NULL, weight))
        trend |= own;
      else if (!index_uses(weight, axis) &&
               prove_at_most(NULL, weight, index_constant(index->ir, 0)))
        trend |= (own & RISES ? FALLS : 0) | (own & FALLS ? RISES : 0);
      else
        trend = RISES | FALLS;
    }
  return trend;
}

const Index *index_extreme(const Index *index, Axes axes, Side side) {
  if (index->has_values)
    return NULL;
  if (!axes.count)
    return index;
  const Var *axis = axes.items[--axes.count];
  const Index *extent = axis_extent(axis);
  if (!index_is_fixed(axis->begin) || !index_is_fixed(extent))
    return NULL;
  const Index *first = index_substitute(index, axis, axis->begin);
  const Index *last = index_substitute(index, axis, index_plus(axis->end, -1));
  int trend = trend_of(index, axis);
  if (trend != (RISES | FALLS))
    return index_extreme((trend == RISES) == (side == SIDE_HIGHEST) ? last : first, axes, side);
  if (!index_stride(index, axis))
    return NULL;
  first = index_extreme(first, axes, side);
  last = first ? index_extreme(last, axes, side) : NULL;
  if (!last)
    return NULL;
  return side == SIDE_HIGHEST ? index_max(first, last) : index_min(first, last);
}
