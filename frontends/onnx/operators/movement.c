// Operators that rearrange, cut, join or pad.
#include "frontends/onnx/operators/movement.h"

#include <inttypes.h>

#include "frontends/onnx/caches.h"
#include "frontends/onnx/data_sizes.h"
#include "frontends/onnx/known.h"
#include "ir/numpy/data_sizes.h"
#include "ir/numpy/indexing.h"
#include "ir/numpy/movement.h"
#include "ir/tensor/conditions.h"
#include "ir/tensor/print.h"

Shape zero_shape(Ir *ir, int rank) {
  return constant_shape(ir, (const int64_t[MAX_RANK]){0}, rank);
}

static Value stride_along(Builder *builder, Value value, int axis, const Index *start,
                          const Index *length, int64_t step) {
  Shape shape = {0};
  for (int i = 0; i < value_rank(value); i++)
    shape_append(builder, &shape, i == axis ? length : value.tensor->shape[i]);
  Axes axes = shape_axes(builder->ir, &shape);
  const Index *subscripts[MAX_RANK];
  FOR_EACH (own, axes)
    subscripts[own_at] =
        own_at == axis ? index_add(start, index_times(own->index, step)) : own->index;
  return value_map(builder, "slice", axes, value_load(value, subscripts, NULL), TRUSTED);
}

Value cut_along(Builder *builder, Value value, int axis, const Index *start, const Index *length) {
  bool is_whole = index_is(start, 0) && length == value.tensor->shape[axis];
  return is_whole ? value : stride_along(builder, value, axis, start, length, 1);
}

Value pick_along(Builder *builder, Value value, int axis, int64_t position) {
  Value at = value_of_index(index_constant(builder->ir, position));
  return value_select_along(builder, value, (Selector){SELECT_AT, .at = at}, axis);
}

// Leaves the amounts that are still to be added. If one side loses more than the axis has, the
// rest comes off the other side's padding.
static Value crop(Builder *builder, Value value, Shape *before, Shape *after) {
  const Index *zero = index_constant(builder->ir, 0);
  for (int i = 0; i < value_rank(value); i++) {
    const Index *extent = value.tensor->shape[i];
    const Index *start = index_max(index_times(before->items[i], -1), zero);
    const Index *end = index_add(extent, index_min(after->items[i], zero));
    const Index *total =
        builder_extent(builder, index_add(index_add(before->items[i], extent), after->items[i]));
    const Index *kept = index_max(index_sub(end, start), zero);
    value = cut_along(builder, value, i, start, kept);
    before->items[i] = index_min(index_max(before->items[i], zero), total);
    after->items[i] = index_sub(total, index_add(before->items[i], kept));
  }
  return value;
}

static Object import_transpose(Site *site) {
  Value data = site_value(site, "data");
  int order[MAX_RANK];
  Integers axes = site_axes(site, "perm", value_rank(data));
  site_require_count(site, "perm", axes.count, value_rank(data));
  FOR_EACH (axis, axes)
    order[axis_at] = (int)axis;
  return site_result(site,
                     value_transpose(site->builder, data, site_has(site, "perm") ? order : NULL));
}

// A slice's bound as a position from `low` to `high`. A negative one counts from the end.
static const Index *clamp_bound(Site *site, const Index *bound, const Index *extent,
                                const Index *low, const Index *high) {
  const Index *zero = index_constant(site->ir, 0);
  int64_t constant = 0;
  if (index_as_constant(bound, &constant) &&
      (constant >= MAX_DIMENSION || constant <= -MAX_DIMENSION))
    return constant > 0 ? high : index_min(low, high);
  bool is_negative = !prove_nonnegative(NULL, bound) && prove_at_most(NULL, bound, zero);
  const Expr *has_sign = is_negative ? condition_less(bound, zero) : condition_at_most(zero, bound);
  const Index *wraps = index_constant(site->ir, is_negative);
  const char *reason =
      arena_format(site->ir->arena, is_negative ? "%s < 0" : "%s >= 0", index_text(bound));
  if (!is_known_on_entry(has_sign) || decide(site_no_empty_dimensions(site), has_sign) == ALWAYS)
    builder_require(site->builder, has_sign, "%s", reason);
  else if (importer_assumes(site->importer))
    site_assume(site, has_sign, reason);
  else
    wraps = index_min(index_max(index_times(bound, -1), zero), index_constant(site->ir, 1));
  return index_min(index_max(index_add(bound, index_mul(wraps, extent)), low), high);
}

