// Bounds of an index over all rounds of the loops around it, by interval arithmetic on indices.
// Memory is set aside on entry, so a size such as `t + 1` gets room for the last round.
#include "ir/index/prove.h"

typedef struct CounterBounds {
  const Index *low, *high;
} CounterBounds;

static void note_counter(void *newest, const Atom *leaf) {
  const Var **found = (const Var **)newest;
  if (leaf->var && leaf->var->is_counter && (!*found || (*found)->id < leaf->var->id))
    *found = leaf->var;
}

const Var *index_innermost_counter(const Index *index) {
  const Var *found = NULL;
  index_visit(index, note_counter, (void *)&found);
  return found;
}

static CounterBounds bounds_of(const Facts *facts, const Index *index);

// A fact such as `N - 2 * t >= 0` may bound a counter that its loop's count does not.
static CounterBounds bounds_of_counter(const Facts *facts, const Var *counter) {
  const Index *last = bounds_of(facts, index_plus(counter->end, -1)).high;
  for (const Facts *fact = facts; fact; fact = fact->next) {
    const Index *stride = index_innermost_counter(fact->nonnegative) == counter
                              ? index_stride(fact->nonnegative, counter)
                              : NULL;
    if (!stride || stride->range.high >= 0 || index_innermost_counter(stride))
      continue;
    const Index *rest = index_substitute(fact->nonnegative, counter, counter->begin);
    last = index_min(last, index_div(bounds_of(facts, rest).high, index_times(stride, -1)));
  }
  return (CounterBounds){counter->begin, index_max(last, counter->begin)};
}

typedef const Index *CounterOperator(const Index *a, const Index *b);

static CounterBounds corners(CounterOperator *apply, CounterBounds a, CounterBounds b) {
  const Index *all[] = {apply(a.low, b.low), apply(a.low, b.high), apply(a.high, b.low),
                        apply(a.high, b.high)};
  return (CounterBounds){index_min(index_min(all[0], all[1]), index_min(all[2], all[3])),
                         index_max(index_max(all[0], all[1]), index_max(all[2], all[3]))};
}

// No loop has more rounds than a dimension has elements.
static const Index *end_of_range(Ir *ir, int64_t end) {
  return index_constant(ir, end < -MAX_DIMENSION  ? -MAX_DIMENSION
                            : end > MAX_DIMENSION ? MAX_DIMENSION
                                                  : end);
}

static bool varies(const Index *index) {
  return index->has_values || index_innermost_counter(index);
}

static CounterBounds bounds_of_atom(const Facts *facts, Ir *ir, const Atom *atom) {
  if (atom->var)
    return bounds_of_counter(facts, atom->var);
  if (atom->value)
    return (CounterBounds){end_of_range(ir, atom->range.low), end_of_range(ir, atom->range.high)};
  CounterBounds a = bounds_of(facts, atom->left);
  CounterBounds b = bounds_of(facts, atom->right);
  if (atom->kind == ATOM_MIN)
    return (CounterBounds){index_min(a.low, b.low), index_min(a.high, b.high)};
  if (atom->kind == ATOM_MAX)
    return (CounterBounds){index_max(a.low, b.low), index_max(a.high, b.high)};
  const Index *one = index_constant(b.low->ir, 1);
  b = (CounterBounds){index_max(b.low, one), index_max(b.high, one)};
  if (atom->kind == ATOM_MOD)
    return (CounterBounds){index_plus(one, -1), index_plus(b.high, -1)};
  return a.low->range.low >= 0 ? (CounterBounds){index_div(a.low, b.high), index_div(a.high, b.low)}
                               : corners(index_div, a, b);
}

static CounterBounds bounds_of_term(const Facts *facts, Ir *ir, Term term) {
  CounterBounds product = {index_constant(ir, 1), index_constant(ir, 1)};
  for (int i = 0; i < term.degree; i++) {
    const Index *alone = index_of_term(ir, (Term){1, 1, &term.factors[i]});
    CounterBounds factor =
        varies(alone) ? bounds_of_atom(facts, ir, term.factors[i]) : (CounterBounds){alone, alone};
    if (!i)
      product = factor;
    else if (product.low->range.low >= 0 && factor.low->range.low >= 0)
      product =
          (CounterBounds){index_mul(product.low, factor.low), index_mul(product.high, factor.high)};
    else
      product = corners(index_mul, product, factor);
  }
  const Index *low = index_times(product.low, term.coefficient);
  const Index *high = index_times(product.high, term.coefficient);
  return term.coefficient < 0 ? (CounterBounds){high, low} : (CounterBounds){low, high};
}

static CounterBounds bounds_of(const Facts *facts, const Index *index) {
  if (!varies(index))
    return (CounterBounds){index, index};
  CounterBounds sum = {index_constant(index->ir, 0), index_constant(index->ir, 0)};
  FOR_EACH (term, *index) {
    CounterBounds own = bounds_of_term(facts, index->ir, term);
    sum = (CounterBounds){index_add(sum.low, own.low), index_add(sum.high, own.high)};
  }
  return sum;
}

const Index *index_largest_in_any_round(const Facts *facts, const Index *index) {
  return bounds_of(facts, index).high;
}
