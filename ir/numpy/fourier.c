// Everything is brought back to forward transforms of complex numbers whose length has small
// factors. An inverse exchanges the parts before and after. A real signal of even length is a
// complex one of half that length. Any other length is a convolution, by Bluestein's algorithm.
#include "ir/numpy/fourier.h"

#include "ir/numpy/complex.h"
#include "ir/numpy/elementwise.h"
#include "ir/numpy/four_step.h"
#include "ir/numpy/literals.h"
#include "ir/numpy/movement.h"
#include "ir/numpy/stockham.h"
#include "ir/tensor/conditions.h"
#include "ir/tensor/print.h"

// The points of a new tensor that is shaped like `source` but for one axis.
typedef struct SignalLine {
  Builder *builder;
  Value source;
  int axis;
  Axes axes;
  const Index *at; // along that axis
} SignalLine;

static SignalLine start_line(Builder *builder, Value source, int axis, const Index *length) {
  Shape shape = value_shape(source);
  shape.items[axis] = length;
  Axes axes = shape_axes(builder->ir, &shape);
  return (SignalLine){builder, source, axis, axes, axes.items[axis]->index};
}

static Value read_line(const SignalLine *line, const Index *position, const Expr *guard) {
  const Index *subscripts[MAX_RANK];
  axes_as_subscripts(line->axes, subscripts);
  subscripts[line->axis] = position;
  return value_load(line->source, subscripts, guard);
}

static Value finish_line(const SignalLine *line, Value element) {
  return value_map(line->builder, "fft", line->axes, element, TRUSTED);
}

static Value choose(const SignalLine *line, const Expr *condition, Value then, Value otherwise) {
  return value_where(line->builder, value_of_expr(condition), then, otherwise);
}

static const Index *length_along(Value value, int axis) {
  return value_shape(value).items[axis];
}

static Value resize(Builder *builder, Value value, int axis, const Index *length) {
  const Index *old = length_along(value, axis);
  if (old == length)
    return value;
  SignalLine line = start_line(builder, value, axis, length);
  if (prove_at_most(NULL, length, old))
    return finish_line(&line, read_line(&line, line.at, NULL));
  const Expr *exists = condition_less(line.at, old);
  Value element = read_line(&line, line.at, exists);
  return finish_line(&line, choose(&line, exists, element, literal_integer(builder, 0)));
}

static Value exchange_parts(Builder *builder, Value z) {
  Value real = value_part(builder, z, PART_REAL);
  return value_of_parts(builder->ir, value_part(builder, z, PART_IMAGINARY), real);
}

// The least length from `least` on that makes a quick transform.
static int64_t smooth_length(int64_t least) {
  static const int odd_parts[] = {1, 3, 5, 9, 25};
  int64_t best = INT64_MAX;
  for (int i = 0; i < COUNT_OF(odd_parts); i++) {
    int64_t length = INT64_C(8) * odd_parts[i];
    while (length < least)
      length *= 2;
    best = length < best ? length : best;
  }
  return best;
}

// The conjugate chirp at the distances from -length to length, wrapped round a circle of `span`.
static Value wrap_chirp(Builder *builder, Value chirp, const Index *span) {
  SignalLine line = start_line(builder, chirp, 0, span);
  const Index *distance = index_min(line.at, index_sub(span, line.at));
  const Expr *is_near = condition_less(distance, length_along(chirp, 0));
  Value element = value_conjugate(builder, read_line(&line, distance, is_near));
  return finish_line(&line, choose(&line, is_near, element, literal_integer(builder, 0)));
}

// A grid without rows is only a length, which is a constant.
static Value to_spectrum(Builder *builder, Value signal, int axis, Grid grid) {
  return grid.rows ? transform_to_grid(builder, signal, axis, grid)
                   : stockham_transform(builder, signal, axis);
}