static int64_t large_size(void *state, const Atom *leaf) {
  (void)state;
  (void)leaf;
  return INT16_MAX;
}

// Whether a length is 1 unless the axis is too short, as that of x[-1:] is.
static bool is_usually_one(const Index *length) {
  return !index_has_length(length) && prove_at_most(NULL, length, index_constant(length->ir, 1)) &&
         index_evaluate(length, large_size, NULL, &(bool){false}) == 1;
}

static Value slice_axis(Site *site, Value data, int axis, const Index *start, const Index *end,
                        int64_t step) {
  Ir *ir = site->ir;
  const Index *extent = data.tensor->shape[axis];
  const Index *zero = index_constant(ir, 0);
  const Index *one = index_constant(ir, 1);
  const Index *high = step < 0 ? index_plus(extent, -1) : extent;
  start = clamp_bound(site, start, extent, zero, high);
  end = clamp_bound(site, end, extent, index_constant(ir, step < 0 ? -1 : 0), high);
  const Index *length = range_length(site->builder, start, end, index_constant(ir, step));
  if (is_usually_one(length)) { // only a constant 1 broadcasts
    builder_require(site->builder, condition_equal(length, one), "%s == 1", index_text(length));
    length = one;
  }
  return stride_along(site->builder, data, axis, start, length, step);
}

// The start and the count are lengths, and are computed so that the slice lies inside the axis.
static Value slice_from_data(Site *site, Value data, int axis, Value start, Value end,
                             int64_t step) {
  Builder *builder = site->builder;
  const Index *extent = data.tensor->shape[axis];
  const Index *width = step > 0 ? fixed_distance(builder, start, end) : NULL;
  const Index *most = index_ceil_div(width ? index_min(width, extent) : extent,
                                     index_constant(site->ir, step < 0 ? -step : step));
  site_let(site, "start", start);
  site_let(site, "end", end);
  site_let(site, "n", value_of_index(extent));
  site_let_integer(site, "step", step);
  site_run(site, "_clamp_slice");
  const Index *first = length_from_value(builder, site_value(site, "maximum(start, 0)"), extent);
  const Index *count =
      length_from_value(builder, site_value(site, "maximum(-((start - end) // step), 0)"), most);
  if (index_is(most, 1) || (width && index_is(width, 1))) { // only a constant 1 broadcasts
    builder_require(builder, condition_equal(count, index_constant(site->ir, 1)),
                    "it has an element");
    count = index_constant(site->ir, 1);
  }
  return stride_along(builder, data, axis, first, count, step);
}

static Value slice_listed_axis(Site *site, Value data, int axis, int at, int64_t step) {
  Value starts = site_value(site, "starts");
  Value ends = site_value(site, "ends");
  if (!step)
    site_refuse(site, "a step cannot be 0");
  step = step > MAX_DIMENSION ? MAX_DIMENSION : step < -MAX_DIMENSION ? -MAX_DIMENSION : step;
  if (is_from_data(site, starts, at) || is_from_data(site, ends, at))
    return slice_from_data(site, data, axis, flat_element(site, starts, at),
                           flat_element(site, ends, at), step);
  const Index *start = known_size(site->importer, starts, at, "'starts'");
  return slice_axis(site, data, axis, start, known_size(site->importer, ends, at, "'ends'"), step);
}

static Object import_slice(Site *site) {
  Value data = site_value(site, "data");
  int count = site_count(site, "starts");
  Integers axes = site_axes(site, "axes", value_rank(data));
  Integers steps = site_has(site, "steps") ? site_integers(site, "steps") : (Integers){0};
  if (!site_has(site, "axes") && count < axes.count)
    axes.count = count;
  site_require_count(site, "starts", count, axes.count);
  site_require_count(site, "ends", site_count(site, "ends"), axes.count);
  if (site_has(site, "steps"))
    site_require_count(site, "steps", steps.count, axes.count);
  FOR_EACH (axis, axes)
    data =
        slice_listed_axis(site, data, (int)axis, axis_at, steps.count ? steps.items[axis_at] : 1);
  return site_result(site, data);
}

