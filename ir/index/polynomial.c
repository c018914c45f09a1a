// Sums of products in normal form: terms sorted, like terms merged, and the whole interned.
#include "ir/index/polynomial.h"

#include <stdlib.h>

enum { MAX_TERMS = 256, MAX_DEGREE = 64 };

static bool is_infinite(int64_t bound) {
  return bound == INT64_MIN || bound == INT64_MAX;
}

// Rounds towards `infinity` what does not fit.
static int64_t add_bounds(int64_t a, int64_t b, int64_t infinity) {
  int64_t sum = 0;
  return is_infinite(a) || is_infinite(b) || __builtin_add_overflow(a, b, &sum) ? infinity : sum;
}

Interval interval_add(Interval a, Interval b) {
  return (Interval){add_bounds(a.low, b.low, INT64_MIN), add_bounds(a.high, b.high, INT64_MAX)};
}

static int64_t multiply_bounds(int64_t a, int64_t b) {
  int64_t product = 0;
  if (a && b && (is_infinite(a) || is_infinite(b) || __builtin_mul_overflow(a, b, &product)))
    return (a < 0) != (b < 0) ? INT64_MIN : INT64_MAX;
  return product;
}

static Interval interval_mul(Interval a, Interval b) {
  int64_t corners[] = {multiply_bounds(a.low, b.low), multiply_bounds(a.low, b.high),
                       multiply_bounds(a.high, b.low), multiply_bounds(a.high, b.high)};
  Interval result = {INT64_MAX - 1, INT64_MIN + 1};
  for (int i = 0; i < COUNT_OF(corners); i++) {
    result.low = corners[i] < result.low ? corners[i] : result.low;
    result.high = corners[i] > result.high ? corners[i] : result.high;
  }
  return result;
}

int64_t floor_divide(int64_t a, int64_t b) {
  return a / b - (a % b < 0);
}

static int compare_factors(const void *first, const void *second) {
  const Term *a = first;
  const Term *b = second;
  for (int i = 0; i < a->degree && i < b->degree; i++)
    if (a->factors[i] != b->factors[i])
      return b->factors[i]->id - a->factors[i]->id;
  return b->degree - a->degree;
}

static bool same_terms(const void *first, const void *second) {
  const Index *a = first;
  const Index *b = second;
  if (a->count != b->count)
    return false;
  for (int i = 0; i < a->count; i++)
    if (a->items[i].coefficient != b->items[i].coefficient ||
        compare_factors(&a->items[i], &b->items[i]))
      return false;
  return true;
}

static bool atom_has_values(const Atom *atom) {
  return atom->kind == ATOM_VALUE ||
         (atom->left && (atom->left->has_values || atom->right->has_values));
}

static Interval term_range(Term term) {
  Interval range = {term.coefficient, term.coefficient};
  for (int i = 0; i < term.degree; i++)
    range = interval_mul(range, term.factors[i]->range);
  return range;
}

static const Index *intern(Ir *ir, const Term *terms, int count) {
  Index key = {.ir = ir, .count = count, .items = terms};
  uint64_t hash = 0;
  FOR_EACH (term, key) {
    hash = hash_mix(hash, (uint64_t)term.coefficient);
    for (int i = 0; i < term.degree; i++)
      hash = hash_mix(hash, (uint64_t)term.factors[i]->id);
  }
  const Index *found = map_find(&ir->indices, &key, hash, same_terms);
  if (found)
    return found;
  Index *index = arena_copy(ir->arena, &key, sizeof key);
  index->id = ir_next_id(ir, hash);
  index->items = arena_copy(ir->arena, terms, (size_t)count * sizeof(Term));
  FOR_EACH (term, key) {
    for (int i = 0; i < term.degree; i++) {
      index->axes = axes_union(ir->arena, index->axes, term.factors[i]->axes);
      index->has_values |= atom_has_values(term.factors[i]);
    }
    index->range = interval_add(index->range, term_range(term));
  }
  map_insert(&ir->indices, index, hash, same_terms, index);
  return index;
}

// Sorts and merges `terms` in place.
static const Index *normalize(Ir *ir, Term *terms, int count) {
  qsort(terms, (size_t)count, sizeof(Term), compare_factors);
  int kept = 0;
  for (int i = 0; i < count;) {
    Term sum = terms[i++];
    for (; i < count && !compare_factors(&sum, &terms[i]); i++)
      if (__builtin_add_overflow(sum.coefficient, terms[i].coefficient, &sum.coefficient))
        return NULL;
    if (sum.coefficient)
      terms[kept++] = sum;
  }
  return kept <= MAX_TERMS ? intern(ir, terms, kept) : NULL;
}

const Index *index_of_term(Ir *ir, Term term) {
  return intern(ir, &term, term.coefficient != 0);
}

// The terms of `a + factor * b` that are still to come, in order.
typedef struct TermMerge {
  const Term *a, *a_end, *b, *b_end;
  int64_t factor;
  bool overflowed;
} TermMerge;

static TermMerge merge_of(const Index *a, const Index *b, int64_t factor) {
  return (TermMerge){a->items, a->items + a->count, b->items, b->items + b->count,
                     .factor = factor};
}

