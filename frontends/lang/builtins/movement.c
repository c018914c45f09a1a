// Built-in functions that rearrange a tensor's elements.
#include <string.h>

#include "frontends/lang/builtins.h"
#include "frontends/lang/extents.h"
#include "ir/numpy/data_sizes.h"
#include "ir/numpy/indexing.h"
#include "ir/numpy/literals.h"
#include "ir/numpy/movement.h"
#include "ir/tensor/conditions.h"
#include "ir/tensor/print.h"

static Object call_broadcast_to(const BuiltinCall *call) {
  Shape shape = read_shape(call, &call->arguments[1]);
  return call_result(call, value_broadcast(call->builder, value_argument(call, 0), &shape));
}

static Object call_reshape(const BuiltinCall *call) {
  Objects items = object_items(call->scope, &call->arguments[1]);
  Shape shape = {0};
  FOR_EACH (item, items)
    shape_append(call->builder, &shape, object_extent(call->scope, &item, "a size"));
  Shape old = value_shape(value_argument(call, 0));
  bound_open_size(call->builder, &shape, shape_size(call->scope->ir, &old));
  return call_result(call, value_reshape(call->builder, value_argument(call, 0), &shape));
}

static Object call_ravel(const BuiltinCall *call) {
  return call_result(call, value_flatten(call->builder, value_argument(call, 0)));
}

static Object call_transpose(const BuiltinCall *call) {
  Value value = value_argument(call, 0);
  int rank = value_rank(value);
  if (!is_given(call, 1))
    return call_result(call, value_transpose(call->builder, value, NULL));
  if (axes_argument(call, 1, rank) != (1U << rank) - 1)
    builder_fail(call->builder, "transpose needs an order for all %d axes; swapaxes exchanges two",
                 rank);
  Objects items = object_items(call->scope, &call->arguments[1]);
  int order[MAX_RANK] = {0};
  FOR_EACH (item, items)
    order[item_at] = read_axis(call, &item, rank);
  return call_result(call, value_transpose(call->builder, value, order));
}

static Object call_swapaxes(const BuiltinCall *call) {
  Value value = value_argument(call, 0);
  int first = axis_argument(call, 1, value_rank(value));
  int second = axis_argument(call, 2, value_rank(value));
  return call_result(call, value_swap_axes(call->builder, value, first, second));
}

static Object call_moveaxis(const BuiltinCall *call) {
  Value value = value_argument(call, 0);
  int rank = value_rank(value);
  AxisSet moved = axes_argument(call, 1, rank);
  AxisSet filled = axes_argument(call, 2, rank);
  Objects sources = object_items(call->scope, &call->arguments[1]);
  Objects destinations = object_items(call->scope, &call->arguments[2]);
  if (sources.count != destinations.count)
    builder_fail(call->builder, "moveaxis needs one destination for each source");
  int order[MAX_RANK] = {0};
  FOR_EACH (source, sources)
    order[read_axis(call, &destinations.items[source_at], rank)] = read_axis(call, &source, rank);
  for (int i = 0, next = 0; i < rank; i++) {
    while (axis_set_has(moved, next))
      next++;
    if (!axis_set_has(filled, i))
      order[i] = next++;
  }
  return call_result(call, value_transpose(call->builder, value, order));
}

static Object call_roll(const BuiltinCall *call) {
  Value value = value_argument(call, 0);
  Shape shape = value_shape(value);
  Objects shifts = object_items(call->scope, &call->arguments[1]);
  Objects axes = object_items(call->scope, &call->arguments[2]);
  if (shifts.count != axes.count && shifts.count != 1)
    builder_fail(call->builder, "roll takes one shift, or one for each axis");
  if (!is_given(call, 2))
    value = value_flatten(call->builder, value);
  FOR_EACH (axis, axes) {
    const Index *shift = object_size(call->scope, &shifts.items[axis_at % shifts.count], "a shift");
    value = value_roll(call->builder, value, shift,
                       is_given(call, 2) ? read_axis(call, &axis, shape.count) : 0);
  }
  return call_result(call, is_given(call, 2) ? value : value_reshape(call->builder, value, &shape));
}

static Object call_expand_dims(const BuiltinCall *call) {
  Value value = value_argument(call, 0);
  Shape shape = value_shape(value);
  Objects items = object_items(call->scope, &call->arguments[1]);
  FOR_EACH (item, items) {
    object_integer(call->scope, &item, "an axis");
    shape_append(call->builder, &shape, index_constant(call->scope->ir, 1));
  }
  return call_result(call, value_expand(call->builder, value, axes_argument(call, 1, shape.count)));
}

