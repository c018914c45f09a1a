// A reduction's steps nest, a scan's are chosen among by position, and a scatter's by their
// subscripts:
//
//   sum(x[k] for k in range(3))    becomes   ((0 + x[0]) + x[1]) + x[2]
//   y[ids[k]] = v[k], read at j    becomes   select(ids[1] == j, v[1], select(ids[0] == j, v[0],
//   y[j]))
#include "ir/tensor/unroll.h"

#include "ir/tensor/conditions.h"
#include "ir/tensor/rewrite.h"

int64_t count_constant_points(Axes axes, int64_t most) {
  int64_t points = 1;
  FOR_EACH (axis, axes) {
    int64_t extent = 0;
    if (!index_as_constant(axis_extent(axis), &extent) || extent > most ||
        axis->begin->has_values || axes_meet(axis->begin->axes, axes))
      return -1;
    points = extent <= 0 ? 0 : points > most ? points : points * extent;
  }
  return points <= most ? points : -1;
}

static const Expr *read_state(Rewriter *rewriter, const Expr *expr) {
  const Expr *const *state = (const Expr *const *)rewriter->state;
  return expr->kind == EXPR_STATE ? state[expr->field] : expr;
}

static Rewriter rewriter_at(const Stage *stage, Axes axes, int64_t point, const Expr **state) {
  Rewriter rewriter = rewriter_create(stage_context(stage), read_state, (void *)state);
  FOR_EACH_REVERSED (axis, axes) {
    int64_t extent = 1;
    index_as_constant(axis_extent(axis), &extent);
    map_put(&rewriter.vars, axis, index_plus(axis->begin, point % extent));
    point /= extent;
  }
  return rewriter;
}

void unroll_step(const Stage *stage, int64_t point, const Expr **state) {
  const Expr *before[MAX_FIELDS];
  for (int i = 0; i < stage->field_count; i++)
    before[i] = state[i];
  Rewriter rewriter = rewriter_at(stage, stage->reduced, point, before);
  for (int i = 0; i < stage->field_count; i++)
    state[i] = rewrite_expr(&rewriter, stage->fields[i].value);
}

static const Expr *unroll_scatter(const Expr *load, int64_t points) {
  const Stage *stage = load->tensor->stage;
  const Expr *stores = stage->condition ? stage->condition : expr_bool(load->ir, true);
  for (int i = 0; i < load->index_count; i++)
    stores = expr_both(stores, condition_equal(stage->subscripts[i], load->indices[i]));
  const Expr *value = expr_load(stage->base, load->indices, NULL);
  for (int64_t point = 0; point < points; point++) {
    Rewriter rewriter = rewriter_at(stage, stage->axes, point, &value);
    value = expr_select(rewrite_expr(&rewriter, stores),
                        rewrite_expr(&rewriter, stage->fields[0].value), value);
  }
  return value;
}

const Expr *unroll_load(const Expr *load, int64_t most) {
  const Stage *stage = load->tensor->stage;
  if (stage->kind == STAGE_SORT || stage->repeat || stage_self_loads(stage).count)
    return NULL;
  int64_t points = count_constant_points(stage->base ? stage->axes : stage->reduced, most);
  if (points < 0 || stage->base)
    return points < 0 ? NULL : unroll_scatter(load, points);
  const Expr *state[MAX_FIELDS] = {0};
  int wanted = 0;
  for (int i = 0; i < stage->field_count; i++) {
    state[i] = stage->fields[i].initial;
    wanted = stage->fields[i].tensor == load->tensor ? i : wanted;
  }
  const Var *scanned = stage->kind == STAGE_SCAN ? stage->reduced.items[0] : NULL;
  const Expr *value = state[wanted];
  for (int64_t point = 0; point < points; point++) {
    unroll_step(stage, point, state);
    value = scanned
                ? expr_select(condition_at_most(index_plus(scanned->begin, point), scanned->index),
                              state[wanted], value)
                : state[wanted];
  }
  return expr_substitute(value, stage->axes, load->indices);
}
