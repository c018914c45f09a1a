// Elements become integer keys, and a sort stage gives the positions of the least. The rest is
// gathers, so gradients need no rule of their own.
#include "ir/numpy/sorting.h"

#include <math.h>

#include "ir/numpy/elementwise.h"
#include "ir/numpy/lengths.h"
#include "ir/numpy/literals.h"
#include "ir/numpy/movement.h"
#include "ir/numpy/promotion.h"
#include "ir/numpy/reductions.h"
#include "ir/tensor/conditions.h"
#include "ir/tensor/print.h"
#include "ir/tensor/search.h"

// A network is elementwise work, so its lanes run across the rows, and a median filter computes
// only the comparators that lead to the middle. Equal integers cannot be told apart, and take
// Batcher's odd-even merge sort. Floats can, by the sign of a zero and by their gradients, and take
// the odd-even transposition sort, which swaps only neighbours and so is stable.
enum { MOST_INTEGERS = 32, MOST_FLOATS = 10 };

static bool suits_network(Value value, int axis) {
  int64_t count = 0;
  return index_as_constant(value.tensor->shape[axis], &count) && count > 1 &&
         value.type != TYPE_BOOL && !type_is_short_float(value.type) &&
         count <= (type_is_float(value.type) ? MOST_FLOATS : MOST_INTEGERS);
}

static void sort_integers(const Expr **items, int count, Direction direction) {
  bool rises = direction == DIRECTION_RISING;
  for (int run = 1; run < count; run *= 2)
    for (int gap = run; gap; gap /= 2)
      for (int i = gap % run; i + gap < count; i++) {
        if ((i - gap % run) / gap % 2 || i / (2 * run) != (i + gap) / (2 * run))
          continue;
        const Expr *first = expr_binary(rises ? PRIM_MIN : PRIM_MAX, items[i], items[i + gap]);
        items[i + gap] = expr_binary(rises ? PRIM_MAX : PRIM_MIN, items[i], items[i + gap]);
        items[i] = first;
      }
}

static void sort_floats(const Expr **items, int count, Direction direction) {
  const Expr *keys[MOST_FLOATS];
  for (int i = 0; i < count; i++)
    keys[i] = sort_key(items[i], direction);
  for (int round = 0; round < count; round++)
    for (int i = round % 2; i + 1 < count; i += 2) {
      const Expr *swaps = expr_binary(PRIM_LT, keys[i + 1], keys[i]);
      const Expr *first = expr_select(swaps, items[i + 1], items[i]);
      const Expr *least = expr_binary(PRIM_MIN, keys[i], keys[i + 1]);
      items[i + 1] = expr_select(swaps, items[i], items[i + 1]);
      keys[i + 1] = expr_binary(PRIM_MAX, keys[i], keys[i + 1]);
      items[i] = first;
      keys[i] = least;
    }
}

// The element that comes at `place` in the order, at the point of `axes` but for `axis`.
static const Expr *sorted_by_network(Value value, Axes axes, int axis, const Index *place,
                                     Direction direction) {
  Ir *ir = place->ir;
  int count = (int)value.tensor->shape[axis]->range.low;
  const Expr *items[MOST_INTEGERS];
  const Index *subscripts[MAX_RANK];
  axes_as_subscripts(axes, subscripts);
  for (int i = 0; i < count; i++) {
    subscripts[axis] = index_constant(ir, i);
    items[i] = value_load(value, subscripts, NULL).expr;
  }
  (type_is_float(value.type) ? sort_floats : sort_integers)(items, count, direction);
  const Expr *picked = items[place->range.high];
  for (int64_t i = place->range.high - 1; i >= place->range.low; i--)
    picked = expr_select(condition_less(place, index_constant(ir, i + 1)), items[i], picked);
  return picked;
}

static const Expr *highest_of(Ir *ir, DType type) {
  return expr_constant(ir, scalar_highest(type));
}

// A float's magnitude rises with its bits. NaN is told by those too, which `--math fast` leaves be.
static const Expr *float_key(const Expr *element, DType type, bool is_negated) {
  Ir *ir = element->ir;
  element = expr_as_type(type_for_arithmetic(element->type), element);
  const Expr *bits = expr_bitcast(type, element);
  const Expr *size = expr_binary(PRIM_AND, bits, highest_of(ir, type));
  const Expr *negated = expr_unary(PRIM_NEG, size);
  const Expr *key = expr_select(expr_binary(PRIM_LT, bits, expr_int(ir, type, 0)),
                                is_negated ? size : negated, is_negated ? negated : size);
  const Expr *infinity = expr_int(ir, type, (int64_t)scalar_highest(element->type).bits);
  return expr_select(expr_binary(PRIM_LT, infinity, size), highest_of(ir, type), key);
}

