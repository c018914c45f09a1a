// Slices are clamped, and so in bounds by construction. Positions are left to be secured.
#include "ir/numpy/indexing.h"

#include "ir/numpy/compaction.h"
#include "ir/numpy/complex.h"
#include "ir/numpy/data_sizes.h"
#include "ir/numpy/hoist.h"
#include "ir/numpy/literals.h"
#include "ir/numpy/loops.h"
#include "ir/numpy/movement.h"
#include "ir/numpy/promotion.h"
#include "ir/numpy/sizes.h"
#include "ir/numpy/weak.h"
#include "ir/tensor/conditions.h"
#include "ir/tensor/print.h"

// Adds the extent where the position is negative.
static const Index *from_either_end(const Builder *builder, const Index *position,
                                    const Index *extent) {
  const Index *zero = index_constant(builder->ir, 0);
  if (builder_knows(builder, condition_at_most(zero, position)))
    return position;
  if (builder_knows(builder, condition_less(position, zero)))
    return index_add(position, extent);
  const Index *is_negative =
      index_min(index_max(index_times(position, -1), zero), index_constant(builder->ir, 1));
  return index_add(position, index_mul(is_negative, extent));
}

// As `x[-i]` and `x[i - 1]` are. Any other stays linear, and is checked not to be negative.
static bool is_negative_in_some_round(const Index *position) {
  const Var *counter = index_innermost_counter(position);
  if (!counter || !index_is_fixed(position))
    return false;
  const Index *zero = index_constant(position->ir, 0);
  return prove_at_most(NULL, position, zero) ||
         prove_less(NULL, index_substitute(position, counter, counter->begin), zero);
}

const Index *element_as_subscript(const Builder *builder, Value element, const Index *extent) {
  if (element.type == TYPE_BOOL)
    builder_fail(builder, "a single bool cannot be a subscript; cast it with i64(...), or select "
                          "with a whole mask, as in x[mask]");
  if (type_is_float(element.type))
    builder_fail(builder, "a subscript must be an integer, not %s; divide with //, or use i64(...)",
                 type_name(element.type));
  Value wrapped = element;
  wrapped.expr = weak_fix(builder->function, element.expr);
  const Expr *position = value_convert(builder, wrapped, TYPE_I64);
  WideInteger literal = 0;
  if (literal_as_integer(element, &literal) && literal < 0)
    return index_plus(extent, (int64_t)literal);
  bool is_element = element.expr->kind == EXPR_LOAD || element.expr->kind == EXPR_STATE;
  bool is_negated = builder->path.loop_depth && expr_is_prim(element.expr, PRIM_NEG) &&
                    element.expr->has_loads && !value_varies(element);
  if ((is_element || is_negated) && type_is_signed(element.type)) {
    const Expr *is_negative = expr_binary(PRIM_LT, position, expr_int(builder->ir, TYPE_I64, 0));
    position =
        expr_select(is_negative, expr_binary(PRIM_ADD, position, expr_index(extent)), position);
  }
  const Index *subscript = expr_to_subscript(position);
  return is_negative_in_some_round(subscript) ? from_either_end(builder, subscript, extent)
                                              : subscript;
}

typedef struct Slice {
  const Index *start, *step, *length;
} Slice;

// A bound as a position. A literal one may lie outside the axis.
static const Index *slice_bound(Builder *builder, Value bound, const Index *extent) {
  const Index *zero = index_constant(builder->ir, 0);
  if (is_number_from_data(bound))
    return length_from_value(builder, bound, extent);
  const Index *position = value_as_size(builder, bound, "a slice's bound");
  if (bound.is_literal)
    return position->range.high < 0 ? index_add(extent, position) : position;
  if (!prove_nonnegative(NULL, position) && prove_at_most(NULL, position, zero))
    builder_fail(builder, "only a literal bound counts from the end; write %s",
                 index_text(index_add(extent, position)));
  const Expr *is_above = condition_at_most(zero, position);
  const Expr *is_inside = expr_both(is_above, condition_at_most(position, extent));
  if (!is_known_on_entry(is_inside) && decide(NULL, is_inside) != ALWAYS)
    return length_from_value(builder, bound, extent);
  builder_require(builder, is_inside, "the slice's bound %s is between 0 and %s",
                  index_text(position), index_text(extent));
  return position;
}

