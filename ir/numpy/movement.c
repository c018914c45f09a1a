// Each function is one map whose subscripts are in bounds by construction.
#include "ir/numpy/movement.h"

#include "ir/numpy/complex.h"
#include "ir/numpy/promotion.h"
#include "ir/tensor/conditions.h"
#include "ir/tensor/print.h"

// The axes of a result, and for each its index, to be turned into the source's subscripts.
typedef struct Move {
  Axes axes;
  const Index *subscripts[MAX_RANK];
} Move;

static Move start_move(const Builder *builder, const Shape *shape) {
  Shape checked = {0};
  FOR_EACH (extent, *shape)
    shape_append(builder, &checked, extent);
  Move move = {.axes = shape_axes(builder->ir, &checked)};
  FOR_EACH (axis, move.axes)
    move.subscripts[axis_at] = axis->index;
  return move;
}

static Value finish_move(Builder *builder, const char *name, Value value, const Move *move,
                         const Expr *guard) {
  Value element = value_load(value_settle(builder, value), move->subscripts, guard);
  return value_map(builder, name, move->axes, element, TRUSTED);
}

const Index *range_length(Builder *builder, const Index *start, const Index *stop,
                          const Index *step) {
  const Index *zero = index_constant(builder->ir, 0);
  if (index_is(step, 0))
    builder_fail(builder, "a step cannot be 0");
  if (step->range.high < 0)
    return range_length(builder, stop, start, index_times(step, -1));
  builder_require(builder, condition_less(zero, step), "the step %s is positive", index_text(step));
  const Index *stride = index_max(step, index_constant(builder->ir, 1));
  return index_max(index_ceil_div(index_sub(stop, start), stride), zero);
}

Value value_arange(Builder *builder, const Index *start, const Index *stop, const Index *step) {
  Move move = start_move(builder, &(Shape){1, {range_length(builder, start, stop, step)}});
  Value element = value_of_index(index_add(start, index_mul(move.subscripts[0], step)));
  return value_map(builder, "arange", move.axes, element, TRUSTED);
}

Value value_positions(Builder *builder, const Index *count) {
  return value_arange(builder, index_constant(builder->ir, 0), count,
                      index_constant(builder->ir, 1));
}

void check_stretches(Builder *builder, Value value, const Shape *shape) {
  Shape own = value_shape(value);
  bool stretches = own.count <= shape->count;
  for (int i = 0; stretches && i < own.count; i++)
    stretches = index_is(own.items[i], 1) ||
                sizes_match(builder, own.items[i], shape->items[shape->count - own.count + i]);
  if (!stretches)
    builder_fail(builder, "%s does not broadcast to %s; only a literal 1 stretches",
                 value_text(builder->ir, value), shape_text(builder->ir, shape));
}

Value value_broadcast(Builder *builder, Value value, const Shape *shape) {
  check_stretches(builder, value, shape);
  Axes axes = start_move(builder, shape).axes;
  return value_map(builder, value.tensor ? "broadcast" : "full", axes,
                   value_at(value_settle(builder, value), axes), TRUSTED);
}

// Replaces a size of -1, and checks the others.
static Shape complete_shape(Builder *builder, const Shape *wanted, const Index *total) {
  Ir *ir = builder->ir;
  Shape shape = *wanted;
  int unknown = -1;
  FOR_EACH (extent, *wanted) {
    bool is_unknown = index_is(extent, -1);
    if (is_unknown && unknown >= 0)
      builder_fail(builder, "only one size in a shape may be -1");
    unknown = is_unknown ? extent_at : unknown;
    shape.items[extent_at] = is_unknown ? index_constant(ir, 1) : builder_extent(builder, extent);
  }
  if (unknown < 0)
    return shape;
  const Index *known = shape_size(ir, &shape);
  const Index *rest = index_exact_div(total, known);
  rest = rest ? rest : index_exact_div(index_multiplied_out(total), index_multiplied_out(known));
  if (!rest || !prove_nonnegative(NULL, rest)) {
    builder_require(builder, condition_less(index_constant(ir, 0), known), "%s >= 1",
                    index_text(known));
    rest = index_div(total, index_max(known, index_constant(ir, 1)));
  }
  shape.items[unknown] = rest;
  return shape;
}

// Positions in the old shape and the new one that have equally many elements before them.
typedef struct Cut {
  int old, new;
} Cut;

