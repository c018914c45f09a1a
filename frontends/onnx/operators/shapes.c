// Operators that make tensors, describe their shapes, or give the same elements another shape.
#include <inttypes.h>
#include <math.h>

#include "frontends/onnx/broadcast.h"
#include "frontends/onnx/data_sizes.h"
#include "frontends/onnx/known.h"
#include "frontends/onnx/ports.h"
#include "ir/numpy/data_sizes.h"
#include "ir/numpy/elementwise.h"
#include "ir/numpy/movement.h"

static Object import_constant(Site *site) {
  static const char *const forms[] = {"value",       "sparse_value", "value_int",
                                      "value_float", "value_ints",   "value_floats"};
  int chosen = 0;
  int count = 0;
  for (int i = 0; i < COUNT_OF(forms); i++)
    if (site_has(site, forms[i])) {
      chosen = i;
      count++;
    }
  if (count != 1)
    site_refuse(site, "it must have one value, which is made of numbers");
  return site_evaluate(site, forms[chosen]);
}

static Object import_filled(Site *site) {
  Shape shape = site_extents(site, "input");
  const Expr *fill = site_has(site, "value")
                         ? known_only_element(site->importer, site_value(site, "value"))
                         : expr_float(site->ir, TYPE_F32, 0);
  if (!fill)
    site_refuse(site, "'value' must have one element");
  return site_result(site, value_broadcast(site->builder, value_of_expr(fill), &shape));
}

static Object range_from_data(Site *site, DType type) {
  site_run(site,
           "start, limit, delta = reshape(start, ()), reshape(limit, ()), reshape(delta, ())");
  const Index *count = site_extent(
      site, type_is_float(type) ? "maximum(ceil((f64(limit) - f64(start)) / f64(delta)), 0)"
                                : "maximum(-((i64(start) - i64(limit)) // i64(delta)), 0)");
  site_let(site, "count", value_of_index(count));
  return site_evaluate(site, "start + T(arange(count)) * delta");
}

static Object import_range(Site *site) {
  DType type = site_value(site, "start").type;
  if (site_is_from_data(site, "start") || site_is_from_data(site, "limit") ||
      site_is_from_data(site, "delta"))
    return range_from_data(site, type);
  if (!type_is_float(type)) {
    const Index *start = site_size(site, "start");
    const Index *limit = site_size(site, "limit");
    Value range = value_arange(site->builder, start, limit, site_size(site, "delta"));
    return site_result(site, value_retype(site->builder, range, type));
  }
  double delta = site_number(site, "delta");
  if (delta == 0 || !isfinite(delta))
    site_refuse(site, "'delta' cannot be %g", delta);
  site_let(site, "steps", site_value(site, "(f64(limit) - f64(start)) / f64(delta)"));
  const Index *count = site_size(site, "maximum(ceil(steps), 0)");
  if (count->range.low > MAX_DIMENSION)
    site_refuse(site, "it has too many elements");
  site_let(site, "count", value_of_index(count));
  return site_evaluate(site, "start + arange(count) * delta");
}

static Object import_eye(Site *site) {
  site_require_rank(site, "input", 2, 2);
  DType type = site_has(site, "dtype") ? site_type(site, "dtype") : site_value(site, "input").type;
  return site_result(site, value_cast(site->builder, site_formula(site).value, type));
}

static int64_t clamp_position(int64_t position, int rank) {
  position = position < 0 ? position + rank : position;
  return position < 0 ? 0 : position > rank ? rank : position;
}

static Object import_shape(Site *site) {
  Shape shape = site_shape(site, "data");
  int64_t start = site_integer(site, "start");
  int64_t end = site_has(site, "end") ? site_integer(site, "end") : shape.count;
  Values sizes = {0};
  for (int64_t i = clamp_position(start, shape.count); i < clamp_position(end, shape.count); i++)
    PUSH(site->ir->arena, sizes, value_of_index(shape.items[i]));
  return sizes.count ? site_result(site, value_stack(site->builder, sizes, 0))
                     : site_evaluate(site, "zeros((0,), i64)");
}

// A 0 or a -1 in the data is worked out in the call. The sizes of a small tensor need no capacity.
static Sizes reshaped_sizes(Site *site, const Shape *old, bool keeps_zeros) {
  if (!site_is_from_data(site, "shape"))
    return site_sizes(site, "shape");
  Value given = site_value(site, "shape");
  Values sizes = {0};
  for (int i = 0, count = site_count(site, "shape"); i < count; i++) {
    site_let(site, "size", flat_element(site, given, i));
    site_let(site, "old",
             value_of_index(i < old->count && !keeps_zeros ? old->items[i]
                                                           : index_constant(site->ir, 0)));
    Value size = site_value(site, "where(size == 0, old, size)");
    PUSH(site->ir->arena, sizes, size);
  }
  site_let(site, "sizes", value_stack(site->builder, sizes, 0));
  Value all = site_value(site, "where(sizes == -1, data.size // maximum(-prod(sizes), 1), sizes)");
  const Index *total = shape_size(site->ir, old);
  const Index *most = total->range.low > 0 && total->range.high <= DEFAULT_CAPACITY ? total : NULL;
  Sizes found = {0};
  for (int i = 0; i < sizes.count; i++) {
    const Index *own = is_from_data(site, given, i)
                           ? size_from_data(site, all, i, most)
                           : known_size(site->importer, given, i, "'shape'");
    PUSH(site->ir->arena, found, own);
  }
  return found;
}

