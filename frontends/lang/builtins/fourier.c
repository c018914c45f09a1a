// The functions of `np.fft`.
#include "ir/numpy/fourier.h"

#include <string.h>

#include "frontends/lang/builtins.h"
#include "ir/numpy/elementwise.h"
#include "ir/numpy/literals.h"
#include "ir/numpy/movement.h"

enum { INVERSE = 1, REAL = 2, PLANAR = 4 }; // the bits of a variant

static Transform read_transform(const BuiltinCall *call) {
  static const char *const norms[] = {
      [NORM_BACKWARD] = "backward", [NORM_ORTHO] = "ortho", [NORM_FORWARD] = "forward"};
  const Object *norm = named_argument(call, "norm");
  int variant = call->builtin->variant;
  for (int i = 0; i < COUNT_OF(norms); i++)
    if (!norm || (norm->kind == OBJECT_STRING && strcmp(norm->string, norms[i]) == 0))
      return (Transform){.is_inverse = variant & INVERSE, .is_real = variant & REAL, .norm = i};
  fail_at(call->scope, norm->position, "norm must be 'backward', 'ortho' or 'forward'");
}

static Object call_transform(const BuiltinCall *call) {
  Value value = value_argument(call, 0);
  Transform transform = read_transform(call);
  int rank = value_rank(value);
  transform.axis =
      call->is_passed[2] ? axis_argument(call, 2, rank) : shape_axis(call->builder, rank, -1);
  if (is_given(call, 1))
    transform.length = object_size(call->scope, &call->arguments[1], "a length");
  return call_result(call, value_fourier(call->builder, value, transform));
}

// The axes that are given, or else the last ones: two, as many as `s` has sizes, or all.
static int read_axes(const BuiltinCall *call, int rank, int axes[MAX_RANK]) {
  if (is_given(call, 2)) {
    axes_argument(call, 2, rank); // refuses one that is listed twice
    Objects items = object_items(call->scope, &call->arguments[2]);
    FOR_EACH (item, items)
      axes[item_at] = read_axis(call, &item, rank);
    return items.count;
  }
  int count = call->builtin->variant & PLANAR ? 2
              : is_given(call, 1)             ? object_items(call->scope, &call->arguments[1]).count
                                              : rank;
  for (int i = 0; i < count; i++)
    axes[i] = shape_axis(call->builder, rank, i - count);
  return count;
}

// Only the last axis is halved for a real signal, so it is transformed while the signal is real.
static Object call_transforms(const BuiltinCall *call) {
  Value value = value_argument(call, 0);
  Transform whole = read_transform(call);
  int axes[MAX_RANK];
  int count = read_axes(call, value_rank(value), axes);
  Objects sizes = object_items(call->scope, &call->arguments[1]);
  if (!count)
    builder_fail(call->builder, "%s needs an axis to work along", call->builtin->name);
  if (is_given(call, 1) && sizes.count != count)
    fail_at(call->scope, call->arguments[1].position, "s needs a size for each of the %d axes",
            count);
  for (int i = 0; i < count; i++) {
    int at = whole.is_inverse ? i : count - 1 - i;
    Transform transform = whole;
    transform.axis = axes[at];
    transform.is_real &= at == count - 1;
    if (is_given(call, 1))
      transform.length = object_size(call->scope, &sizes.items[at], "a length");
    if (transform.length && index_is(transform.length, -1))
      transform.length = value_shape(value).items[axes[at]];
    value = value_fourier(call->builder, value, transform);
  }
  return call_result(call, value);
}

static Object call_shift(const BuiltinCall *call) {
  Value value = value_argument(call, 0);
  Shape shape = value_shape(value);
  AxisSet axes = axes_argument(call, 1, shape.count);
  FOR_EACH (extent, shape) {
    const Index *half = index_div(extent, index_constant(call->scope->ir, 2));
    if (axis_set_has(axes, extent_at))
      value = value_roll(call->builder, value,
                         index_times(half, call->builtin->variant & INVERSE ? -1 : 1), extent_at);
  }
  return call_result(call, value);
}

static Object call_frequencies(const BuiltinCall *call) {
  Builder *builder = call->builder;
  const Index *length = read_extent(call, &call->arguments[0]);
  const Index *half = index_div(length, index_constant(builder->ir, 2));
  Value bins = value_positions(builder, index_plus(half, 1));
  if (!(call->builtin->variant & REAL)) {
    bins =
        value_binary(builder, OP_SUBTRACT, value_positions(builder, length), value_of_index(half));
    bins = value_roll(builder, bins, index_times(half, -1), 0);
  }
  Value spacing = is_given(call, 1) ? value_argument(call, 1) : literal_integer(builder, 1);
  Value span = value_binary(builder, OP_MULTIPLY, value_of_index(length), spacing);
  return call_result(call, value_binary(builder, OP_DIVIDE, bins, span));
}

#define TRAITS (NO_METHOD | IN_FFT_MODULE)
#define TRANSFORMS(name, variant)                                                                  \
  {name, call_transform, 1, {"a", "n", "axis", "norm"}, variant, TRAITS},                          \
      {name "2", call_transforms, 1, {"a", "s", "axes", "norm"}, (variant) | PLANAR, TRAITS}, {    \
    name "n", call_transforms, 1, {"a", "s", "axes", "norm"}, variant, TRAITS                      \
  }

const Builtin fourier_builtins[] = {
    TRANSFORMS("fft", 0),
    TRANSFORMS("ifft", INVERSE),
    TRANSFORMS("rfft", REAL),
    TRANSFORMS("irfft", REAL | INVERSE),
    {"fftshift", call_shift, 1, {"x", "axes"}, 0, TRAITS},
    {"ifftshift", call_shift, 1, {"x", "axes"}, INVERSE, TRAITS},
    {"fftfreq", call_frequencies, 1, {"n", "d"}, 0, TRAITS},
    {"rfftfreq", call_frequencies, 1, {"n", "d"}, REAL, TRAITS},
    {0},
};
