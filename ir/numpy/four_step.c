// Bailey's four-step FFT, without its transposition. The signal is a matrix with rows of a constant
// length: its columns are transformed, each element is turned by a twiddle, and then its rows are
// transformed. The bin `i + rows * j` is left at [i, j].
//
// Only the columns have a length that varies. They take a loop of Stockham's passes of radix 2,
// each of which works on whole rows, in vectors.
#include "ir/numpy/four_step.h"

#include "ir/numpy/complex.h"
#include "ir/numpy/elementwise.h"
#include "ir/numpy/loops.h"
#include "ir/numpy/movement.h"
#include "ir/numpy/stockham.h"
#include "ir/tensor/conditions.h"
#include "ir/tensor/print.h"

enum { ROW_LENGTH = 256, MOST_PASSES = 21 };

// The index algebra has no powers, so this counts the doublings one by one.
Grid grid_for_twice(Builder *builder, const Index *length) {
  Ir *ir = builder->ir;
  const Index *most = index_constant(ir, (int64_t)ROW_LENGTH / 2 << MOST_PASSES);
  builder_require(builder, condition_at_most(length, most),
                  "the transform's length %s is at most %s", index_text(length), index_text(most));
  const Index *one = index_constant(ir, 1);
  const Index *halves = index_div(index_plus(length, -1), index_constant(ir, ROW_LENGTH / 2));
  Grid grid = {one, .log_rows = index_constant(ir, 0)};
  for (int i = 0; i < MOST_PASSES; i++) {
    const Index *doubles = index_min(index_div(halves, index_constant(ir, 1 << i)), one);
    doubles = index_max(doubles, index_constant(ir, 0));
    grid.rows = index_add(grid.rows, index_times(doubles, 1 << i));
    grid.log_rows = index_add(grid.log_rows, doubles);
  }
  grid.rows = index_verbatim(ATOM_DIV, grid.rows, one);
  grid.log_rows = index_verbatim(ATOM_DIV, grid.log_rows, one);
  grid.length = index_times(grid.rows, ROW_LENGTH);
  return grid;
}

// Row `(2 * p + j) * s + q` of the result is made of the row `p * s + q` and the one half a column
// further on, where `s` is 2 to the power of the pass. All of that is a matter of bits.
static Value column_pass(Builder *builder, Value matrix, int axis, Value roots, const Index *pass) {
  Ir *ir = builder->ir;
  Shape shape = value_shape(matrix);
  Axes axes = shape_axes(ir, &shape);
  const Expr *row = expr_index(axes.items[axis]->index);
  const Expr *one = expr_int(ir, TYPE_I64, 1);
  const Expr *s = expr_binary(PRIM_SHL, one, expr_index(pass));
  const Expr *q = expr_binary(PRIM_AND, row, expr_binary(PRIM_SUB, s, one));
  const Expr *ps = expr_binary(PRIM_AND, expr_binary(PRIM_SHR, row, one), expr_unary(PRIM_NEG, s));
  Value j = value_of_expr(expr_binary(PRIM_AND, row, s));
  const Index *subscripts[MAX_RANK];
  axes_as_subscripts(axes, subscripts);
  subscripts[axis] = expr_as_opaque(expr_binary(PRIM_OR, ps, q));
  Value a = value_load(matrix, subscripts, NULL);
  subscripts[axis] =
      index_add(subscripts[axis], index_div(shape.items[axis], index_constant(ir, 2)));
  Value b = value_load(matrix, subscripts, NULL);
  Value root = value_load(roots, (const Index *[]){expr_as_opaque(ps)}, NULL);
  Value turned = value_binary(builder, OP_MULTIPLY, value_binary(builder, OP_SUBTRACT, a, b), root);
  Value element = value_where(builder, j, turned, value_binary(builder, OP_ADD, a, b));
  return value_map(builder, "fft", axes, element, TRUSTED);
}

static Value transform_columns(Builder *builder, Value matrix, int axis, Grid grid) {
  const Var *k = axis_create("k", grid.rows);
  Value roots = roots_of_unity(builder, matrix.type, axes_of(k), k->index, grid.rows);
  Shape shape = value_shape(matrix);
  DType type = type_part(matrix.type);
  Value initial[] = {value_part(builder, matrix, PART_REAL), *matrix.imaginary};
  Looping looping = loop_begin(builder, "pass", grid.log_rows);
  Carried parts[2];
  for (int i = 0; i < COUNT_OF(parts); i++) {
    parts[i] = loop_carry(&looping, "fft", type, type, &shape);
    parts[i].initial = initial[i];
  }
  matrix = value_of_parts(builder->ir, parts[0].current, parts[1].current);
  matrix = column_pass(builder, matrix, axis, roots, looping.counter);
  for (ComplexPart part = PART_REAL; part <= PART_IMAGINARY; part++)
    parts[part].next = value_part(builder, matrix, part);
  loop_end(&looping, parts, COUNT_OF(parts), NULL);
  return value_of_parts(builder->ir, parts[0].result, parts[1].result);
}

static Value turn(Builder *builder, Value matrix, int axis, Grid grid) {
  Shape shape = value_shape(matrix);
  Axes places = shape_axes(builder->ir, &(Shape){2, {shape.items[axis], shape.items[axis + 1]}});
  const Index *turns = index_mul(places.items[0]->index, places.items[1]->index);
  return weigh(builder, matrix, axis,
               roots_of_unity(builder, matrix.type, places, turns, grid.length));
}

Value transform_to_grid(Builder *builder, Value signal, int axis, Grid grid) {
  Shape flat = value_shape(signal);
  Shape shape = {0};
  FOR_EACH (extent, flat) {
    if (extent_at == axis)
      shape_append(builder, &shape, grid.rows);
    shape_append(builder, &shape,
                 extent_at == axis ? index_constant(builder->ir, ROW_LENGTH) : extent);
  }
  Value matrix = transform_columns(builder, value_reshape(builder, signal, &shape), axis, grid);
  return stockham_transform(builder, turn(builder, matrix, axis, grid), axis + 1);
}

Value transform_from_grid(Builder *builder, Value signal, int axis, Grid grid) {
  Value matrix = turn(builder, stockham_transform(builder, signal, axis + 1), axis, grid);
  Shape shape = value_shape(matrix);
  Shape flat = {0};
  FOR_EACH (extent, shape)
    if (extent_at != axis)
      shape_append(builder, &flat, extent_at == axis + 1 ? grid.length : extent);
  return value_reshape(builder, transform_columns(builder, matrix, axis, grid), &flat);
}