static Object call_squeeze(const BuiltinCall *call) {
  Value value = value_argument(call, 0);
  Shape shape = value_shape(value);
  AxisSet axes = axes_argument(call, 1, shape.count);
  FOR_EACH (extent, shape)
    if (!is_given(call, 1) && !index_is(extent, 1))
      axes &= ~(1U << extent_at);
  return call_result(call, value_squeeze(call->builder, value, axes));
}

static Object call_flip(const BuiltinCall *call) {
  Value value = value_argument(call, 0);
  return call_result(call,
                     value_flip(call->builder, value, axes_argument(call, 1, value_rank(value))));
}

static Values read_parts(const BuiltinCall *call) {
  const Object *list = &call->arguments[0];
  if (list->kind != OBJECT_TUPLE || !list->tuple.count)
    fail_at(call->scope, list->position, "%s takes a list of tensors, as in %s([a, b], axis=0)",
            call->builtin->name, call->builtin->name);
  return object_values(call->scope, list);
}

static Object call_concatenate(const BuiltinCall *call) {
  Values parts = read_parts(call);
  bool flattens = call->is_passed[1] && !is_given(call, 1);
  for (int i = 0; flattens && i < parts.count; i++)
    parts.items[i] = value_flatten(call->builder, parts.items[i]);
  int axis = flattens ? 0 : axis_argument(call, 1, value_rank(parts.items[0]));
  return call_result(call, value_concatenate(call->builder, parts, axis));
}

static Object call_stack(const BuiltinCall *call) {
  Values parts = read_parts(call);
  int axis = axis_argument(call, 1, value_rank(parts.items[0]) + 1);
  return call_result(call, value_stack(call->builder, parts, axis));
}

// The places where an axis is cut into equal sections.
static Values equal_cuts(const BuiltinCall *call, const Index *extent) {
  Ir *ir = call->scope->ir;
  int64_t count = object_integer(call->scope, &call->arguments[1], "the number of sections");
  if (count < 1 || count > MAX_TUPLE)
    builder_fail(call->builder, "split makes from 1 to %d sections", MAX_TUPLE);
  const Index *length = index_div(extent, index_constant(ir, count));
  builder_require(call->builder, condition_equal(index_times(length, count), extent),
                  "%s splits into %d equal sections", index_text(extent), (int)count);
  Values cuts = {0};
  for (int i = 1; i <= count; i++)
    PUSH(ir->arena, cuts, value_of_index(index_times(length, i)));
  return cuts;
}

static Object call_split(const BuiltinCall *call) {
  Arena *arena = call->scope->ir->arena;
  Value value = value_argument(call, 0);
  int axis = axis_argument(call, 2, value_rank(value));
  const Index *extent = value.tensor->shape[axis];
  Values ends = {0};
  if (call->arguments[1].kind == OBJECT_TUPLE) {
    FOR_EACH (item, call->arguments[1].tuple)
      PUSH(arena, ends, object_value(call->scope, &item));
    PUSH(arena, ends, value_of_index(extent));
  } else {
    ends = equal_cuts(call, extent);
  }
  Objects sections = {0};
  for (int i = 0; i < ends.count; i++) {
    Selector slice = {SELECT_SLICE, .start = i ? &ends.items[i - 1] : NULL, .stop = &ends.items[i]};
    PUSH(arena, sections, call_result(call, value_select_along(call->builder, value, slice, axis)));
  }
  return object_of_tuple(call->scope, sections);
}

// Says whether pad's mode takes the tensor's own elements, and not a constant.
static bool read_border(const BuiltinCall *call, Border *border) {
  static const char *const modes[] = {[BORDER_EDGE] = "edge",
                                      [BORDER_WRAP] = "wrap",
                                      [BORDER_REFLECT] = "reflect",
                                      [BORDER_SYMMETRIC] = "symmetric"};
  const Object *mode = &call->arguments[2];
  const char *name = mode->kind == OBJECT_STRING ? mode->string : "";
  if (!is_given(call, 2) || strcmp(name, "constant") == 0)
    return false;
  if (is_given(call, 3))
    fail_at(call->scope, mode->position, "constant_values goes only with the mode 'constant'");
  for (int i = 0; i < COUNT_OF(modes); i++)
    if (strcmp(name, modes[i]) == 0) {
      *border = (Border)i;
      return true;
    }
  fail_at(call->scope, mode->position,
          "the mode must be 'constant', 'edge', 'wrap', 'reflect' or 'symmetric'");
}

