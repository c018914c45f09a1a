// Stockham's autosort FFT, by decimation in frequency, with mixed radices. Before each pass the
// signal holds `s` interleaved transforms of the length `r * m` that are still to be done. A pass
// of radix `r` turns each into `r` of the length `m`:
//
//     y[p, j, q] = w(p * j / (r * m)) * sum(x[p + m * i, q] * w(i * j / r) for i in range(r))
//
// with w(t) = exp(-2 pi i t). Read flat, `y` is the next pass's `x`, and the last one is in order.
//
// The sum is written out as a butterfly: straight-line code for all `j` and both parts, which share
// most of it. A pass is one map that stacks those results along an axis, so planners unroll that.
#include "ir/numpy/stockham.h"

#include <math.h>
#include <string.h>

#include "ir/numpy/complex.h"
#include "ir/numpy/elementwise.h"
#include "ir/numpy/literals.h"
#include "ir/tensor/conditions.h"
#include "ir/tensor/consts.h"
#include "ir/tensor/signature.h"

enum {
  LARGEST_RADIX = 16,
  USUAL_RADIX = 8,        // its butterfly just fits in 16 registers
  LARGEST_TABLE = 1 << 20 // more roots than this are computed at each call, and not embedded
};

typedef struct Root {
  double real, imaginary;
} Root;

// exp(-2 pi i turns / period). Whole quarter turns are taken out exactly.
static Root root_of_unity(int64_t turns, int64_t period) {
  int64_t quarters = (4 * turns + period / 2) / period;
  long double angle = acosl(0) * (long double)(4 * turns - quarters * period) / (long double)period;
  Root root = {(double)cosl(angle), (double)-sinl(angle)};
  for (; quarters % 4; quarters--)
    root = (Root){root.imaginary, -root.real};
  return root;
}

typedef struct ComplexPoint {
  Axes axes;
  int64_t at[MAX_RANK];
} ComplexPoint;

static int64_t coordinate(void *state, const Atom *leaf) {
  const ComplexPoint *point = state;
  return point->at[axes_find(point->axes, leaf->var)];
}

// Transforms of one length share their tables.
static Value embed(Builder *builder, Array table) {
  FOR_EACH (known, builder->function->consts)
    if (known->type == table.type && known->data->rank == table.rank &&
        memcmp(known->data->shape, table.shape, sizeof table.shape) == 0 &&
        memcmp(known->data->data, table.data, array_bytes(&table)) == 0)
      return value_of_tensor(known->tensor);
  const Array *kept = arena_copy(builder->ir->arena, &table, sizeof table);
  return value_of_tensor(function_const(builder->function, "twiddles", kept));
}

static Value tabulate_roots(Builder *builder, DType type, Axes axes, const Index *turns,
                            int64_t period) {
  int64_t shape[MAX_RANK] = {0};
  FOR_EACH (axis, axes)
    index_as_constant(axis->end, &shape[axis_at]);
  Array reals = array_create(builder->ir->arena, type_part(type), axes.count, shape);
  Array imaginaries = array_create(builder->ir->arena, reals.type, axes.count, shape);
  ComplexPoint point = {.axes = axes};
  for (int64_t i = 0, count = array_count(&reals); i < count; i++) {
    Root root = root_of_unity(index_evaluate(turns, coordinate, &point, &(bool){false}), period);
    array_set(&reals, i, scalar_from_double(reals.type, root.real));
    array_set(&imaginaries, i, scalar_from_double(reals.type, root.imaginary));
    for (int axis = axes.count - 1; axis >= 0 && ++point.at[axis] == shape[axis]; axis--)
      point.at[axis] = 0;
  }
  Value real = embed(builder, reals);
  return value_of_parts(builder->ir, real, embed(builder, imaginaries));
}

Value roots_of_unity(Builder *builder, DType type, Axes axes, const Index *turns,
                     const Index *period) {
  Shape shape = axes_shape(axes);
  int64_t count = 0;
  int64_t whole = 0;
  turns = index_mod(turns, period);
  if (index_as_constant(shape_size(builder->ir, &shape), &count) && count <= LARGEST_TABLE &&
      index_as_constant(period, &whole))
    return tabulate_roots(builder, type, axes, turns, whole);
  Value share = value_cast(builder, value_of_index(turns), TYPE_F64);
  share = value_binary(builder, OP_DIVIDE, share, value_of_index(period));
  Value angle = value_binary(builder, OP_MULTIPLY, share, literal_float(builder, -2 * PI));
  Value cosine = value_unary(builder, OP_COS, angle);
  Value root = value_complex(builder, cosine, value_unary(builder, OP_SIN, angle));
  return value_map(builder, "twiddles", axes, value_cast(builder, root, type), TRUSTED);
}

