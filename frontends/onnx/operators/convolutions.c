// Convolutions over any number of axes. With several groups the result is first [N, group, its
// channels, ...], so that no subscript divides.
#include "frontends/onnx/operators/convolutions.h"

#include "frontends/onnx/operators/movement.h"
#include "ir/numpy/elementwise.h"
#include "ir/numpy/indexing.h"
#include "ir/numpy/movement.h"
#include "ir/numpy/reductions.h"

static Window read_filters(Site *site) {
  site_require_rank(site, "X", 3, 2 + MAX_SPATIAL);
  Shape input = site_shape(site, "X");
  site_require_rank(site, "W", input.count, input.count);
  site_require_rank(site, "B", 1, 1);
  site_require(site, "0 < group < 1 << 31", "'group' is positive");
  Shape filters = site_shape(site, "W");
  Shape stated = site_extents(site, "kernel_shape");
  Sizes sizes = {0};
  for (int i = 2; i < filters.count; i++) {
    PUSH(site->ir->arena, sizes, filters.items[i]);
    if (stated.count && (stated.count != filters.count - 2 ||
                         !sizes_match(site->builder, stated.items[i - 2], filters.items[i])))
      site_refuse(site, "'kernel_shape' is %s, but 'W' is %s", shape_text(site->ir, &stated),
                  shape_text(site->ir, &filters));
  }
  return read_window(site, "X", sizes);
}

// The axes of a sum of products, and the channels that they give.
typedef struct Channels {
  Axes kept, summed;
  const Var *batch, *output, *input;   // the last two within a group
  const Index *any_output, *any_input; // among all groups
  const Index *output_count;
} Channels;

static const Var *add_axis(Axes *axes, const char *name, const Index *extent) {
  PUSH(extent->ir->arena, *axes, axis_create(name, extent));
  return LAST(*axes);
}

static Channels start_channels(Site *site, const char *outputs, const char *inputs) {
  const Index *groups = site_size(site, "group");
  Channels channels = {0};
  channels.batch = add_axis(&channels.kept, "n", site_shape(site, "X").items[0]);
  const Index *group = index_is(groups, 1) ? index_constant(site->ir, 0)
                                           : add_axis(&channels.kept, "g", groups)->index;
  channels.output = add_axis(&channels.kept, "o", site_size(site, outputs));
  channels.input = add_axis(&channels.summed, "c", site_size(site, inputs));
  channels.any_output = index_add(index_mul(group, channels.output->end), channels.output->index);
  channels.any_input = index_add(index_mul(group, channels.input->end), channels.input->index);
  channels.output_count = index_mul(groups, channels.output->end);
  return channels;
}

// `shape` has the spatial sizes from its third on.
static Value sum_products(Builder *builder, const Channels *channels, Value element, Value weight,
                          Shape shape) {
  Terms terms = {value_binary(builder, OP_MULTIPLY, element, weight), channels->summed,
                 .trust = TRUSTED};
  Reduction sum = {REDUCE_SUM, .has_type = !type_is_float(element.type), .type = element.type};
  Value product = reduce_terms(builder, sum, terms);
  product.expr->tensor->name = "conv";
  shape.items[0] = channels->batch->end;
  shape.items[1] = channels->output_count;
  return value_reshape(builder, value_map(builder, "conv", channels->kept, product, TRUSTED),
                       &shape);
}

static Value add_bias(Site *site, Value result) {
  site_let(site, "Y", result);
  if (site_has(site, "B"))
    site_require(site, "B.shape[0] == Y.shape[1]", "'B' has an element for each channel");
  return site_value(site, "Y if B is None else Y + reshape(B, B.shape + (1,) * (Y.ndim - 2))");
}

Value convolve(Site *site) {
  Builder *builder = site->builder;
  Window window = read_filters(site);
  site_require(site, "X.shape[1] == group * W.shape[1]", "'X' has the channels that 'W' is for");
  site_require(site, "W.shape[0] % group == 0", "'group' divides the filters");
  place_window(site, &window);
  Channels channels = start_channels(site, "W.shape[0] // group", "W.shape[1]");
  const Index *in_input[MAX_RANK] = {channels.batch->index, channels.any_input};
  const Index *in_filter[MAX_RANK] = {channels.any_output, channels.input->index};
  Shape shape = {.count = 2};
  FOR_EACH (axis, window) {
    const Var *place = add_axis(&channels.kept, "i", axis.places);
    const Var *element = add_axis(&channels.summed, "r", axis.size);
    in_input[shape.count] = window_subscript(axis, place, element);
    in_filter[shape.count] = element->index;
    shape_append(builder, &shape, axis.places);
  }
  Value zero = site_value(site, "0");
  Value input = pad_for_window(builder, site_value(site, "X"), &window, zero, zero);
  return add_bias(site, sum_products(builder, &channels, value_load(input, in_input, NULL),
                                     value_load(site_value(site, "W"), in_filter, NULL), shape));
}

