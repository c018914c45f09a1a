// Index set splitting, as in Halide's loop partitioning. Each choice that a position decides has a
// likely side if that is taken everywhere but near the ends of the axes:
//
//     x[min(max(i - 1, 0), N - 1)] + x[min(i + 1, N - 1)]      margins  i - 1  and  N - i - 2
//     x[i - 1] + x[i + 1]                                      where both are at least 0
//
// The margins are facts for the prover, which does the rest. Settling an inner choice may lay bare
// an outer one, as a reflection's remainder does its minimum, so the search takes a few rounds.
#include "passes/schedule/interior.h"

#include "ir/tensor/conditions.h"
#include "passes/tensor/tensor.h"

enum { MOST_ROUNDS = 3, MOST_MARGINS = 12 };
enum { LONG_SIZE = 1000, SHORT_SIZE = 4, WIDEST_BORDER = 32 }; // of the trial point

typedef struct InteriorSearch {
  const Var *axis;
  Axes windows; // the reduced axes
  Margins margins;
  Map seen;
  Map point; // from axes to their values, as int64_t
} InteriorSearch;

Limit margin_limit(const Index *margin, const Var *axis) {
  const Atom *moving = NULL;
  int64_t factor = 0;
  const Index *rest = margin;
  FOR_EACH (term, *margin) {
    const Index *part = index_of_term(margin->ir, term);
    if (!index_uses(part, axis))
      continue;
    if (moving || term.degree > 1)
      return (Limit){0};
    moving = term.factors[0];
    factor = term.coefficient;
    rest = index_sub(margin, part);
  }
  if (!moving || (!moving->var && (moving->kind != ATOM_DIV || moving->right->range.low < 1 ||
                                   !index_is_fixed(moving->right))))
    return (Limit){0};
  const Index *steps = index_div(rest, index_constant(margin->ir, factor > 0 ? factor : -factor));
  if (moving->var)
    return factor > 0 ? (Limit){index_times(steps, -1), SIDE_LOWEST} : (Limit){steps, SIDE_HIGHEST};
  const Index *reach = index_mul(factor > 0 ? steps : index_plus(steps, 1), moving->right);
  return margin_limit(factor > 0 ? index_add(moving->left, reach)
                                 : index_sub(index_plus(reach, -1), moving->left),
                      axis);
}

// An image is taken to be large, and a window or an offset small.
static int64_t leaf_at(void *state, const Atom *leaf) {
  const InteriorSearch *search = state;
  const int64_t *value = map_get(&search->point, leaf->var);
  if (value)
    return *value;
  if (leaf->var->is_axis)
    return leaf->var->begin->has_values
               ? 0
               : index_evaluate(leaf->var->begin, leaf_at, state, &(bool){0});
  int64_t size = LONG_SIZE;
  FOR_EACH (window, search->windows)
    size = index_mentions(window->end, leaf->var) && !index_mentions(search->axis->end, leaf->var)
               ? SHORT_SIZE
               : size;
  return size < leaf->range.low    ? leaf->range.low
         : size > leaf->range.high ? leaf->range.high
                                   : size;
}

static int64_t value_at(InteriorSearch *search, const Index *index) {
  return index->has_values ? 0 : index_evaluate(index, leaf_at, search, &(bool){0});
}

// Tries the worse end of each axis, a border's width inside it.
static bool is_likely(InteriorSearch *search, const Index *margin) {
  search->point = (Map){.arena = margin->ir->arena};
  FOR_EACH (axis, margin->axes) {
    int64_t first = value_at(search, axis->begin);
    int64_t last = value_at(search, axis->end) - 1;
    int64_t border = axes_contain(search->windows, axis) ? 0 : (last - first) / 4;
    border = border > WIDEST_BORDER ? WIDEST_BORDER : border;
    int64_t *value = MAP_RECORD(&search->point, axis, int64_t);
    *value = first + border;
    int64_t at_first = value_at(search, margin);
    *value = last - border;
    *value = at_first < value_at(search, margin) ? first + border : last - border;
  }
  return value_at(search, margin) >= 0;
}

// Of two that differ by a constant, the smaller speaks for both.
static bool offer(InteriorSearch *search, const Index *margin) {
  if (!margin->axes.count || margin->has_values || !index_fits(margin) ||
      (index_uses(margin, search->axis) && !margin_limit(margin, search->axis).index) ||
      !is_likely(search, margin))
    return false;
  int64_t excess = 0;
  FOR_EACH (known, search->margins)
    if (index_as_constant(index_sub(known, margin), &excess)) {
      search->margins.items[known_at] = excess > 0 ? margin : known;
      return true;
    }
  if (search->margins.count < MOST_MARGINS && !prove_nonnegative(NULL, margin))
    PUSH(margin->ir->arena, search->margins, margin);
  return true;
}

// That `a` is at least so much greater than `b`, or else that `b` is.
static void offer_order(InteriorSearch *search, const Index *a, const Index *b, int above,
                        int below) {
  if (index_fits(a) && index_fits(b) && !offer(search, index_plus(index_sub(a, b), -above)))
    offer(search, index_plus(index_sub(b, a), -below));
}

static void offer_range(InteriorSearch *search, const Index *position, const Index *extent) {
  if (index_fits(position) && index_fits(extent) && is_likely(search, position) &&
      offer(search, index_plus(index_sub(extent, position), -1)))
    offer(search, position);
}