// Equal parts, of which the last may be smaller since opset 18.
static Sizes even_parts(Site *site, const Index *extent) {
  int count = (int)site->node->n_output;
  if (!count || (site_has(site, "num_outputs") && site_integer(site, "num_outputs") != count))
    site_refuse(site, "it has %d outputs, which is not the number of parts", count);
  const Index *parts = index_constant(site->ir, count);
  bool may_differ = site_has(site, "num_outputs");
  const Index *each = may_differ ? index_ceil_div(extent, parts) : index_div(extent, parts);
  Sizes sizes = {0};
  for (int i = 1; i <= count; i++)
    PUSH(site->ir->arena, sizes,
         i == count && may_differ ? index_sub(extent, index_times(each, count - 1)) : each);
  return sizes;
}

Values split_along(Builder *builder, Value value, int axis, Sizes sizes) {
  const Index *extent = value.tensor->shape[axis];
  const Index *start = index_constant(builder->ir, 0);
  Values parts = {0};
  FOR_EACH (size, sizes) {
    PUSH(builder->ir->arena, parts,
         cut_along(builder, value, axis, start, builder_extent(builder, size)));
    start = index_add(start, size);
  }
  builder_require(builder, condition_equal(start, extent), "the parts' sum %s is the size %s",
                  index_text(start), index_text(extent));
  return parts;
}

static Object import_split(Site *site) {
  Value input = site_value(site, "input");
  int axis = site_axis(site, "axis", value_rank(input));
  Sizes sizes = site_open_sizes(site, "split", input.tensor->shape[axis]);
  if (sizes.count)
    site_require_count(site, "split", sizes.count, (int)site->node->n_output);
  else
    sizes = even_parts(site, input.tensor->shape[axis]);
  return site_results(site, split_along(site->builder, input, axis, sizes));
}

static Object import_tile(Site *site) {
  Value input = site_value(site, "input");
  Shape repeats = site_extents(site, "repeats");
  site_require_count(site, "repeats", repeats.count, value_rank(input));
  return site_result(site, value_tile(site->builder, input, &repeats));
}

// Cuts off what negative amounts from the data take, and leaves the amounts that are to be added.
static Value crop_by_data(Site *site, Value data, int axis, const Value amounts[2],
                          const Index **before, const Index **after) {
  const Index *extent = data.tensor->shape[axis];
  site_let(site, "before", amounts[0]);
  site_let(site, "after", amounts[1]);
  site_let(site, "n", value_of_index(extent));
  const Index *start =
      size_from_data(site, site_value(site, "maximum(-i64(before), 0)"), 0, extent);
  Value kept = site_value(site, "n + minimum(i64(before), 0) + minimum(i64(after), 0)");
  data = cut_along(site->builder, data, axis, start, size_from_data(site, kept, 0, extent));
  *before = site_extent(site, "maximum(before, 0)");
  *after = site_extent(site, "maximum(after, 0)");
  return data;
}

static Object import_pad(Site *site) {
  Value data = site_value(site, "data");
  Value pads = site_value(site, "pads");
  Integers axes = site_axes(site, "axes", value_rank(data));
  site_require_count(site, "pads", site_count(site, "pads"), 2 * axes.count);
  Shape before = zero_shape(site->ir, value_rank(data));
  Shape after = before;
  FOR_EACH (axis, axes) {
    int last = axes.count + axis_at;
    if (is_from_data(site, pads, axis_at) || is_from_data(site, pads, last)) {
      Value amounts[] = {flat_element(site, pads, axis_at), flat_element(site, pads, last)};
      data = crop_by_data(site, data, (int)axis, amounts, &before.items[axis], &after.items[axis]);
    } else {
      before.items[axis] = known_size(site->importer, pads, axis_at, "'pads'");
      after.items[axis] = known_size(site->importer, pads, last, "'pads'");
    }
  }
  data = crop(site->builder, data, &before, &after);
  if (site_holds(site, "mode == 'constant'")) {
    Value fill = site_value(site, "T(0) if value is None else reshape(value, ())");
    return site_result(site, value_pad(site->builder, data, &before, &after, fill));
  }
  Border border = site_holds(site, "mode == 'edge'")   ? BORDER_EDGE
                  : site_holds(site, "mode == 'wrap'") ? BORDER_WRAP
                                                       : BORDER_REFLECT;
  return site_result(site, value_extend(site->builder, data, &before, &after, border));
}

