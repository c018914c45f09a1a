// Floor division and remainders. Whatever can be divided exactly, or is proved too small to matter,
// is taken out, so that a reshape followed by its inverse leaves plain subscripts.
//
//   (N * i + j) // N     becomes     i          where 0 <= j < N
//   (4 * i + 6) % 4      becomes     2
#include "ir/index/polynomial.h"
#include "ir/index/prove.h"

// dividend = quotient * divisor + remainder
typedef struct Division {
  const Index *quotient, *remainder;
} Division;

static Term leading_term(const Index *index) {
  Term leading = index->items[0];
  FOR_EACH (term, *index)
    if (term.degree > leading.degree)
      leading = term;
  return leading;
}

static Division move_to_quotient(Division division, const Index *part, const Index *divisor) {
  return (Division){polynomial_add(division.quotient, part, 1),
                    polynomial_add(division.remainder, polynomial_mul(part, divisor), -1)};
}

// Takes out multiples of the divisor for as long as that leaves fewer terms.
static Division take_multiples(const Index *dividend, const Index *divisor) {
  Ir *ir = dividend->ir;
  Division division = {index_constant(ir, 0), dividend};
  for (int i = 0; i < division.remainder->count; i++) {
    Term part;
    if (!term_divide(ir->arena, division.remainder->items[i], leading_term(divisor), &part))
      continue;
    Division next = move_to_quotient(division, index_of_term(ir, part), divisor);
    if (next.quotient && next.remainder && next.remainder->count < division.remainder->count) {
      division = next;
      i = -1;
    }
  }
  return division;
}

const Index *index_exact_div(const Index *a, const Index *b) {
  if (!b->count)
    return NULL;
  Division division = take_multiples(a, b);
  return division.remainder->count ? NULL : division.quotient;
}

const Index *index_common_power(const Index *a, const Index *b, int64_t most) {
  const Index *power = index_constant(a->ir, most);
  return index_exact_div(a, power) && index_exact_div(b, power)
             ? power
             : index_common_power(a, b, most / 2);
}

// Divides as far as is possible without an atom, and says whether that was all the way.
static bool divide_plainly(const Index *dividend, const Index *divisor, Division *division) {
  Ir *ir = dividend->ir;
  *division = take_multiples(dividend, divisor);
  const Index *rest = division->remainder;
  int64_t constant = 0;
  int64_t guess = 0;
  if (!rest->count)
    return true;
  if (index_as_constant(divisor, &constant) && rest->range.low != INT64_MIN)
    guess = floor_divide(rest->range.low, constant);
  else if (!prove_nonnegative(NULL, rest))
    guess = -1;
  // Where the range spans two periods, the facts may rule out the first.
  if (constant && ir->facts && rest->axes.count && index_fits(rest) &&
      floor_divide(rest->range.high, constant) == guess + 1 &&
      prove_at_most(NULL, index_constant(ir, (guess + 1) * constant), rest))
    guess++;
  Division tried = move_to_quotient(*division, index_constant(ir, guess), divisor);
  if (tried.quotient && tried.remainder && prove_nonnegative(NULL, tried.remainder) &&
      prove_less(NULL, tried.remainder, divisor)) {
    *division = tried;
    return true;
  }
  if (constant && !LAST(*rest).degree) {
    const Index *whole = index_constant(ir, floor_divide(LAST(*rest).coefficient, constant));
    tried = move_to_quotient(*division, whole, divisor);
    *division = tried.quotient && tried.remainder ? tried : *division;
  }
  return false;
}

static int64_t common_divisor(int64_t a, int64_t b) {
  return b ? common_divisor(b, a % b) : a;
}

// A proper factor that a term of the dividend shares with a divisor of one term, or NULL.
static const Index *shared_factor(Term term, const Index *divisor) {
  Ir *ir = divisor->ir;
  Term whole = divisor->items[0];
  if (divisor->count > 1 || whole.coefficient < 1 || !term.degree)
    return NULL;
  int64_t positive = term.coefficient % whole.coefficient;
  const Index *factor =
      index_constant(ir, common_divisor(whole.coefficient, positive < 0 ? -positive : positive));
  for (int i = 0, j = 0; i < whole.degree; i++) {
    while (j < term.degree && term.factors[j]->id > whole.factors[i]->id)
      j++;
    if (j < term.degree && term.factors[j] == whole.factors[i] && whole.factors[i]->range.low >= 0)
      factor = index_mul(factor, polynomial_of_atom(ir, *term.factors[j++]));
  }
  return index_is(factor, 1) || factor == divisor ? NULL : factor;
}