Value weigh(Builder *builder, Value value, int axis, Value weights) {
  Shape shape = value_shape(value);
  Shape own = value_shape(weights);
  FOR_EACH (extent, own)
    shape.items[axis + extent_at] = extent;
  Axes axes = shape_axes(builder->ir, &shape);
  const Index *subscripts[MAX_RANK];
  axes_as_subscripts(axes, subscripts);
  Value element = value_load(value, subscripts, NULL);
  Value weight = value_load(weights, subscripts + axis, NULL);
  return value_map(builder, "fft", axes, value_binary(builder, OP_MULTIPLY, element, weight),
                   TRUSTED);
}

static Value scaled(Builder *builder, Value z, double factor) {
  return value_binary(builder, OP_MULTIPLY, z, literal_float(builder, factor));
}

static Value times_minus_i(Builder *builder, Value z) {
  Value real = value_part(builder, z, PART_REAL);
  return value_of_parts(builder->ir, *z.imaginary, value_unary(builder, OP_NEGATIVE, real));
}

// z * w(turns / period), with no product for a quarter turn and two for an eighth.
static Value rotated(Builder *builder, Value z, int turns, int period) {
  Root root = root_of_unity(turns, period);
  if (8 * turns % period) {
    Value real = literal_float(builder, root.real);
    Value factor = value_complex(builder, real, literal_float(builder, root.imaginary));
    return value_binary(builder, OP_MULTIPLY, z, factor);
  }
  int eighths = 8 * turns / period;
  if (eighths % 2)
    z = scaled(builder, value_binary(builder, OP_ADD, z, times_minus_i(builder, z)), sqrt(0.5));
  for (; eighths > 1; eighths -= 2)
    z = times_minus_i(builder, z);
  return z;
}

// The terms `i` and `radix - i` have conjugate roots, so their sum meets only the cosine and their
// difference only the sine. The results `j` and `radix - j` share both.
static void odd_butterfly(Builder *builder, Value *x, int radix) {
  Value sums[LARGEST_RADIX] = {0};
  Value differences[LARGEST_RADIX] = {0};
  Value first = x[0];
  for (int i = 1; 2 * i < radix; i++) {
    sums[i] = value_binary(builder, OP_ADD, x[i], x[radix - i]);
    differences[i] = value_binary(builder, OP_SUBTRACT, x[i], x[radix - i]);
    x[0] = value_binary(builder, OP_ADD, x[0], sums[i]);
  }
  for (int j = 1; 2 * j < radix; j++) {
    Value even = first;
    Value odd = {0};
    for (int i = 1; 2 * i < radix; i++) {
      Root root = root_of_unity((int64_t)i * j, radix);
      even = value_binary(builder, OP_ADD, even, scaled(builder, sums[i], root.real));
      Value term = scaled(builder, differences[i], -root.imaginary);
      odd = i > 1 ? value_binary(builder, OP_ADD, odd, term) : term;
    }
    odd = times_minus_i(builder, odd);
    x[j] = value_binary(builder, OP_ADD, even, odd);
    x[radix - j] = value_binary(builder, OP_SUBTRACT, even, odd);
  }
}

static int least_factor(int64_t number) {
  int factor = 2;
  while (factor <= LARGEST_RADIX && number % factor)
    factor++;
  return factor;
}

// Transforms a few numbers in place, by Cooley and Tukey's recursion.
static void butterfly(Builder *builder, Value *x, int radix) {
  if (radix == 2) {
    Value sum = value_binary(builder, OP_ADD, x[0], x[1]);
    x[1] = value_binary(builder, OP_SUBTRACT, x[0], x[1]);
    x[0] = sum;
    return;
  }
  int outer = radix > 4 && radix % 4 == 0 ? 4 : least_factor(radix);
  int inner = radix / outer;
  if (inner == 1) {
    odd_butterfly(builder, x, radix);
    return;
  }
  Value columns[LARGEST_RADIX / 2][LARGEST_RADIX / 2] = {0};
  Value line[LARGEST_RADIX / 2] = {0};
  for (int i = 0; i < outer; i++) {
    for (int k = 0; k < inner; k++)
      line[k] = x[i + outer * k];
    butterfly(builder, line, inner);
    for (int k = 0; k < inner; k++)
      columns[k][i] = rotated(builder, line[k], i * k, radix);
  }
  for (int k = 0; k < inner; k++) {
    butterfly(builder, columns[k], outer);
    for (int j = 0; j < outer; j++)
      x[k + inner * j] = columns[k][j];
  }
}

typedef struct FftPass {
  Builder *builder;
  Value signal;
  int axis;
  int radix;
  int64_t count, stride; // `m` and `s`
} FftPass;

// The real parts of the results come first, and then the imaginary ones.
static const Expr *pick_result(const FftPass *pass, const Value *results, const Var *which,
                               int first, int end) {
  if (end - first == 1)
    return value_part(pass->builder, results[first % pass->radix], first >= pass->radix).expr;
  int middle = (first + end) / 2;
  const Expr *is_before = condition_less(which->index, index_constant(pass->builder->ir, middle));
  const Expr *before = pick_result(pass, results, which, first, middle);
  return expr_select(is_before, before, pick_result(pass, results, which, middle, end));
}

