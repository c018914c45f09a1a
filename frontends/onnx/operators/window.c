// Sizes may be symbols; strides and dilations are constants.
#include "frontends/onnx/operators/window.h"

#include "frontends/onnx/operators/movement.h"
#include "ir/numpy/movement.h"
#include "ir/tensor/conditions.h"
#include "ir/tensor/print.h"

const int64_t *read_steps(Site *site, const char *name, int count, int least) {
  Integers given = site_has(site, name) ? site_integers(site, name) : (Integers){0};
  if (site_has(site, name))
    site_require_count(site, name, given.count, count);
  int64_t *steps = NEW_ARRAY(site->ir->arena, int64_t, count);
  for (int i = 0; i < count; i++) {
    steps[i] = i < given.count ? given.items[i] : least;
    if (steps[i] < least || steps[i] > INT32_MAX)
      site_refuse(site, "each of '%s' must be from %d to %d", name, least, INT32_MAX);
  }
  return steps;
}

Window read_window(Site *site, const char *name, Sizes sizes) {
  site_require_rank(site, name, 3, 2 + MAX_SPATIAL);
  Shape shape = site_shape(site, name);
  Window window = {.count = shape.count - 2};
  site_require_count(site, "kernel_shape", sizes.count, window.count);
  const int64_t *strides = read_steps(site, "strides", window.count, 1);
  const int64_t *dilations = read_steps(site, "dilations", window.count, 1);
  const int64_t *pads = read_steps(site, "pads", 2 * window.count, 0);
  const Index *zero = index_constant(site->ir, 0);
  FOR_EACH (size, sizes) {
    builder_require(site->builder, condition_less(zero, size), "the window's size %s is positive",
                    index_text(size));
    window.items[size_at] =
        (WindowAxis){.length = shape.items[2 + size_at],
                     .size = size,
                     .stride = strides[size_at],
                     .dilation = dilations[size_at],
                     .before = index_constant(site->ir, pads[size_at]),
                     .after = index_constant(site->ir, pads[window.count + size_at]),
                     .overhang = zero};
  }
  return window;
}

const Index *window_reach(WindowAxis axis) {
  return index_plus(index_times(index_plus(axis.size, -1), axis.dilation), 1);
}

const Index *window_subscript(WindowAxis axis, const Var *place, const Var *element) {
  return index_add(index_times(place->index, axis.stride),
                   index_times(element->index, axis.dilation));
}

// How far the windows reach, from the start of the padding.
static const Index *covered_length(WindowAxis axis) {
  return index_add(index_times(index_plus(axis.places, -1), axis.stride), window_reach(axis));
}

static void pad_to_same(WindowAxis *axis, bool is_upper) {
  Ir *ir = axis->length->ir;
  axis->places = index_ceil_div(axis->length, index_constant(ir, axis->stride));
  const Index *total =
      index_max(index_sub(covered_length(*axis), axis->length), index_constant(ir, 0));
  const Index *half = index_div(total, index_constant(ir, 2));
  axis->before = is_upper ? half : index_sub(total, half);
  axis->after = index_sub(total, axis->before);
}

// With `rounds_up`, a last window may hang over the end, if it starts before the padding there.
static void count_places(Builder *builder, WindowAxis *axis, bool rounds_up) {
  Ir *ir = builder->ir;
  const Index *stride = index_constant(ir, axis->stride);
  const Index *start = index_add(axis->before, axis->length);
  const Index *padded = index_add(start, axis->after);
  const Index *room = index_sub(padded, window_reach(*axis));
  const Index *places = index_plus((rounds_up ? index_ceil_div : index_div)(room, stride), 1);
  axis->places = builder_extent(
      builder, rounds_up ? index_min(places, index_ceil_div(start, stride)) : places);
  if (!rounds_up)
    return;
  const Index *overhang = index_sub(covered_length(*axis), padded);
  axis->overhang = index_as_constant(overhang, &(int64_t){0})
                       ? index_max(overhang, index_constant(ir, 0))
                       : index_plus(stride, -1);
}

void place_window(Site *site, Window *window) {
  bool is_same = site_holds(site, "auto_pad in ('SAME_UPPER', 'SAME_LOWER')");
  bool is_upper = site_holds(site, "auto_pad == 'SAME_UPPER'");
  bool is_valid = site_holds(site, "auto_pad == 'VALID'");
  bool rounds_up = site_flag(site, "ceil_mode");
  for (int i = 0; i < window->count; i++) {
    WindowAxis *axis = &window->items[i];
    if (is_valid)
      axis->before = axis->after = index_constant(site->ir, 0);
    if (is_same)
      pad_to_same(axis, is_upper);
    else
      count_places(site->builder, axis, rounds_up && !is_valid);
  }
}

static Value pad_if_any(Builder *builder, Value value, const Shape *before, const Shape *after,
                        Value fill) {
  for (int i = 0; i < before->count; i++)
    if (!index_is(before->items[i], 0) || !index_is(after->items[i], 0))
      return value_pad(builder, value, before, after, fill);
  return value;
}

Value pad_for_window(Builder *builder, Value input, const Window *window, Value fill,
                     Value beyond) {
  Shape none = zero_shape(builder->ir, 2 + window->count);
  Shape before = none;
  Shape after = none;
  Shape overhang = none;
  FOR_EACH (axis, *window) {
    before.items[2 + axis_at] = axis.before;
    after.items[2 + axis_at] = axis.after;
    overhang.items[2 + axis_at] = axis.overhang;
  }
  return pad_if_any(builder, pad_if_any(builder, input, &before, &after, fill), &none, &overhang,
                    beyond);
}