const Expr *sort_key(const Expr *element, Direction direction) {
  DType type = type_bytes(element->type) == 8 ? TYPE_I64 : TYPE_I32;
  const Expr *key = NULL;
  if (type_is_float(element->type) && direction == DIRECTION_FALLING)
    return float_key(element, type, true);
  if (type_is_float(element->type))
    key = float_key(element, type, false);
  else if (type_holds(type, element->type))
    key = expr_as_type(type, element);
  else
    key = expr_binary(PRIM_XOR, expr_bitcast(type, element),
                      expr_constant(element->ir, scalar_lowest(type)));
  return direction == DIRECTION_RISING ? key : expr_unary(PRIM_NOT, key);
}

static const Index *room_for(const Builder *builder, const Index *size) {
  return index_has_length(size) ? size_largest(builder, size) : size;
}

// NULL if it is proved.
static const Expr *guard_less(const Index *a, const Index *b) {
  return prove_less(NULL, a, b) ? NULL : condition_less(a, b);
}

// The positions, with the sorted axis last. A stage's axes cannot end at a length from data, so
// the rest of the room gets the highest key, and stays behind the real elements.
static Tensor *append_sort(Builder *builder, Value value, int axis, const Index *count,
                           Direction direction) {
  Ir *ir = builder->ir;
  Shape shape = value_shape(value);
  Shape room = shape;
  FOR_EACH (extent, shape)
    room.items[extent_at] = room_for(builder, extent);
  Axes all = shape_axes(ir, &room);
  const Index *subscripts[MAX_RANK];
  axes_as_subscripts(all, subscripts);
  const Expr *is_real = NULL;
  FOR_EACH (extent, shape)
    is_real = expr_both(is_real, guard_less(subscripts[extent_at], extent));
  const Expr *key = sort_key(value_load(value, subscripts, is_real).expr, direction);
  if (is_real)
    key = expr_select(is_real, key, highest_of(ir, key->type));
  Axes along = axes_of(all.items[axis]);
  const Var *place = axis_create("place", index_min(room_for(builder, count), room.items[axis]));
  Stage *stage =
      stage_create(ir, STAGE_SORT, axes_joined(axes_without(all, along), axes_of(place)), along);
  Tensor *order = stage_add_field(stage, "order", key, NULL, NULL);
  builder_append(builder, stage, TRUSTED);
  return order;
}

// Checks on entry that there are `count` elements, or else returns a check to make in place.
static const Expr *require_count(Builder *builder, const Index *count, const Index *extent) {
  const Expr *fits = condition_at_most(count, extent);
  if (is_known_on_entry(fits))
    builder_require(builder, fits, "%s <= %s for topk", index_text(count), index_text(extent));
  if (is_known_on_entry(fits) || builder_knows(builder, fits))
    return NULL;
  const Expr *when = builder->path.uniform;
  return expr_binary(PRIM_REQUIRE, fits, when ? when : expr_bool(builder->ir, true));
}

// The element along `axis` at a position that is valid where `guard` holds.
static Value element_along(Value value, Axes axes, int axis, const Expr *position,
                           const Expr *guard) {
  const Index *subscripts[MAX_RANK];
  axes_as_subscripts(axes, subscripts);
  subscripts[axis] = expr_as_opaque(position);
  return value_load(value, subscripts, guard);
}

static const Expr *position_at(Tensor *order, Axes axes, int axis, const Index *place,
                               const Expr *guard) {
  const Index *subscripts[MAX_RANK];
  axes_as_subscripts(axes_without(axes, axes_of(axes.items[axis])), subscripts);
  subscripts[axes.count - 1] = place;
  return expr_load(order, subscripts, guard);
}

