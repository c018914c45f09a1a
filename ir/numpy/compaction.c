// The mask is cut into blocks. A sum counts each block, and a short scan finds where each begins.
// Then the blocks are independent: a scan along each gives the places, and a scatter stores there.
#include "ir/numpy/compaction.h"

#include "ir/numpy/complex.h"
#include "ir/numpy/elementwise.h"
#include "ir/numpy/lengths.h"
#include "ir/numpy/movement.h"
#include "ir/numpy/reductions.h"
#include "ir/tensor/conditions.h"
#include "ir/tensor/rewrite.h"

enum { BLOCK = 256, MAPS_IN_KEY = 32 };

static Axes block_axes(const Index *size) {
  const Index *block = index_constant(size->ir, BLOCK);
  return shape_axes(size->ir, &(Shape){2, {index_ceil_div(size, block), index_min(size, block)}});
}

// The last block is moved back to end with the mask, so that no load needs a guard.
static const Index *position_at(const Index *size, Axes point) {
  const Index *start = index_times(point.items[0]->index, BLOCK);
  return index_add(index_min(start, index_sub(size, point.items[1]->end)), point.items[1]->index);
}

// The elements that the last block shares with the one before are not chosen again.
static Value cut_into_blocks(Builder *builder, Value mask) {
  Axes point = block_axes(mask.tensor->shape[0]);
  const Index *position = position_at(mask.tensor->shape[0], point);
  const Expr *is_new = condition_at_most(index_times(point.items[0]->index, BLOCK), position);
  const Expr *is_chosen = expr_both(is_new, value_load(mask, &position, NULL).expr);
  return value_map(builder, "mask", point, value_of_expr(is_chosen), TRUSTED);
}

// For each point, how many elements are chosen up to and with it.
static Tensor *find_places(Builder *builder, Value blocks, Value counts) {
  Ir *ir = builder->ir;
  Reduction sum = {.kind = REDUCE_SUM};
  Value starts = value_binary(builder, OP_SUBTRACT, value_scan(builder, sum, counts, 0), counts);
  Axes point = tensor_axes(blocks.tensor);
  const Expr *is_first = condition_equal(point.items[1]->index, index_constant(ir, 0));
  const Expr *start = value_load(starts, &point.items[0]->index, NULL).expr;
  const Expr *step = expr_binary(PRIM_ADD, expr_cast(TYPE_I64, tensor_at(blocks.tensor, point)),
                                 expr_select(is_first, start, expr_int(ir, TYPE_I64, 0)));
  Value steps = value_map(builder, "steps", point, value_of_expr(step), TRUSTED);
  Tensor *places = value_scan(builder, sum, steps, 1).tensor;
  places->name = "places";
  return places;
}

// Each `x > 0` is a tensor of its own, but written out they are one expression.
static const Expr *write_out(Rewriter *rewriter, const Expr *expr) {
  int *budget = rewriter->state;
  const Stage *stage = expr->kind == EXPR_LOAD && !load_guard(expr) ? expr->tensor->stage : NULL;
  if (!stage || stage->kind != STAGE_MAP || --*budget < 0)
    return expr;
  return rewrite_expr(rewriter,
                      expr_substitute(stage->fields[0].value, stage->axes, expr->indices));
}

static Length length_of_mask(Builder *builder, Value mask) {
  const Index *size = mask.tensor->shape[0];
  Rewriter writer = rewriter_create(builder->ir, write_out, &(int){MAPS_IN_KEY});
  const Expr *key =
      rewrite_expr(&writer, value_load(mask, &lengths_of(builder)->position->index, NULL).expr);
  const Length *known = length_find(builder, key, size);
  if (known)
    return *known;
  Value blocks = cut_into_blocks(builder, mask);
  Reduction count = {REDUCE_SUM, .has_type = true, .type = TYPE_I32};
  Value counts = value_reduce(builder, count, blocks, 1U << 1, false);
  Length length = {.most = size, .key = key, .blocks = blocks.tensor};
  length.places = find_places(builder, blocks, counts);
  length.count = value_reduce(builder, (Reduction){.kind = REDUCE_SUM}, counts, 1, false).tensor;
  length.count->name = "length";
  return *length_add(builder, length);
}

Value value_compress(Builder *builder, Value value, Value mask) {
  if (value_is_complex(value)) {
    Value real = value_compress(builder, value_part(builder, value, PART_REAL), mask);
    return value_complex(builder, real,
                         value_compress(builder, value_part(builder, value, PART_IMAGINARY), mask));
  }
  value = value_flatten(builder, value);
  mask = value_flatten(builder, mask);
  Length length = length_of_mask(builder, mask);
  Value zero = value_of_expr(expr_int(builder->ir, value_stored_type(value), 0));
  Value base = value_broadcast(builder, zero, &(Shape){1, {length.symbol->index}});
  Axes point = tensor_axes(length.blocks);
  const Index *position = position_at(length.most, point);
  Stage *stage = stage_create(builder->ir, STAGE_SCATTER, point, (Axes){0});
  stage->base = base.tensor;
  stage->is_injective = true;
  stage->condition = tensor_at(length.blocks, point);
  stage->subscripts[0] = index_plus(expr_as_opaque(tensor_at(length.places, point)), -1);
  Tensor *chosen =
      stage_add_field(stage, "chosen", value_load(value, &position, NULL).expr, NULL, NULL);
  builder_append(builder, stage, TRUSTED);
  map_add(&lengths_of(builder)->compactions, chosen);
  return (Value){.type = value.type, .tensor = chosen};
}

Value value_flat_nonzero(Builder *builder, Value value) {
  Value mask = value.type == TYPE_BOOL ? value : value_cast(builder, value, TYPE_BOOL);
  mask = value_flatten(builder, value_as_tensor(builder, mask));
  return value_compress(builder, value_positions(builder, mask.tensor->shape[0]), mask);
}

Values value_nonzero(Builder *builder, Value value) {
  Shape shape = value_shape(value);
  if (!shape.count)
    builder_fail(builder, "a single number has no positions; give it an axis, as in x[None]");
  Values positions = {NEW_ARRAY(builder->ir->arena, Value, shape.count), .count = shape.count};
  positions.items[0] = value_flat_nonzero(builder, value);
  for (int i = shape.count - 1; i > 0; i--) {
    Value extent = value_of_index(shape.items[i]);
    positions.items[i] = value_binary(builder, OP_REMAINDER, positions.items[0], extent);
    positions.items[0] = value_binary(builder, OP_FLOOR_DIVIDE, positions.items[0], extent);
  }
  return positions;
}
