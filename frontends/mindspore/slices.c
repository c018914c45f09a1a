// Attrs to NumPy's subscripts, whose literal bounds clamp as MindSpore's do.
#include "frontends/mindspore/slices.h"

#include "ir/numpy/indexing.h"
#include "ir/numpy/literals.h"

static const Object *named(const Scope *scope, const char *name) {
  return &scope_find(scope, name)->object;
}

// A bound past any axis would overflow in the arithmetic on it.
static const Value *bound(const Builder *builder, int64_t number) {
  int64_t limit = MAX_DIMENSION + 1;
  Value value = literal_integer(builder, number > limit    ? limit
                                         : number < -limit ? -limit
                                                           : number);
  return arena_copy(builder->ir->arena, &value, sizeof value);
}

static const Value *item_as_bound(Scope *scope, const char *name, int position) {
  const Object *item = &named(scope, name)->tuple.items[position];
  return bound(&scope->builder, object_integer(scope, item, "a bound of a slice"));
}

static bool has_bit(Scope *scope, const char *mask, int position) {
  return ((uint64_t)object_integer(scope, named(scope, mask), "a mask") >> position & 1) != 0;
}

static Selector strided_selector(Scope *scope, int position) {
  if (has_bit(scope, "ellipsis_mask", position))
    return (Selector){.kind = SELECT_REST};
  if (has_bit(scope, "new_axis_mask", position))
    return (Selector){.kind = SELECT_NEW_AXIS};
  const Value *begin = item_as_bound(scope, "begin", position);
  if (has_bit(scope, "shrink_axis_mask", position))
    return (Selector){SELECT_AT, .at = *begin};
  return (Selector){
      SELECT_SLICE, .start = has_bit(scope, "begin_mask", position) ? NULL : begin,
      .stop = has_bit(scope, "end_mask", position) ? NULL : item_as_bound(scope, "end", position),
      .step = item_as_bound(scope, "strides", position)};
}

Object take_strided_slice(Scope *scope) {
  int count = named(scope, "begin")->tuple.count;
  if (count > MAX_RANK || named(scope, "end")->tuple.count != count ||
      named(scope, "strides")->tuple.count != count)
    builder_fail(&scope->builder, "begin, end and strides need one item each for an axis");
  Selector selectors[MAX_RANK];
  for (int i = 0; i < count; i++)
    selectors[i] = strided_selector(scope, i);
  return object_of_value(scope,
                         value_select(&scope->builder, named(scope, "x")->value, selectors, count));
}

Value crop_to_shape(Builder *builder, Value value, const Shape *shape) {
  Selector selectors[MAX_RANK] = {0};
  FOR_EACH (extent, *shape)
    selectors[extent_at].stop = bound(builder, extent->range.low);
  return value_select(builder, value, selectors, shape->count);
}

static Object crop_to_result(Scope *scope, Value value) {
  Shape shape = {0};
  FOR_EACH (size, named(scope, "shape")->tuple)
    shape_append(&scope->builder, &shape, object_size(scope, &size, "a size"));
  return object_of_value(scope, crop_to_shape(&scope->builder, value, &shape));
}

Object take_corner(Scope *scope) {
  return crop_to_result(scope, named(scope, "x")->value);
}

Object take_slice(Scope *scope) {
  Value value = named(scope, "x")->value;
  int rank = value_rank(value);
  if (named(scope, "begin")->tuple.count != rank)
    builder_fail(&scope->builder, "begin needs one item for each axis");
  Selector selectors[MAX_RANK] = {0};
  for (int i = 0; i < rank; i++)
    selectors[i].start = item_as_bound(scope, "begin", i);
  return crop_to_result(scope, value_select(&scope->builder, value, selectors, rank));
}
