// A span may always be wider than it need be, so whatever is not understood gives the whole range.
#include "passes/schedule/chains/spans.h"

#include <math.h>

#include "ir/tensor/conditions.h"
#include "passes/guards/logic.h"

enum { EFFORT = 64 };

typedef struct SpanSearch {
  Band band;
  bool adds_masks; // -inf plus anything is -inf, which NaN and +inf would make untrue
  int effort;
} SpanSearch;

static Span whole(const SpanSearch *search) {
  return (Span){search->band.key->begin, search->band.key->end};
}

static Span span_common(Span a, Span b) {
  return (Span){index_max(a.begin, b.begin), index_min(a.end, b.end)};
}

Span span_hull(Span a, Span b) {
  return (Span){index_min(a.begin, b.begin), index_max(a.end, b.end)};
}

bool span_is_whole(Span span, const Var *axis) {
  return span.begin == axis->begin && span.end == axis->end;
}

// 1 if the index never falls along the axis, -1 if it never rises, and 0 if that is not known. The
// axis may be divided, as the queries of grouped heads are.
static int direction_along(const Index *index, const Var *axis) {
  int direction = 0;
  FOR_EACH (term, *index) {
    if (!index_uses(index_of_term(index->ir, term), axis))
      continue;
    const Atom *atom = term.factors[0];
    int own = atom->var ? 1
              : atom->kind == ATOM_DIV && !index_uses(atom->right, axis)
                  ? direction_along(atom->left, axis)
                  : 0;
    own *= term.degree > 1 ? 0 : term.coefficient > 0 ? 1 : -1;
    if (!own || own == -direction)
      return 0;
    direction = own;
  }
  return direction ? direction : -1;
}

// Where `margin` may be at least 0.
static Span where_nonnegative(const SpanSearch *search, const Index *margin) {
  Span span = whole(search);
  const Index *along_keys = index_stride(margin, search->band.key);
  int slope = direction_along(margin, search->band.query);
  if (!along_keys || !slope)
    return span;
  const Index *best =
      slope > 0 ? index_plus(search->band.queries.end, -1) : search->band.queries.begin;
  const Index *rest = index_substitute(
      index_sub(margin, index_mul(along_keys, search->band.key->index)), search->band.query, best);
  if (!index_fits(rest))
    return span;
  if (index_is(along_keys, -1))
    span.end = index_min(span.end, index_plus(rest, 1));
  if (index_is(along_keys, 1))
    span.begin = index_max(span.begin, index_times(rest, -1));
  return span;
}

static Span where_compared(const SpanSearch *search, Comparison comparison, bool value) {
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

static Span where_holds(SpanSearch *search, const Expr *condition, bool value) {
  Comparison comparison;
  if (--search->effort < 0)
    return whole(search);
  if (expr_is_prim(condition, PRIM_NOT))
    return where_holds(search, condition->operands[0], !value);
  if (expr_is_prim(condition, PRIM_AND) || expr_is_prim(condition, PRIM_OR)) {
    Span first = where_holds(search, condition->operands[0], value);
    Span second = where_holds(search, condition->operands[1], value);
    return (condition->prim == PRIM_AND) == value ? span_common(first, second)
                                                  : span_hull(first, second);
  }
  return expr_as_comparison(condition, &comparison) ? where_compared(search, comparison, value)
                                                    : whole(search);
}

static Span where_unmasked(SpanSearch *search, const Expr *term) {
  if (expr_is_number(term, -INFINITY))
    return (Span){search->band.key->end, search->band.key->begin};
  if (term->kind != EXPR_PRIM || --search->effort < 0)
    return whole(search);
  if (term->prim == PRIM_FMA && search->adds_masks)
    return where_unmasked(search, term->operands[2]);
  if (term->prim == PRIM_MUL && term->operands[1]->kind == EXPR_CONSTANT &&
      scalar_to_double(term->operands[1]->constant) > 0)
    return where_unmasked(search, term->operands[0]);
  if (term->prim == PRIM_ADD && search->adds_masks) {
    Span first = where_unmasked(search, term->operands[0]);
    return span_common(first, where_unmasked(search, term->operands[1]));
  }
  if (term->prim != PRIM_SELECT)
    return whole(search);
  Span first = where_unmasked(search, term->operands[1]);
  Span second = where_unmasked(search, term->operands[2]);
  if (first.begin == second.begin && first.end == second.end)
    return first;
  first = span_common(first, where_holds(search, term->operands[0], true));
  return span_hull(first, span_common(second, where_holds(search, term->operands[0], false)));
}

Span unmasked_span(Band band, const Expr *term, MathMode math) {
  return where_unmasked(&(SpanSearch){band, math == MATH_FAST, EFFORT}, term);
}

Span span_where(Band band, const Expr *condition, bool value) {
  return where_holds(&(SpanSearch){band, false, EFFORT}, condition, value);
}

typedef struct Unmasker {
  Band band;
  Span keys;
  const Expr *holds;
} Unmasker;

// A mask is a select with a constant on the side that it hides.
static const Expr *drop_mask(Rewriter *rewriter, const Expr *node) {
  Unmasker *unmasker = rewriter->state;
  if (!expr_is_prim(node, PRIM_SELECT))
    return node;
  const Expr *const *operands = node->operands;
  bool shows = operands[2]->kind == EXPR_CONSTANT && !expr_is_number(operands[1], -INFINITY);
  if (!shows && operands[1]->kind != EXPR_CONSTANT)
    return node;
  Prim joint = shows ? PRIM_AND : PRIM_OR;
  Exprs parts = parts_of(operands[0], joint);
  const Expr *kept = NULL;
  FOR_EACH (part, parts) {
    Span hidden = span_where(unmasker->band, part, !shows);
    const Var *key = unmasker->band.key;
    const Expr *misses = hidden.end == key->end
                             ? condition_at_most(unmasker->keys.end, hidden.begin)
                             : condition_at_most(hidden.end, unmasker->keys.begin);
    if (span_is_whole(hidden, key) || !axes_contain(part->axes, key))
      kept = kept ? expr_binary(joint, kept, part) : part;
    else if (!includes_condition(unmasker->holds, misses))
      unmasker->holds = expr_both(unmasker->holds, misses);
  }
  return kept ? expr_select(kept, operands[1], operands[2]) : operands[shows ? 1 : 2];
}

const Expr *without_masks(Band band, Span keys, const Expr *expr, const Expr **holds) {
  Unmasker unmasker = {band, keys, *holds};
  Rewriter rewriter = rewriter_create(expr->ir, drop_mask, &unmasker);
  expr = rewrite_expr(&rewriter, expr);
  *holds = unmasker.holds;
  return expr;
}
