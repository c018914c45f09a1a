// Variables, sums and products, and the queries that need no proof.
#include "ir/index/index.h"

#include <assert.h>

#include "ir/index/polynomial.h"
#include "ir/index/prove.h"

static const Var *var_create(Ir *ir, Var fields, Interval range) {
  Var *var = arena_copy(ir->arena, &fields, sizeof fields);
  var->id = ir_next_id(ir, var->is_axis);
  Atom atom = {.kind = ATOM_VAR, .var = var, .range = range};
  if (var->is_axis)
    PUSH(ir->arena, atom.axes, var);
  var->index = polynomial_of_atom(ir, atom);
  return var;
}

const Var *symbol_create(Ir *ir, const char *name, Interval range) {
  Var symbol = {.name = name,
                .begin = range.low == INT64_MIN ? NULL : index_constant(ir, range.low),
                .end = range.high == INT64_MAX ? NULL : index_constant(ir, range.high + 1)};
  return var_create(ir, symbol, range);
}

const Var *length_symbol_create(const char *name, const Index *most) {
  Var symbol = {.name = name,
                .is_length = true,
                .begin = index_constant(most->ir, 0),
                .end = index_plus(most, 1)};
  return var_create(most->ir, symbol, (Interval){0, most->range.high < 0 ? 0 : most->range.high});
}

const Var *counter_create(const char *name, const Index *end) {
  Var symbol = {.name = name, .is_counter = true, .begin = index_constant(end->ir, 0), .end = end};
  int64_t count = end->range.high < MAX_DIMENSION ? end->range.high : MAX_DIMENSION;
  return var_create(end->ir, symbol, (Interval){0, count > 0 ? count - 1 : 0});
}

const Var *axis_between(const char *name, const Index *begin, const Index *end) {
  Interval range = {begin->range.low, interval_add(end->range, (Interval){-1, -1}).high};
  range.high = range.high < range.low ? range.low : range.high;
  return var_create(end->ir, (Var){.name = name, .is_axis = true, .begin = begin, .end = end},
                    range);
}

const Var *axis_create(const char *name, const Index *extent) {
  return axis_between(name, index_constant(extent->ir, 0), extent);
}

const Index *axis_extent(const Var *axis) {
  return index_sub(axis->end, axis->begin);
}

bool axis_is_from_data(const Var *axis) {
  return axis->begin->has_values || axis->end->has_values;
}

bool axis_is_ragged(const Var *axis) {
  return !index_is_fixed(axis->begin) || !index_is_fixed(axis->end);
}

bool axis_is_plain(const Var *axis) {
  return index_is(axis->begin, 0) && index_is_fixed(axis->end) &&
         prove_nonnegative(NULL, axis->end);
}

const Index *index_constant(Ir *ir, int64_t value) {
  return index_of_term(ir, (Term){.coefficient = value});
}

const Index *index_value(Ir *ir, const Expr *value, Axes axes, Interval range) {
  return polynomial_of_atom(
      ir, (Atom){.kind = ATOM_VALUE, .value = value, .axes = axes, .range = range});
}

const Index *index_add(const Index *a, const Index *b) {
  return polynomial_or_fail(a->ir, polynomial_add(a, b, 1));
}

const Index *index_sub(const Index *a, const Index *b) {
  return polynomial_or_fail(a->ir, polynomial_add(a, b, -1));
}

const Index *index_mul(const Index *a, const Index *b) {
  return polynomial_or_fail(a->ir, polynomial_mul(a, b));
}

const Index *index_plus(const Index *a, int64_t constant) {
  return index_add(a, index_constant(a->ir, constant));
}

const Index *index_times(const Index *a, int64_t constant) {
  return index_mul(a, index_constant(a->ir, constant));
}

const Index *index_product(Ir *ir, const Index *const *factors, int count) {
  const Index *product = index_constant(ir, 1);
  for (int i = 0; i < count; i++)
    product = polynomial_mul(product, factors[i]);
  if (product && product->count <= LONG_PRODUCT)
    return product;
  product = index_constant(ir, 1);
  for (int i = 0; i < count; i++)
    product = index_mul(product, as_one_factor(factors[i]));
  return product;
}

