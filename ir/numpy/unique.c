// Sorting makes equal elements neighbours. The first of each run is a distinct one, and the run's
// length is its count.
#include "ir/numpy/unique.h"

#include "ir/numpy/compaction.h"
#include "ir/numpy/loops.h"
#include "ir/numpy/movement.h"
#include "ir/numpy/reductions.h"
#include "ir/numpy/sorting.h"
#include "ir/tensor/conditions.h"

// The slices along `axis` at positions that are in bounds by construction.
static Value take(Builder *builder, const char *name, Value value, Value positions, int axis) {
  Shape shape = value_shape(value);
  shape.items[axis] = positions.tensor->shape[0];
  Axes axes = shape_axes(builder->ir, &shape);
  const Index *subscripts[MAX_RANK];
  axes_as_subscripts(axes, subscripts);
  subscripts[axis] = expr_as_opaque(value_load(positions, &subscripts[axis], NULL).expr);
  return value_map(builder, name, axes, value_load(value, subscripts, NULL), TRUSTED);
}

// Whether each slice along `axis` differs from the one before.
static Value find_run_starts(Builder *builder, Value sorted, int axis) {
  Axes axes = tensor_axes(sorted.tensor);
  const Index *subscripts[MAX_RANK];
  axes_as_subscripts(axes, subscripts);
  const Expr *has_earlier = condition_less(index_constant(builder->ir, 0), subscripts[axis]);
  const Expr *own = sort_key(value_load(sorted, subscripts, NULL).expr, DIRECTION_RISING);
  subscripts[axis] = index_plus(subscripts[axis], -1);
  const Expr *earlier =
      sort_key(value_load(sorted, subscripts, has_earlier).expr, DIRECTION_RISING);
  Axes along = axes_of(axes.items[axis]);
  Terms terms = {value_of_expr(expr_binary(PRIM_NE, own, earlier)),
                 .reduced = axes_without(axes, along)};
  Value differs = terms.reduced.count
                      ? reduce_terms(builder, (Reduction){.kind = REDUCE_ANY}, terms)
                      : terms.element;
  differs.expr = expr_select(has_earlier, differs.expr, expr_bool(builder->ir, true));
  return value_map(builder, "is_first", along, differs, TRUSTED);
}

static Value measure_runs(Builder *builder, Value starts, const Index *total) {
  Axes axes = tensor_axes(starts.tensor);
  const Index *next = index_plus(LAST(axes)->index, 1);
  const Expr *has_next = condition_less(next, LAST(axes)->end);
  const Expr *end =
      expr_select(has_next, value_load(starts, &next, has_next).expr, expr_index(total));
  return value_map(builder, "counts", axes,
                   value_of_expr(expr_binary(PRIM_SUB, end, tensor_at(starts.tensor, axes))),
                   TRUSTED);
}

// Gives each element the number of its run.
static Value number_runs(Builder *builder, Value is_first, Value order) {
  Value so_far = value_scan(builder, (Reduction){.kind = REDUCE_SUM}, is_first, 0);
  Shape shape = value_shape(order);
  Value zero = value_of_index(index_constant(builder->ir, 0));
  Stage *stage = stage_create(builder->ir, STAGE_SCATTER, tensor_axes(order.tensor), (Axes){0});
  stage->base = value_broadcast(builder, zero, &shape).tensor;
  stage->is_injective = true;
  stage->subscripts[0] = expr_as_opaque(tensor_at(order.tensor, stage->axes));
  const Expr *number = expr_binary(PRIM_SUB, tensor_at(so_far.tensor, stage->axes),
                                   expr_int(builder->ir, TYPE_I64, 1));
  Tensor *inverse = stage_add_field(stage, "inverse", number, NULL, NULL);
  builder_append(builder, stage, TRUSTED);
  return value_of_tensor(inverse);
}

static Unique group_runs(Builder *builder, Value value, Value order, int axis) {
  Value is_first = find_run_starts(builder, take(builder, "sorted", value, order, axis), axis);
  Value starts = value_flat_nonzero(builder, is_first);
  Unique unique = {.index = take(builder, "index", order, starts, 0)};
  unique.values = take(builder, "unique", value, unique.index, axis);
  unique.inverse = number_runs(builder, is_first, order);
  unique.counts = measure_runs(builder, starts, order.tensor->shape[0]);
  return unique;
}

Unique value_unique(Builder *builder, Value value) {
  Value flat = value_flatten(builder, value_fix_type(builder, value));
  Sorted sorted = value_sort(builder, flat, 0, flat.tensor->shape[0], DIRECTION_RISING);
  Unique unique = group_runs(builder, flat, sorted.positions, 0);
  Shape shape = value_shape(value);
  if (shape.count != 1)
    unique.inverse = value_reshape(builder, unique.inverse, &shape);
  return unique;
}

// A stable sort by each column in turn, from the last, leaves the rows in a dictionary's order.
static Value order_rows(Builder *builder, Value rows) {
  const Index *count = rows.tensor->shape[0];
  const Index *width = rows.tensor->shape[1];
  Value positions = value_positions(builder, count);
  Looping looping = loop_begin(builder, "column", width);
  Carried order = loop_carry(&looping, "order", TYPE_I64, TYPE_I64, &(Shape){1, {count}});
  order.initial = positions;
  Axes axes = tensor_axes(positions.tensor);
  const Index *subscripts[] = {expr_as_opaque(value_at(order.current, axes).expr),
                               index_sub(index_plus(width, -1), looping.counter)};
  Value column = value_map(builder, "column", axes, value_load(rows, subscripts, NULL), TRUSTED);
  Sorted sorted = value_sort(builder, column, 0, count, DIRECTION_RISING);
  order.next = take(builder, "order", order.current, sorted.positions, 0);
  loop_end(&looping, &order, 1, NULL);
  return order.result;
}

Unique value_unique_slices(Builder *builder, Value value, int axis) {
  if (value_rank(value) == 1)
    return value_unique(builder, value);
  value = value_fix_type(builder, value);
  AxisSet others = ((1U << value_rank(value)) - 1) & ~(1U << axis);
  return group_runs(builder, value, order_rows(builder, value_join_last(builder, value, others)),
                    axis);
}