// The algebra writes `(x - 1) % 8` as `(x + 7) % 8`, which mostly lies in its second period.
static void offer_period(InteriorSearch *search, const Index *position, const Index *period) {
  const Index *earlier = index_sub(position, period);
  bool is_second = index_fits(position) && index_fits(period) && is_likely(search, earlier);
  offer_range(search, is_second ? earlier : position, period);
}

// A choice along another axis is a scalar's, and costs next to nothing.
static void search_index(InteriorSearch *search, const Index *index) {
  FOR_EACH (term, *index)
    for (int i = 0; i < term.degree; i++) {
      const Atom *atom = term.factors[i];
      if (!atom->left || !axes_contain(atom->axes, search->axis) || !map_add(&search->seen, atom))
        continue;
      search_index(search, atom->left);
      search_index(search, atom->right);
      if (atom->left->has_values || atom->right->has_values)
        continue;
      if (atom->kind == ATOM_MOD)
        offer_period(search, atom->left, atom->right);
      else if (atom->kind != ATOM_DIV)
        offer_order(search, atom->left, atom->right, 0, 0);
    }
}

static void search_node(InteriorSearch *search, const Expr *node) {
  for (int i = 0; i < node->index_count; i++)
    search_index(search, node->indices[i]);
  Comparison test;
  if (node->type != TYPE_BOOL || node->has_loads || !node->axes.count ||
      !expr_as_comparison(node, &test))
    return;
  if (test.within)
    offer_range(search, test.left, test.right);
  else
    offer_order(search, test.left, test.right, test.prim != PRIM_LT, test.prim != PRIM_LE);
}

Margins find_margins(Stages stages, const Var *axis) {
  Ir *ir = axis->end->ir;
  InteriorSearch search = {axis, .seen = {.arena = ir->arena}};
  FOR_EACH (stage, stages)
    if (stage->kind == STAGE_REDUCE)
      search.windows = axes_joined(search.windows, axes_without(stage->reduced, search.windows));
  for (int round = 0, before = -1; round < MOST_ROUNDS && search.margins.count > before; round++) {
    before = search.margins.count;
    Interior *interior = before ? interior_create(ir, search.margins) : NULL;
    FOR_EACH (stage, stages) {
      Exprs nodes = stage_nodes(interior ? interior_stage(interior, stage) : stage);
      FOR_EACH (node, nodes)
        search_node(&search, node);
    }
  }
  return search.margins;
}

static const Expr *simplify_inside(Rewriter *rewriter, const Expr *expr) {
  const Index *indices[MAX_RANK];
  for (int i = 0; i < expr->index_count; i++)
    indices[i] = index_cancel_remainders(index_simplified(expr->indices[i]));
  expr = expr->index_count ? expr_rebuild(expr, expr->operands, indices) : expr;
  bool may_simplify = expr->type == TYPE_BOOL && !expr->has_loads && !expr->has_state;
  for (int i = 0; i < expr->count; i++)
    may_simplify |=
        expr->operands[i]->type == TYPE_BOOL && expr->operands[i]->kind == EXPR_CONSTANT;
  return may_simplify && !expr_is_prim(expr, PRIM_RARELY) ? simplify_rule(rewriter, expr) : expr;
}

// A result is final, so the lowering may ask again about its parts.
static const Expr *settle(Rewriter *rewriter, const Expr *expr) {
  const Expr *result = simplify_inside(rewriter, expr);
  map_put(&rewriter->done, result, result);
  return result;
}

Interior *interior_create(Ir *ir, Margins margins) {
  Interior *interior = NEW(ir->arena, Interior);
  *interior = (Interior){margins, .rewriter = rewriter_create(ir, settle, NULL)};
  FOR_EACH (margin, margins)
    interior->facts = facts_add(interior->facts, margin);
  return interior;
}

Interior *interior_where(const Expr *condition, bool value) {
  Interior *interior = interior_create(condition->ir, (Margins){0});
  map_put(&interior->rewriter.done, condition, expr_bool(condition->ir, value));
  return interior;
}

Interior *interior_along(Interior *interior, const Var *axis) {
  if (interior->along)
    return interior->along;
  Margins margins = {0};
  FOR_EACH (margin, interior->margins)
    if (index_uses(margin, axis))
      PUSH(margin->ir->arena, margins, margin);
  bool is_same = margins.count == interior->margins.count;
  return interior->along = is_same ? interior : interior_create(axis->end->ir, margins);
}

const Expr *interior_expr(Interior *interior, const Expr *expr) {
  Ir *ir = interior->rewriter.ir;
  const Expr *known = expr ? map_get(&interior->rewriter.done, expr) : NULL;
  if (known || !expr)
    return known;
  const Facts *facts = ir->facts;
  ir->facts = facts_joined(facts, interior->facts);
  const Expr *inside = rewrite_expr(&interior->rewriter, expr);
  ir->facts = facts;
  return inside;
}

Stage *interior_stage(Interior *interior, const Stage *stage) {
  Stage *copy = arena_copy(interior->rewriter.ir->arena, stage, sizeof *stage);
  for (int i = 0; i < stage->field_count; i++)
    copy->fields[i].value = interior_expr(interior, stage->fields[i].value);
  copy->condition = interior_expr(interior, stage->condition);
  return copy;
}