// Of the sizes that are known, only a constant 0 copies one, and only a constant -1 is worked out.
static Object import_reshape(Site *site) {
  Value data = site_value(site, "data");
  Shape old = value_shape(data);
  bool keeps_zeros = site_flag(site, "allowzero");
  Sizes sizes = reshaped_sizes(site, &old, keeps_zeros);
  Shape shape = {0};
  FOR_EACH (size, sizes) {
    bool copies = index_is(size, 0) && !keeps_zeros;
    if (copies && size_at >= old.count)
      site_refuse(site, "the 0 in 'shape' copies axis %d, which %s lacks", size_at,
                  value_text(site->ir, data));
    shape_append(site->builder, &shape, copies ? old.items[size_at] : size);
  }
  bound_open_size(site->builder, &shape, shape_size(site->ir, &old));
  return site_result(site, value_reshape(site->builder, data, &shape));
}

static Object import_flatten(Site *site) {
  Value input = site_value(site, "input");
  Shape old = value_shape(input);
  int axis =
      site_integer(site, "axis") == old.count ? old.count : site_axis(site, "axis", old.count);
  Shape shape = {2,
                 {index_product(site->ir, old.items, axis),
                  index_product(site->ir, old.items + axis, old.count - axis)}};
  return site_result(site, value_reshape(site->builder, input, &shape));
}

static Object import_squeeze(Site *site) {
  Value data = site_value(site, "data");
  Shape shape = value_shape(data);
  AxisSet axes = site_has(site, "axes") ? axis_set_of(site_axes(site, "axes", shape.count)) : 0;
  for (int i = 0; !site_has(site, "axes") && i < shape.count; i++)
    if (known_integer(site->importer, shape.items[i], "the axes to squeeze") == 1)
      axes |= 1U << i;
  return site_result(site, value_squeeze(site->builder, data, axes));
}

static Object import_unsqueeze(Site *site) {
  Value data = site_value(site, "data");
  Integers axes = site_axes(site, "axes", value_rank(data) + site_sizes(site, "axes").count);
  return site_result(site, value_expand(site->builder, data, axis_set_of(axes)));
}

// The size that an axis of `input` gets from an element of the shape that is read from the data.
// The axis is stretched here if it may be 1, since nothing else broadcasts to a length.
static const Index *expand_axis_by_data(Site *site, int axis, Value given) {
  const Index *own = site_shape(site, "input").items[axis];
  site_let(site, "given", given);
  site_let(site, "own", value_of_index(own));
  site_let_integer(site, "axis", axis);
  Value wanted = site_value(site, "where(given == 1, own, given)");
  if (prove_less(NULL, index_constant(site->ir, 1), own)) {
    sizes_match(site->builder, size_from_data(site, wanted, 0, own), own);
    return own;
  }
  const Index *size =
      size_from_data(site, wanted, 0, index_max(own, import_capacity(site->importer)));
  site_let(site, "size", value_of_index(size));
  site_require(site, "(own == size) | (own == 1)", "the sizes broadcast");
  site_run(site, "input = take(input, minimum(arange(size), own - 1), axis)");
  return size;
}

static Shape expanded_sizes(Site *site) {
  Value given = site_value(site, "shape");
  int count = site_count(site, "shape");
  Shape input = site_shape(site, "input");
  Shape shape = {0};
  for (int i = 0, axis = input.count - count; i < count; i++, axis++) {
    const Index *size = NULL;
    if (!is_from_data(site, given, i))
      size = builder_extent(site->builder, known_size(site->importer, given, i, "'shape'"));
    else if (axis < 0 || index_is(input.items[axis], 1))
      size = size_from_data(site, given, i, NULL);
    else
      size = expand_axis_by_data(site, axis, flat_element(site, given, i));
    shape_append(site->builder, &shape, size);
  }
  return shape;
}

// As a product with a tensor of ones in that shape, which may itself stretch.
static Object import_expand(Site *site) {
  Shape wanted = expanded_sizes(site);
  Value input = site_value(site, "input");
  Value ones = value_broadcast(site->builder, site_value(site, "True"), &wanted);
  Shape shape = broadcast_shape(site, value_shape(input), wanted);
  input = stretch_open_sizes(site, input, &shape, 0);
  Shape own = value_shape(input);
  wanted = value_shape(stretch_open_sizes(site, ones, &shape, 0));
  shape = shape_broadcast(site->builder, &own, &wanted);
  return site_result(site, value_broadcast(site->builder, input, &shape));
}

// clang-format off
const Operator onnx_shapes[] = {
  {"Constant", 1, "",
   "value:tensor? sparse_value:sparse?@11 value_int:int?@12 value_ints:ints?@12 "
   "value_float:float?@12 value_floats:floats?@12", .import = import_constant},
  {"ConstantOfShape", 9, "input:index", "value:tensor?", .import = import_filled},
  {"Range", 11, "start:number limit delta", "stash_type=1@27", .import = import_range},
  {"EyeLike", 9, "input", "dtype:int? k=0", import_eye,
   "arange(input.shape[1]) - arange(input.shape[0])[:, None] == k"},

  {"Shape", 1, "data", "start=0@15 end:int?@15", .import = import_shape},
  {"Size", 1, "data", "", .formula = "i64(data.size)"},

  {"Reshape", 5, "data shape:index", "allowzero=0@14", .import = import_reshape},
  {"Flatten", 1, "input", "axis=1", .import = import_flatten},
  {"Squeeze", 1, "data", "axes:ints?", .import = import_squeeze},
  {"Squeeze", 13, "data axes:index?", "", .import = import_squeeze},
  {"Unsqueeze", 1, "data", "axes:ints", .import = import_unsqueeze},
  {"Unsqueeze", 13, "data axes:index", "", .import = import_unsqueeze},
  {"Expand", 8, "input shape:index", "", .import = import_expand},
  {0},
};
// clang-format on