static Object call_pad(const BuiltinCall *call) {
  Value value = value_argument(call, 0);
  const Object *widths = &call->arguments[1];
  Objects rows = object_items(call->scope, widths);
  bool is_nested = rows.count && rows.items[0].kind == OBJECT_TUPLE;
  Shape before = value_shape(value);
  Shape after = before;
  for (int i = 0; i < before.count; i++) {
    Shape pair = {0};
    if (!is_nested || rows.count == 1 || rows.count == before.count)
      pair = read_shape(call, is_nested ? &rows.items[i % rows.count] : widths);
    if (pair.count != 1 && pair.count != 2)
      fail_at(call->scope, widths->position,
              "pad takes one width, one (before, after) pair, or a pair for each of the %d axes",
              before.count);
    before.items[i] = pair.items[0];
    after.items[i] = LAST(pair);
  }
  Border border = BORDER_EDGE;
  if (read_border(call, &border))
    return call_result(call, value_extend(call->builder, value, &before, &after, border));
  Value padding = is_given(call, 3) ? value_argument(call, 3) : literal_integer(call->builder, 0);
  if (value_rank(padding))
    fail_at(call->scope, call->arguments[3].position, "constant_values must be one number");
  return call_result(call, value_pad(call->builder, value, &before, &after, padding));
}

static Object call_tile(const BuiltinCall *call) {
  Shape repeats = read_shape(call, &call->arguments[1]);
  return call_result(call, value_tile(call->builder, value_argument(call, 0), &repeats));
}

static Object call_repeat(const BuiltinCall *call) {
  int axis = 0;
  Value value = along_argument(call, 2, &axis);
  const Index *repeats = read_extent(call, &call->arguments[1]);
  return call_result(call, value_repeat(call->builder, value, repeats, axis));
}

static Object call_take(const BuiltinCall *call) {
  int axis = 0;
  Value value = along_argument(call, 2, &axis);
  Selector selector = {.kind = SELECT_AT, .at = value_argument(call, 1)};
  if (selector.at.type == TYPE_BOOL)
    fail_at(call->scope, call->arguments[1].position,
            "take needs integers; select with a mask as in x[mask], or cast it with i64(...)");
  return call_result(call, value_select_along(call->builder, value, selector, axis));
}

static Object call_take_along_axis(const BuiltinCall *call) {
  int axis = 0;
  Value value = along_argument(call, 2, &axis);
  Value positions = value_argument(call, 1);
  return call_result(call, value_take_along_axis(call->builder, value, positions, axis));
}

const Builtin movement_builtins[] = {
    {"broadcast_to", call_broadcast_to, 2, {"array", "shape"}, 0, 0},
    {"reshape", call_reshape, 2, {"a", "shape"}, 0, PACKS_METHOD_ARGUMENTS},
    {"ravel", call_ravel, 1, {"a"}, 0, 0},
    {"transpose", call_transpose, 1, {"a", "axes"}, 0, PACKS_METHOD_ARGUMENTS},
    {"swapaxes", call_swapaxes, 3, {"a", "axis1", "axis2"}, 0, 0},
    {"moveaxis", call_moveaxis, 3, {"a", "source", "destination"}, 0, 0},
    {"roll", call_roll, 2, {"a", "shift", "axis"}, 0, 0},
    {"expand_dims", call_expand_dims, 2, {"a", "axis"}, 0, 0},
    {"squeeze", call_squeeze, 1, {"a", "axis"}, 0, 0},
    {"flip", call_flip, 1, {"m", "axis"}, 0, 0},
    {"concatenate", call_concatenate, 1, {"arrays", "axis"}, 0, NO_METHOD},
    {"stack", call_stack, 1, {"arrays", "axis"}, 0, NO_METHOD},
    {"split", call_split, 2, {"ary", "indices_or_sections", "axis"}, 0, NO_METHOD},
    {"pad", call_pad, 2, {"array", "pad_width", "mode", "*constant_values"}, 0, 0},
    {"tile", call_tile, 2, {"A", "reps"}, 0, 0},
    {"repeat", call_repeat, 2, {"a", "repeats", "axis"}, 0, 0},
    {"take", call_take, 2, {"a", "indices", "axis"}, 0, 0},
    {"take_along_axis", call_take_along_axis, 3, {"arr", "indices", "axis"}, 0, 0},
    {0},
};