// Terms that cancel give a coefficient of 0.
static bool merge_next(TermMerge *merge, Term *term) {
  bool has_a = merge->a < merge->a_end;
  bool has_b = merge->b < merge->b_end;
  if (!has_a && !has_b)
    return false;
  int order = has_a && has_b ? compare_factors(merge->a, merge->b) : has_b - has_a;
  *term = order <= 0 ? *merge->a++ : (Term){0, merge->b->degree, merge->b->factors};
  int64_t added = 0;
  merge->overflowed =
      order >= 0 && (__builtin_mul_overflow(merge->b++->coefficient, merge->factor, &added) ||
                     __builtin_add_overflow(term->coefficient, added, &term->coefficient));
  return !merge->overflowed;
}

const Index *polynomial_add(const Index *a, const Index *b, int64_t factor) {
  if (!a || !b)
    return NULL;
  if (!b->count || (!a->count && factor == 1))
    return b->count ? b : a;
  Term terms[2 * MAX_TERMS + 1];
  int count = 0;
  TermMerge merge = merge_of(a, b, factor);
  while (merge_next(&merge, &terms[count]))
    count += terms[count].coefficient != 0;
  return merge.overflowed || count > MAX_TERMS ? NULL : intern(a->ir, terms, count);
}

// The ends of two ranges differ by at least the lowest difference, which settles most pairs.
int64_t lowest_difference(const Index *a, const Index *b) {
  if ((a->range.low != INT64_MIN && a->range.low < b->range.low) ||
      (b->range.high != INT64_MAX && a->range.high < b->range.high))
    return INT64_MIN;
  int64_t lowest = 0;
  TermMerge merge = merge_of(a, b, -1);
  for (Term term; lowest != INT64_MIN && merge_next(&merge, &term);)
    lowest = add_bounds(lowest, term_range(term).low, INT64_MIN);
  return merge.overflowed ? INT64_MIN : lowest;
}

static bool term_multiply(Arena *arena, Term a, Term b, Term *product) {
  *product = a.degree ? a : b;
  if (a.degree && b.degree) {
    product->degree = a.degree + b.degree;
    const Atom **factors = NEW_ARRAY(arena, const Atom *, product->degree);
    for (int i = 0, j = 0; i + j < product->degree;) {
      bool from_a = j == b.degree || (i < a.degree && a.factors[i]->id > b.factors[j]->id);
      factors[i + j] = from_a ? a.factors[i] : b.factors[j];
      *(from_a ? &i : &j) += 1;
    }
    product->factors = factors;
  }
  return !__builtin_mul_overflow(a.coefficient, b.coefficient, &product->coefficient) &&
         product->degree <= MAX_DEGREE;
}

const Index *polynomial_mul(const Index *a, const Index *b) {
  if (!a || !b || a->count * b->count > 2 * MAX_TERMS)
    return NULL;
  if (index_is(a, 1) || index_is(b, 1))
    return index_is(a, 1) ? b : a;
  Term terms[2 * MAX_TERMS];
  int count = 0;
  FOR_EACH (left, *a)
    FOR_EACH (right, *b)
      if (!term_multiply(a->ir->arena, left, right, &terms[count++]))
        return NULL;
  return normalize(a->ir, terms, count);
}

bool term_divide(Arena *arena, Term dividend, Term divisor, Term *quotient) {
  if (dividend.degree < divisor.degree || dividend.coefficient == INT64_MIN ||
      dividend.coefficient % divisor.coefficient)
    return false;
  const Atom *factors[MAX_DEGREE];
  int kept = 0;
  int matched = 0;
  for (int i = 0; i < dividend.degree; i++)
    if (matched < divisor.degree && dividend.factors[i] == divisor.factors[matched])
      matched++;
    else
      factors[kept++] = dividend.factors[i];
  if (matched < divisor.degree)
    return false;
  *quotient = (Term){dividend.coefficient / divisor.coefficient, kept,
                     arena_copy(arena, (const void *)factors, (size_t)kept * sizeof(Atom *))};
  return true;
}

const Index *polynomial_coefficient(const Index *index, const Atom *atom) {
  Term terms[MAX_TERMS];
  int count = 0;
  FOR_EACH (term, *index)
    count += term_divide(index->ir->arena, term, (Term){1, 1, &atom}, &terms[count]);
  return normalize(index->ir, terms, count);
}

static bool same_atom(const void *first, const void *second) {
  const Atom *a = first;
  const Atom *b = second;
  return a->kind == b->kind && a->var == b->var && a->value == b->value && a->left == b->left &&
         a->right == b->right;
}

const Index *polynomial_of_atom(Ir *ir, Atom atom) {
  uint64_t digest = hash_mix(atom.kind, atom.left ? (uint64_t)atom.left->id : 0);
  digest = hash_mix(digest, atom.right ? (uint64_t)atom.right->id : 0);
  uint64_t hash = hash_pointer(hash_pointer(digest, atom.var), atom.value);
  const Index *found = map_find(&ir->atoms, &atom, hash, same_atom);
  if (found)
    return found;
  atom.id = ir_next_id(ir, digest);
  const Atom *stored = arena_copy(ir->arena, &atom, sizeof atom);
  const Index *index =
      index_of_term(ir, (Term){1, 1, arena_copy(ir->arena, (const void *)&stored, sizeof(Atom *))});
  map_insert(&ir->atoms, stored, hash, same_atom, index);
  return index;
}

const Index *polynomial_or_fail(Ir *ir, const Index *index) {
  if (!index)
    fail(ir->diagnostics, ir->position,
         "a size or subscript is too large: its constants must fit in 64 bits, and it may multiply "
         "out to at most %d terms",
         MAX_TERMS);
  return index;
}
