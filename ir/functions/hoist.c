// A stage's axes form a box that starts at 0. An enclosing axis with another range gets the least
// box around it, and the loads are guarded at the points of the box that it does not reach.
#include "ir/functions/hoist.h"

#include "ir/tensor/conditions.h"
#include "ir/tensor/rewrite.h"

typedef struct Hoister {
  Builder *builder;
  Rewriter rewriter;
  Shape shape;
  Axes axes;
  const Index *subscripts[MAX_RANK]; // the place in the box, in terms of the enclosing axes
  const Expr *reached;
} Hoister;

static Axes with_range(Arena *arena, Axes axes, const Var *axis) {
  return axes_union(arena, axes, axes_union(arena, axis->begin->axes, axis->end->axes));
}

// The axes that the fields use and do not reduce, and those that their ranges use.
static Axes enclosing_axes(Arena *arena, Axes reduced, const Field *fields, int count) {
  Axes used = {0};
  for (int i = 0; i < count; i++)
    used = axes_union(arena, used, fields[i].value->axes);
  FOR_EACH (axis, reduced)
    used = with_range(arena, used, axis);
  for (int before = -1; before != used.count;) {
    Axes known = used;
    before = used.count;
    FOR_EACH (axis, known)
      used = with_range(arena, used, axis);
  }
  Axes enclosing = {0};
  FOR_EACH (axis, used)
    if (!axes_contain(reduced, axis))
      PUSH(arena, enclosing, axis);
  return enclosing;
}

static _Noreturn void refuse_range(const Builder *builder, const Var *axis) {
  builder_fail(builder,
               "a reduction inside another is not supported where the range of '%s' cannot be "
               "bounded on entry; assign the inner one to a tensor first, or use several 'for's "
               "in one reduction",
               axis->name);
}

static void add_box_axis(Hoister *hoister, const Var *axis) {
  Ir *ir = hoister->builder->ir;
  const Index *begin = rewrite_index(&hoister->rewriter, axis->begin);
  const Index *end = rewrite_index(&hoister->rewriter, axis->end);
  const Index *low = index_extreme(begin, hoister->axes, SIDE_LOWEST);
  const Index *high = index_extreme(end, hoister->axes, SIDE_HIGHEST);
  if (!low || !high)
    refuse_range(hoister->builder, axis);
  const Index *extent = index_max(index_sub(high, low), index_constant(ir, 0));
  shape_append(hoister->builder, &hoister->shape, extent);
  const Var *fresh = axis_create(axis->name, extent);
  const Index *original = index_add(fresh->index, low);
  if (low != begin)
    hoister->reached = expr_both(hoister->reached, condition_at_most(begin, original));
  if (high != end)
    hoister->reached = expr_both(hoister->reached, condition_less(original, end));
  map_put(&hoister->rewriter.vars, axis, original);
  hoister->subscripts[hoister->axes.count] = index_sub(axis->index, low);
  PUSH(ir->arena, hoister->axes, fresh);
}

static const Var *renew_reduced_axis(Hoister *hoister, const Var *axis) {
  const Index *begin = rewrite_index(&hoister->rewriter, axis->begin);
  const Index *end = rewrite_index(&hoister->rewriter, axis->end);
  if (hoister->reached && (begin->has_values || end->has_values))
    refuse_range(hoister->builder, axis);
  const Var *fresh = axis_between(axis->name, begin, end);
  map_put(&hoister->rewriter.vars, axis, fresh->index);
  return fresh;
}

const Expr *hoist(Builder *builder, const char *name, Axes reduced, const Field *fields, int count,
                  Trust trust) {
  Ir *ir = builder->ir;
  Hoister hoister = {.builder = builder, .rewriter = rewriter_create(ir, NULL, NULL)};
  Axes enclosing = enclosing_axes(ir->arena, reduced, fields, count);
  FOR_EACH (axis, enclosing)
    add_box_axis(&hoister, axis);
  Axes inner = {0};
  FOR_EACH (axis, reduced)
    PUSH(ir->arena, inner, renew_reduced_axis(&hoister, axis));
  Stage *stage = stage_create(ir, fields->initial ? STAGE_REDUCE : STAGE_MAP, hoister.axes, inner);
  for (int i = 0; i < count; i++) {
    const Expr *value =
        expr_guard(rewrite_expr(&hoister.rewriter, fields[i].value), hoister.reached);
    stage_add_field(stage, name, value, fields[i].initial, fields[i].merge);
  }
  builder_append(builder, stage, trust);
  return expr_load(stage->fields[count - 1].tensor, hoister.subscripts, NULL);
}