// As in NumPy. `low` is the first position that a bound can stand for, which is -1 if the slice
// falls.
static const Index *clipped_bound(Builder *builder, Value bound, const Index *extent,
                                  const Index *low) {
  const Expr *number = value_convert(builder, value_element(bound), TYPE_I64);
  const Index *position = expr_to_subscript(number);
  if (!position->has_values && !index_has_length(position))
    return from_either_end(builder, position, extent);
  const Expr *zero = expr_int(builder->ir, TYPE_I64, 0);
  const Expr *size = expr_index(extent);
  number = expr_select(expr_binary(PRIM_LT, number, zero), expr_binary(PRIM_ADD, number, size),
                       expr_binary(PRIM_MIN, number, size));
  if (!index_is(low, 0))
    number = expr_binary(PRIM_MIN, expr_binary(PRIM_SUB, number, expr_index(low)), size);
  Value inside = value_of_expr(expr_binary(PRIM_MAX, number, zero));
  return index_add(length_from_value(builder, inside, extent), low);
}

static const Index *read_bound(Builder *builder, const Selector *selector, Value bound,
                               const Index *extent, const Index *low) {
  bool clips = selector->clips && type_is_integer(bound.type) && !value_rank(bound) &&
               !value_varies(bound) && may_change_with_round(value_element(bound).expr);
  return clips ? clipped_bound(builder, bound, extent, low) : slice_bound(builder, bound, extent);
}

// x[s:s + 3] has a size that is known, wherever the data puts it.
static bool read_window(Builder *builder, const Selector *selector, const Index *extent,
                        Slice *slice) {
  if (!selector->start || !selector->stop || !is_number_from_data(*selector->start) ||
      !is_number_from_data(*selector->stop) || slice->step->range.low < 1)
    return false;
  const Index *width = fixed_distance(builder, *selector->start, *selector->stop);
  if (!width)
    return false;
  const Index *zero = index_constant(builder->ir, 0);
  const Expr *fits = condition_at_most(width, extent);
  if (builder_require(builder, fits, "the slice's size %s is at most %s", index_text(width),
                      index_text(extent)))
    builder_rely_on(builder, fits);
  slice->start =
      length_from_value(builder, *selector->start, index_max(index_sub(extent, width), zero));
  slice->length = range_length(builder, zero, width, slice->step);
  return true;
}

static Slice read_slice(Builder *builder, const Selector *selector, const Index *extent) {
  Ir *ir = builder->ir;
  Slice slice = {.step = selector->step ? value_as_size(builder, *selector->step, "a slice's step")
                                        : index_constant(ir, 1)};
  if (read_window(builder, selector, extent, &slice))
    return slice;
  bool falls = slice.step->range.high < 0;
  const Value *low_bound = falls ? selector->stop : selector->start;
  const Value *high_bound = falls ? selector->start : selector->stop;
  const Index *first = index_constant(ir, falls ? -1 : 0);
  const Index *low = first;
  const Index *high = index_add(extent, low);
  if (low_bound)
    low = index_max(low, read_bound(builder, selector, *low_bound, extent, first));
  if (high_bound)
    high = index_min(high, read_bound(builder, selector, *high_bound, extent, first));
  slice.start = falls ? high : low;
  slice.length = range_length(builder, slice.start, falls ? low : high, slice.step);
  if (!falls) // its check holds only on the builder's path
    slice.step = index_max(slice.step, index_constant(ir, 1));
  return slice;
}

typedef LIST(Selector) Selectors;

static bool is_mask(const Selector *selector) {
  return selector->kind == SELECT_AT && selector->at.type == TYPE_BOOL && value_rank(selector->at);
}

static int count_axes_taken(const Selector *selector) {
  if (is_mask(selector))
    return value_rank(selector->at);
  return selector->kind == SELECT_SLICE || selector->kind == SELECT_AT;
}

static void check_mask(Builder *builder, Value mask, const Shape *shape, int first) {
  Shape own = value_shape(mask);
  FOR_EACH (extent, own)
    if (!sizes_match(builder, extent, shape->items[first + extent_at]))
      builder_fail(
          builder,
          "the mask %s does not match the shape %s from axis %d on; a mask does not broadcast",
          value_text(builder->ir, mask), shape_text(builder->ir, shape), first);
}

static bool is_lone_mask(Builder *builder, const Shape *shape, const Selector *selectors,
                         int count) {
  if (count != 1 || !is_mask(selectors) || value_rank(selectors->at) > shape->count)
    return false;
  check_mask(builder, selectors->at, shape, 0);
  return true;
}