static void apply_twiddles(const FftPass *pass, Value *results, const Var *p) {
  Ir *ir = pass->builder->ir;
  Shape shape = constant_shape(ir, (int64_t[]){pass->radix - 1, pass->count}, 2);
  Axes axes = shape_axes(ir, &shape);
  const Index *turns = index_mul(index_plus(axes.items[0]->index, 1), axes.items[1]->index);
  Value twiddles = roots_of_unity(pass->builder, pass->signal.type, axes, turns,
                                  index_constant(ir, pass->radix * pass->count));
  for (int j = 1; j < pass->radix; j++) {
    Value twiddle =
        value_load(twiddles, (const Index *[]){index_constant(ir, j - 1), p->index}, NULL);
    results[j] = value_binary(pass->builder, OP_MULTIPLY, results[j], twiddle);
  }
}

// A real tensor that has `p`, the stack of results and `q` in place of the signal's axis.
static Value stack_butterflies(const FftPass *pass) {
  Builder *builder = pass->builder;
  Shape flat = value_shape(pass->signal);
  Shape shape = {0};
  FOR_EACH (extent, flat) {
    if (extent_at == pass->axis) {
      shape_append(builder, &shape, index_constant(builder->ir, pass->count));
      shape_append(builder, &shape, index_constant(builder->ir, INT64_C(2) * pass->radix));
      extent = index_constant(builder->ir, pass->stride);
    }
    shape_append(builder, &shape, extent);
  }
  Axes axes = shape_axes(builder->ir, &shape);
  const Var *p = axes.items[pass->axis];
  const Var *q = axes.items[pass->axis + 2];
  const Index *subscripts[MAX_RANK];
  for (int i = 0; i < flat.count; i++)
    subscripts[i] = axes.items[i < pass->axis ? i : i + 2]->index;
  Value x[LARGEST_RADIX] = {0};
  for (int i = 0; i < pass->radix; i++) {
    subscripts[pass->axis] =
        index_add(index_times(index_plus(p->index, pass->count * i), pass->stride), q->index);
    x[i] = value_load(pass->signal, subscripts, NULL);
  }
  butterfly(builder, x, pass->radix);
  if (pass->count > 1)
    apply_twiddles(pass, x, p);
  const Expr *result = pick_result(pass, x, axes.items[pass->axis + 1], 0, 2 * pass->radix);
  return value_map(builder, "fft", axes, value_of_expr(result), TRUSTED);
}

// A view of that tensor with the signal's type and shape.
static Value read_flat(const FftPass *pass, Value stacked) {
  Ir *ir = pass->builder->ir;
  Shape shape = value_shape(pass->signal);
  Axes axes = shape_axes(ir, &shape);
  const Index *subscripts[MAX_RANK];
  FOR_EACH (axis, axes)
    subscripts[axis_at < pass->axis ? axis_at : axis_at + 2] = axis->index;
  const Index *at = axes.items[pass->axis]->index;
  const Index *stride = index_constant(ir, pass->stride);
  const Index *block = index_times(stride, pass->radix);
  subscripts[pass->axis] = index_div(at, block);
  subscripts[pass->axis + 2] = index_mod(index_mod(at, block), stride);
  Value parts[2];
  for (int part = 0; part < COUNT_OF(parts); part++) {
    subscripts[pass->axis + 1] =
        index_plus(index_div(index_mod(at, block), stride), (int64_t)part * pass->radix);
    parts[part] = value_load(stacked, subscripts, NULL);
  }
  return value_map(pass->builder, "fft", axes, value_of_parts(ir, parts[0], parts[1]), TRUSTED);
}

bool stockham_takes(int64_t length) {
  while (length > 1 && least_factor(length) <= LARGEST_RADIX)
    length /= least_factor(length);
  return length == 1;
}

// Powers of two come first, since after the first pass vectors run along `q`. The last pass has no
// twiddles, and so has registers to spare.
static int choose_radix(int64_t left) {
  static const int radices[] = {USUAL_RADIX, 4, 10, 6, 2, 9};
  if (left <= LARGEST_RADIX)
    return (int)left;
  for (int i = 0; i < COUNT_OF(radices); i++)
    if (left % radices[i] == 0)
      return radices[i];
  return least_factor(left);
}

Value stockham_transform(Builder *builder, Value signal, int axis) {
  FftPass pass = {builder, signal, axis, .stride = 1};
  index_as_constant(value_shape(signal).items[axis], &pass.count);
  for (; pass.count > 1; pass.stride *= pass.radix) {
    pass.radix = choose_radix(pass.count);
    pass.count /= pass.radix;
    pass.signal = read_flat(&pass, stack_butterflies(&pass));
  }
  return pass.signal;
}