static Object import_center(Site *site) {
  Value data = site_value(site, "input_data");
  Integers axes = site_axes(site, "axes", value_rank(data));
  Shape wanted = site_extents(site, "shape");
  site_require_count(site, "shape", wanted.count, axes.count);
  const Index *zero = index_constant(site->ir, 0);
  const Index *two = index_constant(site->ir, 2);
  Shape before = zero_shape(site->ir, value_rank(data));
  Shape after = before;
  FOR_EACH (axis, axes) {
    const Index *extent = data.tensor->shape[axis];
    const Index *size = wanted.items[axis_at];
    const Index *kept = index_min(extent, size);
    data = cut_along(site->builder, data, (int)axis, index_div(index_sub(extent, kept), two), kept);
    const Index *growth = index_sub(size, kept);
    before.items[axis] = index_max(index_div(growth, two), zero);
    after.items[axis] = index_sub(growth, before.items[axis]);
  }
  return site_result(site,
                     value_pad(site->builder, data, &before, &after, site_value(site, "T(0)")));
}

static Object import_blocks(Site *site) {
  site_require_rank(site, "input", 4, 4);
  site_require(site, "0 < blocksize < 1 << 20", "'blocksize' is positive and below 2^20");
  site_run(site, "N, C, H, W = input.shape; b = blocksize");
  return site_formula(site);
}

static Object import_triangle(Site *site) {
  site_require_rank(site, "input", 2, MAX_RANK);
  return site_formula(site);
}

static Object import_concat(Site *site) {
  Objects inputs = site_evaluate(site, "inputs").tuple;
  Value first = inputs.items[0].value;
  if (inputs.count != 2 || !is_cache(site->importer, first))
    return site_formula(site);
  return site_result(site, append_to_past(site, first, inputs.items[1].value,
                                          site_axis(site, "axis", value_rank(first))));
}

// clang-format off
const Operator onnx_movement[] = {
  {"Transpose", 1, "data", "perm:ints?", .import = import_transpose},
  {"Concat", 4, "inputs*", "axis:int", import_concat, "concatenate(inputs, axis)"},
  {"Split", 2, "input", "axis=0 split:ints?", .import = import_split},
  {"Split", 13, "input split:index?", "axis=0 num_outputs:int?@18", .import = import_split},
  {"Slice", 1, "data", "starts:ints ends:ints axes:ints?", .import = import_slice},
  {"Slice", 10, "data starts:index ends:index axes:index? steps:index?", "",
   .import = import_slice},
  {"Tile", 6, "input repeats:index", "", .import = import_tile},
  {"Pad", 2, "data:float", "pads:ints mode=constant|reflect|edge value=0.0", .import = import_pad},
  {"Pad", 11, "data pads:index value? axes:index?@18", "mode=constant|reflect|edge",
   .import = import_pad},
  {"Pad", 19, "data pads:index value? axes:index?", "mode=constant|reflect|edge|wrap",
   .import = import_pad},
  {"CenterCropPad", 18, "input_data shape:index", "axes:ints?", .import = import_center},
  {"Trilu", 14, "input k:index?", "upper=1", import_triangle,
   "_trilu"},
  {"DepthToSpace", 1, "input", "blocksize:int mode=DCR|CRD@11", import_blocks,
   "_depth_to_space"},
  {"SpaceToDepth", 1, "input", "blocksize:int mode=DCR|CRD@28", import_blocks,
   "_space_to_depth"},
  {0},
};
// clang-format on