static Selectors replace_masks(Builder *builder, const Shape *shape, Selectors selectors) {
  Selectors all = {0};
  int taken = 0;
  FOR_EACH (selector, selectors) {
    if (is_mask(&selector)) {
      check_mask(builder, selector.at, shape, taken);
      Values positions = value_nonzero(builder, selector.at);
      FOR_EACH (along, positions)
        PUSH(builder->ir->arena, all, (Selector){.kind = SELECT_AT, .at = along});
    } else {
      PUSH(builder->ir->arena, all, selector);
    }
    taken += count_axes_taken(&selector);
  }
  return all;
}

// Spells out `...`, and the axes that are left over, as slices.
static Selectors complete(const Builder *builder, const Shape *shape, const Selector *selectors,
                          int count) {
  Arena *arena = builder->ir->arena;
  int spare = shape->count;
  int rests = 0;
  for (int i = 0; i < count; i++) {
    spare -= count_axes_taken(&selectors[i]);
    rests += selectors[i].kind == SELECT_REST;
  }
  if (spare < 0)
    builder_fail(builder, "%d subscripts are too many for the shape %s", shape->count - spare,
                 shape_text(builder->ir, shape));
  if (rests > 1)
    builder_fail(builder, "'...' may stand only once among the subscripts");
  Selectors all = {0};
  for (int i = 0; i <= count; i++) {
    if (i < count && selectors[i].kind != SELECT_REST)
      PUSH(arena, all, selectors[i]);
    else
      for (; spare; spare--)
        PUSH(arena, all, (Selector){.kind = SELECT_SLICE});
  }
  return all;
}

// The shape that the tensors of positions broadcast to, and the selector before which its axes go:
// the first of them if they stand together, else the first of all.
static Shape gathered_shape(Builder *builder, Selectors selectors, int *place) {
  Shape shape = {0};
  int last = -1;
  *place = 0;
  FOR_EACH (selector, selectors) {
    if (selector.kind != SELECT_AT)
      continue;
    Shape own = value_shape(selector.at);
    shape = shape_broadcast(builder, &shape, &own);
    if (last < 0 || last != selector_at - 1)
      *place = last < 0 ? selector_at : 0;
    last = selector_at;
  }
  return shape;
}

static const Var *add_axis(const Builder *builder, View *view, Shape *shape, const Index *extent) {
  static const char *const names[] = {"i", "j", "k", "l", "m", "n"};
  shape_append(builder, shape, extent);
  PUSH(builder->ir->arena, view->axes,
       axis_create(names[view->axes.count % COUNT_OF(names)], extent));
  return LAST(view->axes);
}

View view_select(Builder *builder, const Shape *shape, const Selector *selectors, int count) {
  Selectors all = replace_masks(builder, shape, complete(builder, shape, selectors, count));
  int place = 0;
  Shape gathered = gathered_shape(builder, all, &place);
  Axes gathering = {0};
  Shape result = {0};
  View view = {.trust = TRUSTED};
  int taken = 0;
  FOR_EACH (selector, all) {
    for (int i = 0; selector_at == place && i < gathered.count; i++)
      PUSH(builder->ir->arena, gathering, add_axis(builder, &view, &result, gathered.items[i]));
    if (selector.kind == SELECT_NEW_AXIS) {
      add_axis(builder, &view, &result, index_constant(builder->ir, 1));
    } else if (selector.kind == SELECT_SLICE) {
      Slice slice = read_slice(builder, &selector, shape->items[taken]);
      const Var *axis = add_axis(builder, &view, &result, slice.length);
      view.subscripts[taken++] = index_add(slice.start, index_mul(axis->index, slice.step));
    } else {
      if (value_varies(selector.at))
        builder_fail(builder,
                     "where a subscript uses an index, each axis needs a single subscript; "
                     "run over the rest with 'for', as in sum(x[i, k] for k in range(N))");
      view.subscripts[taken] =
          element_as_subscript(builder, value_at(selector.at, gathering), shape->items[taken]);
      view.trust = UNTRUSTED;
      taken++;
    }
  }
  if (view.trust == UNTRUSTED)
    view.guard = builder->path.uniform;
  return view;
}

bool view_is_injective(const View *view, int rank) {
  FOR_EACH (axis, view->axes) {
    bool separates = false;
    for (int i = 0; i < rank; i++) {
      const Index *stride = index_stride(view->subscripts[i], axis);
      separates |= view->subscripts[i]->axes.count == 1 && stride &&
                   (stride->range.low > 0 || stride->range.high < 0);
    }
    if (!separates)
      return false;
  }
  return true;
}