// As `j * k = (j * j + k * k - (k - j) * (k - j)) / 2`, the transform is a convolution with a
// chirp, between two products with it. A circle of any length from `2 * n - 1` on can hold that.
static Value bluestein(Builder *builder, Value signal, int axis) {
  const Index *length = length_along(signal, axis);
  int64_t known = 0;
  Grid grid = index_as_constant(length, &known)
                  ? (Grid){.length = index_constant(builder->ir, smooth_length(2 * known - 1))}
                  : grid_for_twice(builder, length);
  const Var *k = axis_create("k", length);
  Value chirp = roots_of_unity(builder, signal.type, axes_of(k), index_mul(k->index, k->index),
                               index_times(length, 2));
  Value filter = to_spectrum(builder, wrap_chirp(builder, chirp, grid.length), 0, grid);
  filter = value_binary(builder, OP_DIVIDE, filter, value_of_index(grid.length));
  signal = resize(builder, weigh(builder, signal, axis, chirp), axis, grid.length);
  Value product = weigh(builder, to_spectrum(builder, signal, axis, grid), axis, filter);
  product = exchange_parts(builder, product);
  signal = grid.rows ? transform_from_grid(builder, product, axis, grid)
                     : stockham_transform(builder, product, axis);
  return weigh(builder, resize(builder, exchange_parts(builder, signal), axis, length), axis,
               chirp);
}

static Value forward_by_any_method(Builder *builder, Value signal, int axis) {
  int64_t length = 0;
  bool is_smooth = index_as_constant(length_along(signal, axis), &length) && stockham_takes(length);
  return (is_smooth ? stockham_transform : bluestein)(builder, signal, axis);
}

// The gradient of a transform is another, which is far quicker than that of each of its stages.
static Value forward(Builder *builder, Value signal, int axis) {
  if (!builder_is_for_gradient(builder))
    return forward_by_any_method(builder, signal, axis);
  Spectrum spectrum = {.signal = value_interleave(builder, signal).tensor, .axis = axis};
  signal = value_as_tensor(builder, value_of_interleaved(spectrum.signal));
  spectrum.result = value_interleave(builder, forward_by_any_method(builder, signal, axis)).tensor;
  PUSH(builder->ir->arena, builder->function->spectra, spectrum);
  return value_as_tensor(builder, value_of_interleaved(spectrum.result));
}

static Value inverse(Builder *builder, Value spectrum, int axis) {
  return exchange_parts(builder, forward(builder, exchange_parts(builder, spectrum), axis));
}

// Half of an even length that is known at compile time, or NULL.
static const Index *half_of(const Index *length) {
  int64_t known = 0;
  bool is_even = index_as_constant(length, &known) && known % 2 == 0;
  return is_even ? index_constant(length->ir, known / 2) : NULL;
}

// With z[k] and the conjugate of z[half - k] as `a` and `b`, this is `a + b + w * (a - b)`, where
// `w` is a root of unity. That leads from the transform of a real signal's pairs to its own, and
// back.
static Value untangle(const SignalLine *line, const Index *half, Value a, Value b,
                      bool is_inverse) {
  Builder *builder = line->builder;
  const Var *k = axis_create("k", line->axes.items[line->axis]->end);
  const Index *turns = index_add(index_times(k->index, 2), half);
  Value roots = roots_of_unity(builder, a.type, axes_of(k), index_times(turns, is_inverse ? -1 : 1),
                               index_times(half, 4));
  b = value_conjugate(builder, b);
  Value turned = value_binary(builder, OP_MULTIPLY, value_binary(builder, OP_SUBTRACT, a, b),
                              value_load(roots, &line->at, NULL));
  return value_binary(builder, OP_ADD, value_binary(builder, OP_ADD, a, b), turned);
}

static Value forward_by_pairs(Builder *builder, Value signal, int axis, const Index *half) {
  SignalLine pairs = start_line(builder, signal, axis, half);
  const Index *even = index_times(pairs.at, 2);
  Value first = read_line(&pairs, even, NULL);
  Value pair = value_of_parts(builder->ir, first, read_line(&pairs, index_plus(even, 1), NULL));
  Value tangled = forward(builder, finish_line(&pairs, pair), axis);
  SignalLine bins = start_line(builder, tangled, axis, index_plus(half, 1));
  const Index *zero = index_constant(builder->ir, 0);
  const Expr *is_later = condition_less(zero, bins.at);
  const Expr *is_inside = expr_both(is_later, condition_less(bins.at, half));
  Value own = read_line(&bins, bins.at, is_inside);
  Value twice =
      untangle(&bins, half, own, read_line(&bins, index_sub(half, bins.at), is_inside), false);
  Value inner = value_binary(builder, OP_MULTIPLY, twice, literal_float(builder, 0.5));
  Value sums = read_line(&bins, zero, NULL); // of the even and of the odd elements
  Value odd =
      choose(&bins, is_later, value_unary(builder, OP_NEGATIVE, *sums.imaginary), *sums.imaginary);
  Value end = value_binary(builder, OP_ADD, value_part(builder, sums, PART_REAL), odd);
  return finish_line(&bins, choose(&bins, is_inside, inner, end));
}