static Cut next_cut(Ir *ir, const Shape *old, const Shape *new, Cut from) {
  for (int length = 1; length < old->count - from.old + new->count - from.new; length++)
    for (int taken = 0; taken <= length; taken++) {
      Cut to = {from.old + taken, from.new + length - taken};
      if (to.old > old->count || to.new > new->count)
        continue;
      const Index *old_size = index_product(ir, old->items + from.old, taken);
      if (old_size == index_product(ir, new->items + from.new, length - taken))
        return to;
    }
  return (Cut){old->count, new->count};
}

Value value_reshape(Builder *builder, Value value, const Shape *shape) {
  Ir *ir = builder->ir;
  Shape old = value_shape(value);
  const Index *total = shape_size(ir, &old);
  Shape new = complete_shape(builder, shape, total);
  const Expr *guard = builder_require(builder, condition_equal(total, shape_size(ir, &new)),
                                      "%s and %s have equally many elements", shape_text(ir, &old),
                                      shape_text(ir, &new));
  Move at = start_move(builder, &new);
  Move move = {.axes = at.axes};
  for (Cut from = {0, 0}; from.old < old.count;) {
    Cut to = next_cut(ir, &old, &new, from);
    const Index *position =
        index_flatten(ir, at.subscripts + from.new, new.items + from.new, to.new - from.new);
    for (int i = to.old - 1; i > from.old; i--) {
      move.subscripts[i] = index_mod(position, old.items[i]);
      position = index_div(position, old.items[i]);
    }
    if (to.old > from.old)
      move.subscripts[from.old] = position;
    from = to;
  }
  return finish_move(builder, "reshape", value, &move, guard);
}

Value value_flatten(Builder *builder, Value value) {
  Shape shape = value_shape(value);
  if (shape.count == 1)
    return value;
  return value_reshape(builder, value, &(Shape){1, {shape_size(builder->ir, &shape)}});
}

Value value_transpose(Builder *builder, Value value, const int *order) {
  Shape old = value_shape(value);
  Shape shape = old;
  for (int i = 0; i < old.count; i++)
    shape.items[i] = old.items[order ? order[i] : old.count - 1 - i];
  Move move = start_move(builder, &shape);
  FOR_EACH (axis, move.axes)
    move.subscripts[order ? order[axis_at] : old.count - 1 - axis_at] = axis->index;
  return finish_move(builder, "transpose", value, &move, NULL);
}

Value value_join_last(Builder *builder, Value value, AxisSet axes) {
  Shape shape = value_shape(value);
  int order[MAX_RANK] = {0};
  Shape kept = {0};
  Shape joined = {0};
  int first_joined = shape.count - __builtin_popcount(axes);
  FOR_EACH (extent, shape) {
    bool is_joined = axis_set_has(axes, extent_at);
    order[is_joined ? first_joined + joined.count : kept.count] = extent_at;
    shape_append(builder, is_joined ? &joined : &kept, extent);
  }
  value = value_transpose(builder, value, order);
  shape_append(builder, &kept, shape_size(builder->ir, &joined));
  return joined.count == 1 ? value : value_reshape(builder, value, &kept);
}

Value value_swap_axes(Builder *builder, Value value, int first, int second) {
  int order[MAX_RANK];
  for (int i = 0; i < MAX_RANK; i++)
    order[i] = i;
  order[first] = second;
  order[second] = first;
  return value_transpose(builder, value, order);
}

Value value_expand(Builder *builder, Value value, AxisSet axes) {
  Shape old = value_shape(value);
  Shape shape = {0};
  for (int i = 0, taken = 0; taken < old.count || axes >> i; i++)
    shape_append(builder, &shape,
                 axis_set_has(axes, i) ? index_constant(builder->ir, 1) : old.items[taken++]);
  Move move = start_move(builder, &shape);
  int count = 0;
  FOR_EACH (axis, move.axes)
    if (!axis_set_has(axes, axis_at))
      move.subscripts[count++] = axis->index;
  return finish_move(builder, "expand_dims", value, &move, NULL);
}

Value value_squeeze(Builder *builder, Value value, AxisSet axes) {
  Ir *ir = builder->ir;
  Shape old = value_shape(value);
  Shape shape = {0};
  const Expr *guard = NULL;
  FOR_EACH (extent, old) {
    if (!axis_set_has(axes, extent_at))
      shape_append(builder, &shape, extent);
    else
      guard =
          expr_both(guard, builder_require(builder, condition_equal(extent, index_constant(ir, 1)),
                                           "the squeezed size %s is 1", index_text(extent)));
  }
  Move move = start_move(builder, &shape);
  for (int i = 0, taken = 0; i < old.count; i++)
    move.subscripts[i] =
        axis_set_has(axes, i) ? index_constant(ir, 0) : move.axes.items[taken++]->index;
  return finish_move(builder, "squeeze", value, &move, guard);
}

