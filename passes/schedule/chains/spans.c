// A span may always be wider than it need be, so whatever is not understood gives the whole range.
#include "passes/schedule/chains/spans.h"

#include <math.h>

#include "ir/tensor/conditions.h"

enum { EFFORT = 64 };

typedef struct Search {
  const Var *key, *query;
  Span queries;
  bool adds_masks; // -inf plus anything is -inf, which NaN and +inf would make untrue
  int effort;
} Search;

static Span whole(const Search *search) {
  return (Span){search->key->begin, search->key->end};
}

static Span common(Span a, Span b) {
  return (Span){index_max(a.begin, b.begin), index_min(a.end, b.end)};
}

static Span hull(Span a, Span b) {
  return (Span){index_min(a.begin, b.begin), index_max(a.end, b.end)};
}

// Where `margin` may be at least 0.
static Span where_nonnegative(const Search *search, const Index *margin) {
  Span span = whole(search);
  const Index *along_keys = index_stride(margin, search->key);
  const Index *along_queries = index_stride(margin, search->query);
  int64_t slope = 0;
  if (!along_keys || !along_queries || !index_as_constant(along_queries, &slope))
    return span;
  const Index *best = slope > 0 ? index_plus(search->queries.end, -1) : search->queries.begin;
  const Index *rest = index_substitute(index_sub(margin, index_mul(along_keys, search->key->index)),
                                       search->query, best);
  if (!index_fits(rest))
    return span;
  if (index_is(along_keys, -1))
    span.end = index_min(span.end, index_plus(rest, 1));
  if (index_is(along_keys, 1))
    span.begin = index_max(span.begin, index_times(rest, -1));
  return span;
}

static Span where_compared(const Search *search, Comparison comparison, bool value) {
  const Index *left = comparison.left;
  if (comparison.within || !index_fits(left) || !index_fits(comparison.right))
    return whole(search);
  if (comparison.prim == PRIM_LT || comparison.prim == PRIM_LE) {
    const Index *margin =
        index_plus(index_sub(comparison.right, left), comparison.prim == PRIM_LT ? -1 : 0);
    return where_nonnegative(search, value ? margin : index_plus(index_times(margin, -1), -1));
  }
  Span span = whole(search);
  bool is_flag = comparison.prim == PRIM_NE && index_is(comparison.right, 0) &&
                 index_is_fixed(left) && left->range.low >= 0 && left->range.high <= 1;
  if (is_flag)
    span.end = index_mul(span.end, value ? left : index_plus(index_times(left, -1), 1));
  return span;
}

static Span where_holds(Search *search, const Expr *condition, bool value) {
  Comparison comparison;
  if (--search->effort < 0)
    return whole(search);
  if (expr_is_prim(condition, PRIM_NOT))
    return where_holds(search, condition->operands[0], !value);
  if (expr_is_prim(condition, PRIM_AND) || expr_is_prim(condition, PRIM_OR)) {
    Span first = where_holds(search, condition->operands[0], value);
    Span second = where_holds(search, condition->operands[1], value);
    return (condition->prim == PRIM_AND) == value ? common(first, second) : hull(first, second);
  }
  return expr_as_comparison(condition, &comparison) ? where_compared(search, comparison, value)
                                                    : whole(search);
}

static Span where_unmasked(Search *search, const Expr *term) {
  if (expr_is_number(term, -INFINITY))
    return (Span){search->key->end, search->key->begin};
  if (term->kind != EXPR_PRIM || --search->effort < 0)
    return whole(search);
  if (term->prim == PRIM_FMA && search->adds_masks)
    return where_unmasked(search, term->operands[2]);
  if (term->prim == PRIM_MUL && term->operands[1]->kind == EXPR_CONSTANT &&
      scalar_to_double(term->operands[1]->constant) > 0)
    return where_unmasked(search, term->operands[0]);
  if (term->prim == PRIM_ADD && search->adds_masks) {
    Span first = where_unmasked(search, term->operands[0]);
    return common(first, where_unmasked(search, term->operands[1]));
  }
  if (term->prim != PRIM_SELECT)
    return whole(search);
  Span first = where_unmasked(search, term->operands[1]);
  Span second = where_unmasked(search, term->operands[2]);
  if (first.begin == second.begin && first.end == second.end)
    return first;
  first = common(first, where_holds(search, term->operands[0], true));
  return hull(first, common(second, where_holds(search, term->operands[0], false)));
}

Span unmasked_span(const Expr *term, const Var *key, const Var *query, Span queries,
                   MathMode math) {
  return where_unmasked(&(Search){key, query, queries, math == MATH_FAST, EFFORT}, term);
}