Sorted value_sort(Builder *builder, Value value, int axis, const Index *count,
                  Direction direction) {
  value = value_fix_type(builder, value);
  Shape shape = value_shape(value);
  const Index *extent = shape.items[axis];
  const Expr *check = require_count(builder, count, extent);
  Tensor *order = append_sort(builder, value, axis, count, direction);
  shape.items[axis] = count;
  Value results[2];
  for (int i = 0; i < COUNT_OF(results); i++) {
    Axes axes = shape_axes(builder->ir, &shape);
    const Index *place = axes.items[axis]->index;
    const Expr *exists = guard_less(place, extent);
    Value element = value_of_expr(position_at(order, axes, axis, place, exists));
    if (i == 0 && !exists && count->range.low > 0 && index_is(count, count->range.low) &&
        suits_network(value, axis))
      element = value_of_expr(sorted_by_network(value, axes, axis, place, direction));
    else if (i == 0)
      element = element_along(value, axes, axis, element.expr, exists);
    if (exists)
      element.expr = expr_select(expr_both(check, exists), element.expr,
                                 expr_int(builder->ir, element.expr->type, 0));
    results[i] = value_map(builder, i ? "argsort" : "sort", axes, element, TRUSTED);
  }
  return (Sorted){results[0], results[1]};
}

// The middle element of each row, or the mean of the middle two; NaN if it has none.
static Value middle_of_rows(Builder *builder, Value rows) {
  Ir *ir = builder->ir;
  Axes axes = tensor_axes(rows.tensor);
  int last = axes.count - 1;
  const Index *extent = LAST(axes)->end;
  const Index *two = index_constant(ir, 2);
  const Index *places[] = {index_div(index_plus(extent, -1), two), index_div(extent, two)};
  Tensor *order = append_sort(builder, rows, last, index_plus(places[1], 1), DIRECTION_RISING);
  const Expr *exists = guard_less(index_constant(ir, 0), extent);
  Value middle[2];
  for (int i = 0; i < 2; i++) {
    const Expr *position = position_at(order, axes, last, places[i], exists);
    Value element =
        suits_network(rows, last)
            ? value_of_expr(sorted_by_network(rows, axes, last, places[i], DIRECTION_RISING))
            : element_along(rows, axes, last, position, exists);
    middle[i] = value_promote(builder, element, type_is_float(rows.type) ? rows.type : TYPE_F32);
  }
  Value mean =
      value_binary(builder, OP_MULTIPLY, value_binary(builder, OP_ADD, middle[0], middle[1]),
                   literal_float(builder, 0.5));
  mean.expr = expr_select(condition_equal(places[0], places[1]), middle[0].expr, mean.expr);
  if (exists)
    mean.expr = expr_select(exists, mean.expr, expr_float(ir, mean.expr->type, NAN));
  return value_map(builder, "median", axes_without(axes, axes_of(LAST(axes))), mean, TRUSTED);
}

Value value_median(Builder *builder, Value value, AxisSet axes, bool keepdims) {
  value = value_fix_type(builder, value_as_tensor(builder, value));
  Value median = middle_of_rows(builder, value_join_last(builder, value, axes));
  if (type_is_float(value.type)) {
    Value has_nan = value_reduce(builder, (Reduction){.kind = REDUCE_ANY},
                                 value_unary(builder, OP_ISNAN, value), axes, false);
    median = value_where(builder, has_nan, literal_float(builder, NAN), median);
  }
  return keepdims ? value_expand(builder, median, axes) : median;
}

Value value_search_sorted(Builder *builder, Value sorted, Value values, bool counts_equal) {
  if (value_rank(sorted) != 1)
    builder_fail(builder, "searchsorted looks in a tensor of one axis, not in %s",
                 value_text(builder->ir, sorted));
  DType type = type_for_arithmetic(promote(builder, (Value[]){sorted, values}, 2));
  values = value_as_tensor(builder, value_coerce(builder, values, type));
  const Index *extent = sorted.tensor->shape[0];
  Axes axes = tensor_axes(values.tensor);
  Stages *stages = &builder->function->stages;
  Search search = search_begin(stages, axes, search_steps(room_for(builder, extent)));
  const Index *last = index_plus(expr_as_opaque(search.probe), -1);
  const Expr *exists = expr_binary(PRIM_LE, search.probe, expr_index(extent));
  const Expr *is_passed = expr_binary(
      counts_equal ? PRIM_LE : PRIM_LT,
      sort_key(value_convert(builder, value_load(sorted, &last, exists), type), DIRECTION_RISING),
      sort_key(value_at(values, axes).expr, DIRECTION_RISING));
  return value_of_tensor(search_end(stages, search, expr_both(exists, is_passed)));
}