// A product that is long stays so, or each step would nest the last inside a new sum.
const Index *index_times_size(const Index *a, const Index *size) {
  bool is_long = a->count * size->count > LONG_PRODUCT;
  for (int i = 0; a->count && i < a->items[0].degree; i++)
    is_long |= is_kept_sum(a->items[0].factors[i]);
  return is_long ? index_mul(as_one_factor(a), as_one_factor(size)) : index_mul(a, size);
}

const Index *index_multiplied_out(const Index *index) {
  const Index *sum = index_constant(index->ir, 0);
  FOR_EACH (term, *index) {
    const Index *product = index_constant(index->ir, term.coefficient);
    for (int i = 0; i < term.degree; i++) {
      const Atom *atom = term.factors[i];
      product = polynomial_mul(product, is_kept_sum(atom) ? index_multiplied_out(atom->left)
                                                          : polynomial_of_atom(index->ir, *atom));
    }
    sum = polynomial_add(sum, product, 1);
  }
  return sum ? sum : index;
}

static int64_t pick(AtomKind kind, int64_t a, int64_t b) {
  return (a < b) == (kind == ATOM_MIN) ? a : b;
}

static const Index *extremum_atom(AtomKind kind, const Index *a, const Index *b) {
  Atom atom = {
      .kind = kind,
      .left = a->id < b->id ? a : b,
      .right = a->id < b->id ? b : a,
      .axes = axes_union(a->ir->arena, a->axes, b->axes),
      .range = {pick(kind, a->range.low, b->range.low), pick(kind, a->range.high, b->range.high)}};
  return polynomial_of_atom(a->ir, atom);
}

static const Index *extremum(AtomKind kind, const Index *a, const Index *b) {
  if (prove_at_most(NULL, a, b))
    return kind == ATOM_MIN ? a : b;
  if (prove_at_most(NULL, b, a))
    return kind == ATOM_MIN ? b : a;
  return extremum_atom(kind, a, b);
}

const Index *index_verbatim(AtomKind kind, const Index *a, const Index *b) {
  int64_t constant = 0;
  bool folds = index_as_constant(a, &constant) && index_as_constant(b, &constant);
  if (kind == ATOM_MIN || kind == ATOM_MAX)
    return folds ? extremum(kind, a, b) : extremum_atom(kind, a, b);
  if (folds)
    return kind == ATOM_DIV ? index_div(a, b) : index_mod(a, b);
  return division_atom(kind, a, b);
}

const Index *index_min(const Index *a, const Index *b) {
  return extremum(ATOM_MIN, a, b);
}

const Index *index_max(const Index *a, const Index *b) {
  return extremum(ATOM_MAX, a, b);
}

bool index_as_constant(const Index *index, int64_t *value) {
  if (index->count && index->items[0].degree)
    return false;
  *value = index->count ? index->items[0].coefficient : 0;
  return true;
}

bool index_is(const Index *index, int64_t value) {
  int64_t constant = 0;
  return index_as_constant(index, &constant) && constant == value;
}

const Atom *index_as_atom(const Index *index) {
  bool alone = index->count == 1 && index->items[0].degree == 1 && index->items[0].coefficient == 1;
  return alone ? index->items[0].factors[0] : NULL;
}

const Var *index_as_var(const Index *index) {
  const Atom *atom = index_as_atom(index);
  return atom ? atom->var : NULL;
}

bool index_uses(const Index *index, const Var *axis) {
  return axes_contain(index->axes, axis);
}

bool index_is_fixed(const Index *index) {
  return !index->axes.count && !index->has_values;
}

// Takes the index's terms, nested ones included, from the budget, and says whether it lasted.
static bool spend_terms(const Index *index, int *budget) {
  FOR_EACH (term, *index) {
    if ((*budget -= 1 + term.degree / 2) < 0)
      return false;
    for (int i = 0; i < term.degree; i++) {
      const Atom *atom = term.factors[i];
      if (atom->left && !(spend_terms(atom->left, budget) && spend_terms(atom->right, budget)))
        return false;
    }
  }
  return true;
}

bool index_is_longer(const Index *index, int terms) {
  return !spend_terms(index, &terms);
}

bool index_fits(const Index *index) {
  const int64_t limit = INT64_C(1) << 60;
  return index->range.low >= -limit && index->range.high <= limit;
}

static void note_var(void *wanted, const Atom *leaf) {
  if (leaf->var == *(const Var **)wanted)
    *(const Var **)wanted = NULL;
}