Value value_flip(Builder *builder, Value value, AxisSet axes) {
  Shape shape = value_shape(value);
  Move move = start_move(builder, &shape);
  FOR_EACH (axis, move.axes)
    if (axis_set_has(axes, axis_at))
      move.subscripts[axis_at] = index_sub(index_plus(axis->end, -1), axis->index);
  return finish_move(builder, "flip", value, &move, NULL);
}

Value value_roll(Builder *builder, Value value, const Index *shift, int axis) {
  Shape shape = value_shape(value);
  Move move = start_move(builder, &shape);
  const Index *period = index_max(shape.items[axis], index_constant(builder->ir, 1));
  move.subscripts[axis] =
      index_mod(index_sub(move.subscripts[axis], index_mod(shift, period)), period);
  return finish_move(builder, "roll", value, &move, NULL);
}

typedef struct Concatenation {
  Builder *builder;
  Values parts;
  const Index **starts; // of each part
  int axis;
  Move move;
  DType stored;
} Concatenation;

// The element, given that it lies in parts [first, end).
static const Expr *choose_part(const Concatenation *all, int first, int end) {
  const Index *at = all->move.subscripts[all->axis];
  if (end - first > 1) {
    int middle = (first + end) / 2;
    const Expr *is_before = condition_less(at, all->starts[middle]);
    const Expr *before = choose_part(all, first, middle);
    return expr_select(is_before, before, choose_part(all, middle, end));
  }
  const Expr *guard = first ? condition_at_most(all->starts[first], at) : NULL;
  if (end < all->parts.count)
    guard = expr_both(guard, condition_less(at, all->starts[end]));
  Move move = all->move;
  move.subscripts[all->axis] = index_sub(at, all->starts[first]);
  Value element = value_load(all->parts.items[first], move.subscripts, guard);
  return value_convert(all->builder, element, all->stored);
}

Value value_concatenate(Builder *builder, Values parts, int axis) {
  if (any_is_complex(parts.items, parts.count)) {
    Value real = value_concatenate(builder, values_part(builder, parts, PART_REAL), axis);
    Values rest = values_part(builder, parts, PART_IMAGINARY);
    return value_complex(builder, real, value_concatenate(builder, rest, axis));
  }
  Ir *ir = builder->ir;
  Concatenation all = {.builder = builder, .parts = parts, .axis = axis};
  all.starts = NEW_ARRAY(ir->arena, const Index *, parts.count);
  Shape shape = value_shape(parts.items[0]);
  shape.items[axis] = index_constant(ir, 0);
  FOR_EACH (part, parts) {
    Shape own = value_shape(part);
    const Index *length = own.items[axis];
    own.items[axis] = all.starts[part_at] = shape.items[axis];
    if (!shapes_match(builder, &own, &shape))
      builder_fail(builder, "cannot join %s and %s along axis %d; their other axes must match",
                   value_text(ir, parts.items[0]), value_text(ir, part), axis);
    shape.items[axis] = index_add(shape.items[axis], length);
  }
  shape.items[axis] = size_simplest(builder, shape.items[axis]);
  all.move = start_move(builder, &shape);
  Value element = {.type = promote(builder, parts.items, parts.count)};
  all.stored = type_for_holding(element.type, parts.items, parts.count);
  element.expr = choose_part(&all, 0, parts.count);
  return value_map(builder, "concatenate", all.move.axes, element, TRUSTED);
}

Value value_stack(Builder *builder, Values parts, int axis) {
  Shape shape = value_shape(parts.items[0]);
  DType type = promote(builder, parts.items, parts.count);
  Values expanded = {NEW_ARRAY(builder->ir->arena, Value, parts.count), .count = parts.count};
  FOR_EACH (part, parts) {
    Shape own = value_shape(part);
    if (!shapes_match(builder, &own, &shape))
      builder_fail(builder, "cannot stack %s and %s; their shapes must match",
                   value_text(builder->ir, parts.items[0]), value_text(builder->ir, part));
    Value typed = part.is_literal && part.type != type ? value_promote(builder, part, type) : part;
    expanded.items[part_at] = value_expand(builder, typed, 1U << axis);
  }
  return value_concatenate(builder, expanded, axis);
}