static Object import_conv(Site *site) {
  return site_result(site, convolve(site));
}

// Sets `places` to the size of the result, and `before` to what is cut from its start.
static void place_transposed(Site *site, Window *window) {
  const int64_t *extras = read_steps(site, "output_padding", window->count, 0);
  Shape wanted = site_extents(site, "output_shape");
  if (site_has(site, "output_shape") && wanted.count != window->count + 2)
    site_require_count(site, "output_shape", wanted.count, window->count);
  bool is_same = site_holds(site, "auto_pad in ('SAME_UPPER', 'SAME_LOWER')");
  bool is_upper = site_holds(site, "auto_pad == 'SAME_UPPER'");
  const Index *zero = index_constant(site->ir, 0);
  for (int i = 0; i < window->count; i++) {
    WindowAxis *axis = &window->items[i];
    const Index *full = index_add(index_times(index_plus(axis->length, -1), axis->stride),
                                  index_plus(window_reach(*axis), extras[i]));
    if (!wanted.count && !is_same) {
      axis->places =
          builder_extent(site->builder, index_sub(full, index_add(axis->before, axis->after)));
      continue;
    }
    axis->places = wanted.count ? wanted.items[wanted.count - window->count + i]
                                : index_times(axis->length, axis->stride);
    const Index *total = index_max(index_sub(full, axis->places), zero);
    const Index *half = index_div(total, index_constant(site->ir, 2));
    axis->before = is_upper ? half : index_sub(total, half);
  }
}

// Gives the input the zeros that the result's first and last places reach.
static Value pad_for_phases(Site *site, Window *padded) {
  const Index *zero = index_constant(site->ir, 0);
  for (int i = 0; i < padded->count; i++) {
    WindowAxis *axis = &padded->items[i];
    const Index *stride = index_constant(site->ir, axis->stride);
    const Index *last =
        index_add(index_ceil_div(axis->places, stride), index_ceil_div(axis->before, stride));
    axis->before = index_max(
        index_div(index_sub(index_plus(window_reach(*axis), -1), axis->before), stride), zero);
    axis->after = index_max(index_sub(last, axis->length), zero);
    axis->overhang = zero;
  }
  Value fill = site_value(site, "0");
  return pad_for_window(site->builder, site_value(site, "X"), padded, fill, fill);
}

// The taps `first + step * t` of a filter, for `t` below `count`.
typedef struct Taps {
  const Index *first, *count;
  int64_t step;
} Taps;

// Those whose dilated places are `phase` more than a multiple of the stride. Euclid's extended
// algorithm gives the common divisor of the two, as a multiple of the dilation.
static Taps taps_of_phase(WindowAxis axis, const Index *phase) {
  int64_t divisor[] = {axis.dilation, axis.stride};
  int64_t factor[] = {1, 0};
  int last = 0;
  for (; divisor[!last]; last = !last) {
    factor[last] -= divisor[last] / divisor[!last] * factor[!last];
    divisor[last] %= divisor[!last];
  }
  Ir *ir = phase->ir;
  const Index *common = index_constant(ir, divisor[last]);
  const Index *step = index_constant(ir, axis.stride / divisor[last]);
  const Index *first = index_mod(index_times(index_div(phase, common), factor[last]), step);
  const Index *one = index_constant(ir, 1);
  const Index *has_any = index_sub(one, index_min(index_mod(phase, common), one));
  return (Taps){first, index_mul(has_any, index_ceil_div(index_sub(axis.size, first), step)),
                axis.stride / divisor[last]};
}