bool view_of_mask(Builder *builder, const Shape *shape, const Selector *selectors, int count,
                  View *view) {
  if (!is_lone_mask(builder, shape, selectors, count))
    return false;
  *view = (View){.axes = shape_axes(builder->ir, shape), .trust = TRUSTED};
  FOR_EACH (axis, view->axes)
    view->subscripts[axis_at] = axis->index;
  view->guard = value_load(selectors->at, view->subscripts, NULL).expr;
  return true;
}

Value value_select(Builder *builder, Value value, const Selector *selectors, int count) {
  value = value_settle(builder, value);
  Shape shape = value_shape(value);
  if (is_lone_mask(builder, &shape, selectors, count) && value_rank(selectors->at) == shape.count)
    return value_compress(builder, value, selectors->at);
  View view = view_select(builder, &shape, selectors, count);
  if (view.guard && value.tensor && !value_is_complex(value) &&
      prove_in_bounds(NULL, value.tensor, view.subscripts))
    view.guard = NULL;
  return value_map(builder, view.trust == TRUSTED ? "slice" : "take", view.axes,
                   value_load(value, view.subscripts, view.guard), view.trust);
}

Value value_select_along(Builder *builder, Value value, Selector selector, int axis) {
  Selector selectors[MAX_RANK] = {0};
  selectors[axis] = selector;
  return value_select(builder, value, selectors, axis + 1);
}

Value value_take_along_axis(Builder *builder, Value value, Value positions, int axis) {
  Ir *ir = builder->ir;
  Shape source = value_shape(value);
  Shape wanted = value_shape(positions);
  if (source.count != wanted.count)
    builder_fail(builder,
                 "take_along_axis needs indices of the rank of %s, not %s; add an axis with None",
                 value_text(ir, value), value_text(ir, positions));
  Shape others = source;
  others.items[axis] = index_constant(ir, 1);
  Shape shape = shape_broadcast(builder, &others, &wanted);
  Axes axes = shape_axes(ir, &shape);
  const Index *subscripts[MAX_RANK];
  FOR_EACH (extent, others)
    subscripts[extent_at] =
        index_is(extent, 1) ? index_constant(ir, 0) : axes.items[extent_at]->index;
  subscripts[axis] = element_as_subscript(builder, value_at(positions, axes), source.items[axis]);
  return value_map(builder, "take_along_axis", axes,
                   value_load(value, subscripts, builder->path.uniform), UNTRUSTED);
}

// In `c[i, j] += a[i, k] * b[k, j]` the terms along `k` all go to one element. They are summed
// first, as a reduction, which is faster and more accurate than adding them one by one.
static const Expr *sum_terms_first(Builder *builder, const Tensor *base, const View *view,
                                   const Expr *element, Axes *axes) {
  Ir *ir = builder->ir;
  bool accumulates = expr_is_prim(element, PRIM_ADD) && element->operands[0]->kind == EXPR_STATE &&
                     !element->operands[1]->has_state;
  if (!accumulates || view->guard || !prove_in_bounds(NULL, base, view->subscripts))
    return element;
  Axes summed = view->axes;
  for (int i = 0; i < base->rank; i++)
    summed = axes_without(summed, view->subscripts[i]->axes);
  Axes kept = axes_without(view->axes, summed);
  FOR_EACH (axis, view->axes)
    if (axis_is_ragged(axis))
      return element;
  if (!summed.count || axes_without(kept, element->axes).count)
    return element;
  const Expr *state = element->operands[0];
  Field sum = {.value = element,
               .initial =
                   expr_float(ir, element->type, -0.0), // which leaves even a base of -0 as it is
               .merge = expr_binary(PRIM_ADD, state, expr_other(ir, element->type, 0))};
  *axes = kept;
  return expr_binary(PRIM_ADD, state, hoist(builder, "sum", summed, &sum, 1, view->trust));
}

Value value_scatter(Builder *builder, Value base, const View *view, const Expr *element) {
  Axes axes = view->axes;
  element = sum_terms_first(builder, base.tensor, view, element, &axes);
  Stage *stage = stage_create(builder->ir, STAGE_SCATTER, axes, (Axes){0});
  stage->base = base.tensor;
  stage->condition = view->guard;
  for (int i = 0; i < base.tensor->rank; i++)
    stage->subscripts[i] = view->subscripts[i];
  Tensor *tensor = stage_add_field(stage, "scatter", element, NULL, NULL);
  builder_append(builder, stage, view->trust);
  return (Value){.type = base.type, .tensor = tensor};
}
