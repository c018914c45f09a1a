// A butterfly is known by its form alone.
#include "ir/tensor/butterflies.h"

enum { FEWEST_RESULTS = 4, MOST_RESULTS = 32 };

static bool selects_by(const Expr *value, const Var *axis) {
  const Expr *condition = value->operands[0];
  return expr_is_prim(value, PRIM_SELECT) && !condition->has_loads && condition->axes.count == 1 &&
         condition->axes.items[0] == axis;
}

// Adds the sides of the selects to a list that has room for MOST_RESULTS, if they fit.
static bool collect_results(const Expr *value, const Var *axis, Exprs *results) {
  if (selects_by(value, axis))
    return collect_results(value->operands[1], axis, results) &&
           collect_results(value->operands[2], axis, results);
  if (results->count == MOST_RESULTS || axes_contain(value->axes, axis))
    return false;
  results->items[results->count++] = value;
  return true;
}

static bool share_a_load(const Expr *a, const Expr *b) {
  ExprWalk first = {.seen = {.arena = arena_create()}};
  ExprWalk second = first;
  walk_expr(&first, a);
  walk_expr(&second, b);
  bool shares = false;
  FOR_EACH (node, second.order)
    shares |= node->kind == EXPR_LOAD && node->axes.count && walk_has(&first, node);
  arena_destroy(first.seen.arena);
  return shares;
}

const Var *butterfly_axis(const Stage *stage) {
  bool is_plain_store = stage->kind == STAGE_SCATTER && !stage->reduced.count && !stage->condition;
  if (stage->kind != STAGE_MAP && !is_plain_store)
    return NULL;
  const Expr *value = stage->fields[0].value;
  while (expr_is_prim(value, PRIM_CAST))
    value = value->operands[0];
  if (!expr_is_prim(value, PRIM_SELECT) || !value->operands[0]->axes.count || value->has_state)
    return NULL;
  const Var *axis = value->operands[0]->axes.items[0];
  const Expr *room[MOST_RESULTS];
  Exprs results = {.items = room};
  bool stacks = collect_results(value, axis, &results) && results.count >= FEWEST_RESULTS &&
                index_is(axis->begin, 0) && index_is(axis->end, results.count);
  return stacks && share_a_load(room[0], room[1]) ? axis : NULL;
}

int butterfly_width(const Stage *stage) {
  const Var *axis = butterfly_axis(stage);
  return axis ? (int)axis->end->range.high : 1;
}

const Index *butterfly_position(const Expr *load) {
  const Tensor *tensor = load->kind == EXPR_LOAD ? load->tensor : NULL;
  if (!tensor || !tensor->stage || !butterfly_axis(tensor->stage))
    return NULL;
  return index_flatten(load->ir, load->indices, tensor->shape, tensor->rank);
}