const Index *division_atom(AtomKind kind, const Index *a, const Index *b) {
  int64_t least = b->range.low < 1 ? 1 : b->range.low;
  int64_t most = b->range.high < least ? least : b->range.high;
  Interval range = {0, most == INT64_MAX ? most : most - 1};
  if (kind == ATOM_DIV) {
    range = a->range;
    if (range.low != INT64_MIN)
      range.low = floor_divide(range.low, range.low < 0 ? least : most);
    if (range.high != INT64_MAX)
      range.high = floor_divide(range.high, range.high < 0 ? most : least);
  }
  Axes axes = axes_union(a->ir->arena, a->axes, b->axes);
  return polynomial_of_atom(
      a->ir, (Atom){.kind = kind, .left = a, .right = b, .axes = axes, .range = range});
}

const Index *as_one_factor(const Index *index) {
  return index->count > 1 && index_is_fixed(index)
             ? division_atom(ATOM_DIV, index, index_constant(index->ir, 1))
             : index;
}

bool is_kept_sum(const Atom *atom) {
  return atom->kind == ATOM_DIV && index_is(atom->right, 1);
}

// Whether a product of divisors cannot wrap: it is bounded, or divides the number of points that
// the dividend runs over, as after a reshape.
static bool is_safe_divisor(const Index *product, const Index *dividend) {
  if (product->range.high < INT64_MAX)
    return true;
  const Index *points = index_constant(product->ir, 1);
  FOR_EACH (axis, dividend->axes)
    points = axis_is_plain(axis) ? polynomial_mul(points, axis->end) : points;
  return points && index_exact_div(points, product);
}

static Division divide(const Index *dividend, const Index *divisor) {
  const Index *zero = index_constant(dividend->ir, 0);
  if (divisor->range.high < 1 || !divisor->count)
    return (Division){zero, zero};
  Division outer;
  if (divide_plainly(dividend, divisor, &outer))
    return outer;
  const Index *rest = outer.remainder;
  FOR_EACH (term, *rest) {
    const Index *factor = shared_factor(term, divisor);
    Division first;
    if (!factor || !divide_plainly(rest, factor, &first))
      continue;
    Division second = divide(first.quotient, index_exact_div(divisor, factor));
    return (Division){index_add(outer.quotient, second.quotient),
                      index_add(index_mul(second.remainder, factor), first.remainder)};
  }
  const Atom *inner = index_as_atom(rest);
  const Index *both =
      inner && inner->kind == ATOM_DIV ? polynomial_mul(inner->right, divisor) : NULL;
  bool merges = both && is_safe_divisor(both, inner->left) && !inner->left->has_values;
  const Index *quotient =
      merges ? index_div(inner->left, both) : division_atom(ATOM_DIV, rest, divisor);
  return (Division){index_add(outer.quotient, quotient), division_atom(ATOM_MOD, rest, divisor)};
}

const Index *index_div(const Index *a, const Index *b) {
  return divide(a, b).quotient;
}

const Index *index_mod(const Index *a, const Index *b) {
  return divide(a, b).remainder;
}

const Index *index_ceil_div(const Index *a, const Index *b) {
  return index_div(index_add(a, index_plus(b, -1)), b);
}

const Index *remainder_by_quotient(const Atom *remainder) {
  const Index *quotient = index_div(remainder->left, remainder->right);
  return polynomial_add(remainder->left, polynomial_mul(remainder->right, quotient), -1);
}

const Index *expand_remainder(const Index *index, const Atom *remainder) {
  const Index *change = polynomial_add(remainder_by_quotient(remainder),
                                       polynomial_of_atom(index->ir, *remainder), -1);
  return polynomial_add(index, polynomial_mul(polynomial_coefficient(index, remainder), change), 1);
}

static int count_divisions(const Index *index) {
  int count = 0;
  FOR_EACH (term, *index)
    for (int i = 0; i < term.degree; i++)
      count += term.factors[i]->kind == ATOM_DIV || term.factors[i]->kind == ATOM_MOD;
  return count;
}

const Index *index_cancel_remainders(const Index *index) {
  FOR_EACH (term, *index)
    for (int i = 0; i < term.degree; i++) {
      const Atom *atom = term.factors[i];
      const Index *tried = atom->kind == ATOM_MOD ? expand_remainder(index, atom) : NULL;
      if (tried && count_divisions(tried) < count_divisions(index))
        return index_cancel_remainders(tried);
    }
  return index;
}

const Index *index_flatten(Ir *ir, const Index *const *subscripts, const Index *const *shape,
                           int rank) {
  int terms = 1;
  for (int i = 1; i < rank && terms <= LONG_PRODUCT; i++)
    terms *= shape[i]->count;
  const Index *position = index_constant(ir, 0);
  for (int i = 0; i < rank; i++) {
    const Index *size = terms > LONG_PRODUCT ? as_one_factor(shape[i]) : shape[i];
    position = index_cancel_remainders(index_add(index_mul(position, size), subscripts[i]));
  }
  return position;
}