static Move start_padding(const Builder *builder, const Shape *old, const Shape *before,
                          const Shape *after) {
  Shape shape = *old;
  FOR_EACH (extent, *old)
    shape.items[extent_at] =
        index_add(index_add(before->items[extent_at], extent), after->items[extent_at]);
  return start_move(builder, &shape);
}

Value value_pad(Builder *builder, Value value, const Shape *before, const Shape *after,
                Value fill) {
  if (value_is_complex(value)) {
    Value parts[2];
    for (ComplexPart part = PART_REAL; part <= PART_IMAGINARY; part++) {
      Value inner = value_part(builder, value, part);
      parts[part] = value_pad(builder, inner, before, after, value_part(builder, fill, part));
    }
    return value_complex(builder, parts[0], parts[1]);
  }
  value = value_as_tensor(builder, value);
  Shape old = value_shape(value);
  Move move = start_padding(builder, &old, before, after);
  const Expr *inside = NULL;
  FOR_EACH (axis, move.axes) {
    const Index *start = before->items[axis_at];
    if (!index_is(start, 0))
      inside = expr_both(inside, condition_at_most(start, axis->index));
    if (!index_is(after->items[axis_at], 0))
      inside = expr_both(inside, condition_less(axis->index, index_add(start, old.items[axis_at])));
    move.subscripts[axis_at] = index_sub(axis->index, start);
  }
  Value sides[] = {value_load(value, move.subscripts, inside),
                   value_element(value_settle(builder, fill))};
  DType stored = type_for_holding(value.type, sides, 2);
  Value element = {.type = value.type, .expr = value_convert(builder, sides[0], stored)};
  if (inside)
    element.expr =
        expr_select(inside, element.expr, operand_convert(builder, sides[1], sides[0], stored));
  return value_map(builder, "pad", move.axes, element, TRUSTED);
}

// The position within an axis that stands for `at`, which may lie beyond its ends.
static const Index *fold_inside(const Index *at, const Index *extent, Border border) {
  const Index *one = index_constant(at->ir, 1);
  const Index *last = index_sub(extent, one);
  if (border == BORDER_EDGE)
    return index_min(index_max(at, index_constant(at->ir, 0)), last);
  if (border == BORDER_WRAP)
    return index_mod(at, index_max(extent, one));
  bool repeats_end = border == BORDER_SYMMETRIC;
  const Index *period = index_max(index_times(repeats_end ? extent : last, 2), one);
  const Index *phase = index_mod(at, period);
  return index_min(phase, index_sub(index_plus(period, repeats_end ? -1 : 0), phase));
}

Value value_extend(Builder *builder, Value value, const Shape *before, const Shape *after,
                   Border border) {
  const Index *zero = index_constant(builder->ir, 0);
  Shape old = value_shape(value);
  Move move = start_padding(builder, &old, before, after);
  const Expr *guard = NULL;
  FOR_EACH (extent, old) {
    if (move.axes.items[extent_at]->end == extent)
      continue;
    guard = expr_both(guard, builder_require(builder, condition_less(zero, extent),
                                             "%s > 0 for pad", index_text(extent)));
    const Index *at = index_sub(move.subscripts[extent_at], before->items[extent_at]);
    move.subscripts[extent_at] = fold_inside(at, extent, border);
  }
  return finish_move(builder, "pad", value, &move, guard);
}

Value value_tile(Builder *builder, Value value, const Shape *repeats) {
  int missing = repeats->count - value_rank(value);
  if (missing > 0)
    value = value_expand(builder, value, (1U << missing) - 1);
  Shape old = value_shape(value);
  Shape shape = old;
  int first = old.count - repeats->count;
  FOR_EACH (times, *repeats)
    shape.items[first + times_at] = index_mul(old.items[first + times_at], times);
  Move move = start_move(builder, &shape);
  FOR_EACH (extent, old)
    move.subscripts[extent_at] = index_mod(move.subscripts[extent_at], extent);
  return finish_move(builder, "tile", value, &move, NULL);
}

Value value_repeat(Builder *builder, Value value, const Index *repeats, int axis) {
  Shape shape = value_shape(value);
  shape.items[axis] = index_mul(shape.items[axis], repeats);
  Move move = start_move(builder, &shape);
  move.subscripts[axis] = index_div(move.subscripts[axis], repeats);
  return finish_move(builder, "repeat", value, &move, NULL);
}