bool index_mentions(const Index *index, const Var *var) {
  if (var->is_axis)
    return index_uses(index, var);
  index_visit(index, note_var, (void *)&var);
  return !var;
}

const Index *index_stride(const Index *index, const Var *var) {
  const Index *stride = polynomial_coefficient(index, index_as_atom(var->index));
  const Index *rest = index_sub(index, index_mul(stride, var->index));
  return index_mentions(stride, var) || index_mentions(rest, var) ? NULL : stride;
}

typedef const Index *Constructor(const Index *left, const Index *right);

static const Index *rewrite_atom(Ir *ir, const Atom *atom, IndexReplace *replace, void *state) {
  static Constructor *const constructors[] = {[ATOM_DIV] = index_div,
                                              [ATOM_MOD] = index_mod,
                                              [ATOM_MIN] = index_min,
                                              [ATOM_MAX] = index_max};
  assert(atom);
  if (!atom->left) {
    const Index *replacement = replace(state, atom);
    return replacement ? replacement : polynomial_of_atom(ir, *atom);
  }
  const Index *left = index_rewrite(atom->left, replace, state);
  if (is_kept_sum(atom))
    return as_one_factor(left);
  return constructors[atom->kind](left, index_rewrite(atom->right, replace, state));
}

const Index *index_rewrite(const Index *index, IndexReplace *replace, void *state) {
  const Atom *alone = index_as_atom(index);
  if (alone)
    return rewrite_atom(index->ir, alone, replace, state);
  const Index *sum = index_constant(index->ir, 0);
  FOR_EACH (term, *index) {
    const Index *product = index_constant(index->ir, term.coefficient);
    for (int i = 0; i < term.degree; i++)
      product = index_mul(product, rewrite_atom(index->ir, term.factors[i], replace, state));
    sum = index_add(sum, product);
  }
  return sum;
}

typedef struct Substitution {
  const Var *var;
  const Index *replacement;
} Substitution;

static const Index *substitute_leaf(void *state, const Atom *leaf) {
  const Substitution *substitution = state;
  assert(leaf->var || !axes_contain(leaf->axes, substitution->var));
  return leaf->var == substitution->var ? substitution->replacement : NULL;
}

static const Index *keep_leaf(void *state, const Atom *leaf) {
  (void)state;
  (void)leaf;
  return NULL;
}

const Index *index_simplified(const Index *index) {
  return index_rewrite(index, keep_leaf, NULL);
}

const Index *index_substitute(const Index *index, const Var *var, const Index *replacement) {
  return index_rewrite(index, substitute_leaf, &(Substitution){var, replacement});
}

void index_visit(const Index *index, void (*visit)(void *state, const Atom *leaf), void *state) {
  FOR_EACH (term, *index)
    for (int i = 0; i < term.degree; i++) {
      const Atom *atom = term.factors[i];
      if (atom->left) {
        index_visit(atom->left, visit, state);
        index_visit(atom->right, visit, state);
      } else {
        visit(state, atom);
      }
    }
}

static int64_t evaluate_atom(const Atom *atom, IndexLeaf *leaf, void *state, bool *overflowed) {
  if (!atom->left)
    return leaf(state, atom);
  int64_t left = index_evaluate(atom->left, leaf, state, overflowed);
  int64_t right = index_evaluate(atom->right, leaf, state, overflowed);
  if (atom->kind == ATOM_MIN || atom->kind == ATOM_MAX)
    return pick(atom->kind, left, right);
  right = right < 1 ? 1 : right; // the result is not used, but must not trap
  if (atom->kind == ATOM_DIV)
    return floor_divide(left, right);
  return left % right + (left % right < 0 ? right : 0);
}

int64_t index_evaluate(const Index *index, IndexLeaf *leaf, void *state, bool *overflowed) {
  int64_t sum = 0;
  FOR_EACH (term, *index) {
    int64_t product = term.coefficient;
    for (int i = 0; i < term.degree; i++) {
      int64_t factor = evaluate_atom(term.factors[i], leaf, state, overflowed);
      *overflowed |= __builtin_mul_overflow(product, factor, &product);
    }
    *overflowed |= __builtin_add_overflow(sum, product, &sum);
  }
  return sum;
}

static void note_length(void *found, const Atom *leaf) {
  *(bool *)found |= leaf->var && leaf->var->is_length;
}

bool index_has_length(const Index *index) {
  bool found = false;
  index_visit(index, note_length, &found);
  return found;
}