// The sub-pixel decomposition: the result's places are `stride * i + phase`, and each phase is a
// convolution of the input with only those taps that reach it. So no work is spent between the
// input's elements.
static Object import_transposed(Site *site) {
  Builder *builder = site->builder;
  Window window = read_filters(site);
  site_require(site, "X.shape[1] == W.shape[0]", "'X' has the channels that 'W' is for");
  site_require(site, "W.shape[0] % group == 0", "'group' divides the channels");
  place_transposed(site, &window);
  Window padded = window;
  Value input = pad_for_phases(site, &padded);
  Channels channels = start_channels(site, "W.shape[1]", "W.shape[0] // group");
  const Index *in_input[MAX_RANK] = {channels.batch->index, channels.any_input};
  const Index *in_filter[MAX_RANK] = {channels.any_input, channels.output->index};

  Shape shape = {.count = 2};
  // The sums lie in the order that their axes are made, so each phase is an image of its own. But
  // readers can interleave those only for whole rows; others are interleaved as they are stored.
  Axes phases = {0};
  FOR_EACH (axis, window)
    if (axis_at + 1 < window.count ||
        index_exact_div(axis.places, index_constant(site->ir, axis.stride)))
      add_axis(&phases, "p", index_constant(site->ir, axis.stride));
  FOR_EACH (axis, window) {
    const Index *stride = index_constant(site->ir, axis.stride);
    const Var *place = add_axis(&channels.kept, "i", index_ceil_div(axis.places, stride));
    PUSH(site->ir->arena, channels.kept,
         axis_at < phases.count ? phases.items[axis_at] : axis_create("p", stride));
    const Index *phase = index_add(LAST(channels.kept)->index, axis.before);
    Taps taps = taps_of_phase(axis, index_mod(phase, stride));
    const Index *tap = index_times(add_axis(&channels.summed, "t", taps.count)->index, taps.step);
    in_filter[shape.count] = index_add(taps.first, tap);
    in_input[shape.count] = index_add(
        index_add(place->index, padded.items[axis_at].before),
        index_div(index_sub(phase, index_times(in_filter[shape.count], axis.dilation)), stride));
    shape_append(builder, &shape, index_mul(place->end, stride));
  }
  // The loops over a varying number of taps are short, so the channels go inside them.
  if (axes_are_ragged(channels.summed))
    channels.summed = axes_joined(axes_without(channels.summed, axes_of(channels.input)),
                                  axes_of(channels.input));
  Value weight = value_load(site_value(site, "W"), in_filter, NULL);

  Value result = sum_products(builder, &channels, value_load(input, in_input, NULL), weight, shape);
  FOR_EACH (axis, window)
    result = cut_along(builder, result, 2 + axis_at, index_constant(site->ir, 0), axis.places);
  return site_result(site, add_bias(site, result));
}

// Adds each block to its window of a padded image.
static Object import_columns(Site *site) {
  Builder *builder = site->builder;
  site_require_rank(site, "input", 3, 3);
  Shape image = site_extents(site, "image_shape");
  site_sizes(site, "block_shape"); // it divides, so it cannot be left to the data
  Shape block = site_extents(site, "block_shape");
  site_let_shape(site, "image_shape", &image);
  site_let_shape(site, "block_shape", &block);
  site_let(site, "block_size", value_of_index(shape_size(site->ir, &block)));
  site_let(
      site, "X",
      site_value(site, "zeros((input.shape[0], input.shape[1] // block_size) + image_shape, T)"));
  site_run(site, "auto_pad = 'NOTSET'");
  Window window = read_window(site, "X", (Sizes){block.items, .count = block.count});
  place_window(site, &window);
  Shape points = site_shape(site, "X");
  points.count = 2;
  FOR_EACH (size, block)
    shape_append(builder, &points, size);
  FOR_EACH (axis, window)
    shape_append(builder, &points, axis.places);
  View view = {shape_axes(site->ir, &points), .trust = UNTRUSTED};
  const Var *const *axes = view.axes.items;
  for (int i = 0; i < 2 + window.count; i++)
    view.subscripts[i] =
        i < 2 ? axes[i]->index
              : window_subscript(window.items[i - 2], axes[window.count + i], axes[i]);
  Value blocks = value_at(value_reshape(builder, site_value(site, "input"), &points), view.axes);
  Value zero = site_value(site, "0");
  Value base = pad_for_window(builder, site_value(site, "X + 0"), &window, zero, zero);
  Value state = value_of_expr(expr_state(site->ir, value_stored_type(base), 0));
  Value result =
      value_scatter(builder, base, &view, value_binary(builder, OP_ADD, state, blocks).expr);
  FOR_EACH (axis, window)
    result = cut_along(builder, result, 2 + axis_at, axis.before, axis.length);
  return site_result(site, result);
}

// clang-format off
const Operator onnx_convolutions[] = {
  {"Conv", 1, "X:float W B?", CONV_ATTRIBUTES, .import = import_conv},
  {"ConvTranspose", 1, "X:float W B?", CONV_ATTRIBUTES " output_padding:ints? output_shape:ints?",
   .import = import_transposed},
  {"Col2Im", 18, "input:number image_shape:index block_shape:index",
   "dilations:ints? pads:ints? strides:ints?", .import = import_columns},
  {0},
};
// clang-format on