static Value forward_real(Builder *builder, Value signal, int axis) {
  const Index *length = length_along(signal, axis);
  if (half_of(length))
    return forward_by_pairs(builder, signal, axis, half_of(length));
  Value spectrum = forward(builder, value_cast(builder, signal, type_complex(signal.type)), axis);
  return resize(builder, spectrum, axis,
                index_plus(index_div(length, index_constant(builder->ir, 2)), 1));
}

// As in NumPy, the bins that must be real count as real, whatever they hold.
static Value read_bin(const SignalLine *line, const Index *bin, const Expr *is_complex) {
  Builder *builder = line->builder;
  Value element = read_line(line, bin, NULL);
  Value imaginary = choose(line, is_complex, *element.imaginary, literal_integer(builder, 0));
  return value_of_parts(builder->ir, value_part(builder, element, PART_REAL), imaginary);
}

static Value inverse_by_pairs(Builder *builder, Value spectrum, int axis, const Index *half) {
  SignalLine pairs = start_line(builder, spectrum, axis, half);
  const Expr *is_later = condition_less(index_constant(builder->ir, 0), pairs.at);
  Value own = read_bin(&pairs, pairs.at, is_later);
  Value tangled =
      untangle(&pairs, half, own, read_bin(&pairs, index_sub(half, pairs.at), is_later), true);
  Value signal = inverse(builder, finish_line(&pairs, tangled), axis);
  Value parts[] = {value_part(builder, signal, PART_REAL), *signal.imaginary};
  Shape shape = value_shape(signal);
  shape.items[axis] = index_times(half, 2);
  return value_reshape(builder, value_stack(builder, (Values){parts, 2, 0}, axis + 1), &shape);
}

static Value inverse_real(Builder *builder, Value spectrum, int axis, const Index *length) {
  const Index *last = index_div(length, index_constant(builder->ir, 2));
  spectrum = resize(builder, spectrum, axis, index_plus(last, 1));
  if (half_of(length))
    return inverse_by_pairs(builder, spectrum, axis, last);
  SignalLine line = start_line(builder, spectrum, axis, length);
  const Index *bin = index_min(index_min(line.at, index_sub(length, line.at)), last);
  const Expr *is_complex = expr_both(condition_less(index_constant(builder->ir, 0), bin),
                                     condition_less(index_times(bin, 2), length));
  Value own = read_bin(&line, bin, is_complex);
  Value element =
      choose(&line, condition_at_most(line.at, last), own, value_conjugate(builder, own));
  return value_part(builder, inverse(builder, finish_line(&line, element), axis), PART_REAL);
}

static const Index *signal_length(Builder *builder, Value value, Transform transform) {
  const Index *given = length_along(value, transform.axis);
  const Index *length = transform.length ? transform.length
                        : transform.is_real && transform.is_inverse
                            ? index_times(index_plus(given, -1), 2)
                            : given;
  const Index *one = index_constant(builder->ir, 1);
  const Expr *when = builder_require(builder, condition_at_most(one, length),
                                     "the transform's length %s is positive", index_text(length));
  return when ? index_max(length, one) : length;
}

static Value normalize(Builder *builder, Value value, const Index *length, Transform transform) {
  if (transform.norm == (transform.is_inverse ? NORM_FORWARD : NORM_BACKWARD))
    return value;
  Value count = value_cast(builder, value_of_index(length), TYPE_F64);
  Value factor =
      value_unary(builder, transform.norm == NORM_ORTHO ? OP_RSQRT : OP_RECIPROCAL, count);
  return value_binary(builder, OP_MULTIPLY, value,
                      value_cast(builder, factor, type_part(value.type)));
}

Value value_fourier(Builder *builder, Value value, Transform transform) {
  int axis = transform.axis;
  const Index *length = signal_length(builder, value, transform);
  DType type = type_complex(value.type);
  if (transform.is_real && transform.is_inverse) {
    value = inverse_real(builder, value_cast(builder, value, type), axis, length);
  } else if (transform.is_real) {
    refuse_complex(builder, value, "the transform of a real signal");
    value = resize(builder, value_cast(builder, value, type_part(type)), axis, length);
    value = forward_real(builder, value, axis);
  } else {
    value = resize(builder, value_cast(builder, value, type), axis, length);
    value = (transform.is_inverse ? inverse : forward)(builder, value, axis);
  }
  return normalize(builder, value, length, transform);
}
