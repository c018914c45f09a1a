// Updates by a GPU's matrix units. The walk visits each thread's states as for any reduction, and
// the first of those that one instruction covers does the work for all.
#include "ir/schedule/matrix.h"

#include "passes/loop/lowering.h"

enum { SIDE = 8, ROW_BYTES = 16, WORD = 4 }; // of the small matrices that `ldmatrix` loads

static bool is_transposed(Lowering *lowering, const Expr *load, const Var *reduced) {
  int dimension = axes_find(load->tensor->stage->axes, reduced);
  return !index_is(storage_of(lowering, load->tensor)->stride[dimension], 1);
}

// The unrolled loop around a loop of threads, which numbers the small matrices along its axis.
static const Range *matrices_along(const Lowering *lowering, const Var *axis) {
  const Range *range = range_of(lowering, axis);
  while (range->axis != axis || !index_is(range->capacity, SIDE))
    range = range->outer;
  return range;
}

static const Index *thread_part(Lowering *lowering, int count, int spacing) {
  return thread_piece(lowering, &(Nest){.count = count, .thread_stride = spacing});
}

// Four small matrices of an operand: two along its own axis by two along the reduced one. The
// left operand's go first along its own axis, and the right one's first along the other.
static Instr *load_fragments(Lowering *lowering, const Expr *load, const Var *axis,
                             const Index *start, const Var *reduced, bool is_left) {
  const Storage *storage = storage_of(lowering, load->tensor);
  Axes axes = load->tensor->stage->axes;
  bool transposes = is_transposed(lowering, load, reduced);
  int row = ROW_BYTES / type_bytes(load->type);
  const Index *subscripts[MAX_RANK];
  FOR_EACH (each, axes) {
    subscripts[each_at] = load->indices[each_at];
    if (each != axis && each != reduced)
      continue;
    const Index *matrix = thread_part(lowering, 2, (each == axis) == is_left ? SIDE : 2 * SIDE);
    const Index *corner = each == axis ? start : range_of(lowering, reduced)->start;
    subscripts[each_at] = index_add(corner, index_times(matrix, each == axis ? SIDE : row));
    if ((each == reduced) == transposes)
      subscripts[each_at] = index_add(subscripts[each_at], thread_part(lowering, SIDE, 1));
  }
  Instr fields = {.opcode = OP_FRAGMENTS, .type = VECTOR(load->type, row), .number = transposes};
  return BUILD(&lowering->builder, fields,
               place_address(lowering, (Place){storage, subscripts, .rank = axes.count}));
}

// The same, one element at a time, since `ldmatrix` transposes only halves.
static Instr *pick_fragments(Lowering *lowering, const Expr *load, const Var *axis,
                             const Index *start, const Var *reduced, bool is_left) {
  Axes axes = load->tensor->stage->axes;
  int row = ROW_BYTES / type_bytes(load->type);
  int run = WORD / type_bytes(load->type);
  const Index *line = index_add(start, thread_part(lowering, SIDE, row / run));
  const Index *term = index_add(range_of(lowering, reduced)->start,
                                index_times(thread_part(lowering, row / run, 1), run));
  Instr *elements[ROW_BYTES];
  for (int i = 0; i < row; i++) {
    Place place =
        place_of_result(lowering, load->tensor->stage, storage_of(lowering, load->tensor));
    const Index **subscripts = (const Index **)place.subscripts;
    int steps[] = {i / run % 2, i / run / 2};
    subscripts[axes_find(axes, axis)] = index_plus(line, (int64_t)steps[!is_left] * SIDE);
    subscripts[axes_find(axes, reduced)] =
        index_plus(term, (int64_t)steps[is_left] * row + i % run);
    elements[i] = read_place(lowering, place, NULL);
  }
  return build_join(&lowering->builder, elements, row);
}

// The same, of a left operand that the threads hold.
static Instr *gather_fragments(Lowering *lowering, const Expr *load, const Var *axis,
                               const Var *reduced) {
  const Stage *stage = load->tensor->stage;
  Instr *pairs[4];
  for (int i = 0; i < COUNT_OF(pairs); i++) {
    Place place = place_of_result(lowering, stage, storage_of(lowering, load->tensor));
    const Index **subscripts = (const Index **)place.subscripts;
    subscripts[axes_find(stage->axes, axis)] = index_plus(axis->index, (int64_t)i % 2 * SIDE);
    subscripts[axes_find(stage->axes, reduced)] =
        index_plus(range_of(lowering, reduced)->start, (int64_t)i / 2 * SIDE);
    pairs[i] = build_load(&lowering->builder, VECTOR(load->type, 2), place.storage->pointer,
                          place_offset(lowering, place), NULL, false);
  }
  return build_join(&lowering->builder, pairs, COUNT_OF(pairs));
}

static Instr *fragments_of(Lowering *lowering, MatrixProduct product, const Expr *load) {
  bool is_left = load != product.right;
  const Var *axis = (is_left ? product.rows : product.columns)->axis;
  const Var *reduced = product.matrix->axis;
  const Range *matrices = matrices_along(lowering, axis);
  const Index *start = index_plus(matrices->start, (int64_t)-SIDE * (matrices->copy % 2));
  Map *known = MAP_RECORD(&lowering->thread_block.fragments, load, Map);
  known->arena = lowering->ir->arena;
  bool is_held = storage_of(lowering, load->tensor)->leaf->local.space == MEMORY_PRIVATE;
  bool is_picked = type_bytes(load->type) != 2 && is_transposed(lowering, load, reduced);
  if (!map_get(known, start))
    map_put(known, start,
            is_held ? gather_fragments(lowering, load, axis, reduced)
                    : (is_picked ? pick_fragments : load_fragments)(lowering, load, axis, start,
                                                                    reduced, is_left));
  return map_get(known, start);
}

static void multiply_in_warp(Lowering *lowering, MatrixProduct product, const Storage *states) {
  InstrBuilder *builder = &lowering->builder;
  const Stage *stage = product.stage;
  const Var *rows = product.rows->axis;
  const Var *columns = product.columns->axis;
  Instr *a = fragments_of(lowering, product, product.left);
  Instr *b = fragments_of(lowering, product, product.right);
  int half = b->type.lanes / 2;
  b = build_slice(builder, b, half * (matrices_along(lowering, columns)->copy % 2), half);

  Place places[] = {place_of_result(lowering, stage, states),
                    place_of_result(lowering, stage, states)};
  ((const Index **)places[1].subscripts)[axes_find(stage->axes, rows)] =
      index_plus(rows->index, SIDE);
  Instr *halves[] = {read_place(lowering, places[0], NULL), read_place(lowering, places[1], NULL)};
  Instr fields = {.opcode = OP_MMA, .type = VECTOR(product.matrix->unit->sum, 4)};
  Instr *sums = BUILD(builder, fields, a, b, build_join(builder, halves, 2));
  FOR_EACH (factor, product.more)
    sums = BUILD(builder, fields, fragments_of(lowering, product, factor), b, sums);
  for (int i = 0; i < 2; i++)
    write_place(lowering, places[i], build_slice(builder, sums, 2 * i, 2), NULL);
}

// Of a factor's tile, `skipped` points along its own axis.
static Instr *corner_address(Lowering *lowering, const Expr *load, const Var *axis,
                             const Index *skipped) {
  const Storage *storage = storage_of(lowering, load->tensor);
  Axes axes = load->tensor->stage->axes;
  const Index *subscripts[MAX_RANK];
  FOR_EACH (each, axes)
    subscripts[each_at] =
        each == axis ? index_add(storage->origin[each_at], skipped) : storage->origin[each_at];
  Storage plain = *storage;
  plain.is_swizzled = false; // which leaves the first row of a period as it is
  return place_address(lowering, (Place){&plain, subscripts, .rank = axes.count});
}

static void multiply_in_warpgroup(Lowering *lowering, MatrixProduct product,
                                  const Storage *states) {
  InstrBuilder *builder = &lowering->builder;
  const MatrixUnit *unit = product.matrix->unit;
  const Index *group =
      thread_part(lowering, lowering->thread_block.size / unit->threads, unit->threads);
  Instr *operands[WGMMA_OPERANDS] = {
      [WGMMA_SUMS] = states->pointer,
      [WGMMA_LEFT] =
          corner_address(lowering, product.left, product.rows->axis, index_times(group, unit->m)),
      [WGMMA_RIGHT] = corner_address(lowering, product.right, NULL, NULL),
      [WGMMA_LEFT_TRANSPOSED] = build_int(
          builder, TYPE_BOOL, is_transposed(lowering, product.left, product.matrix->axis)),
      [WGMMA_RIGHT_TRANSPOSED] = build_int(
          builder, TYPE_BOOL, is_transposed(lowering, product.right, product.matrix->axis)),
      [WGMMA_TYPE] = build_int(builder, product.left->type, 0)};
  uint64_t columns = (uint64_t)product.columns->count * (uint64_t)owners_period(unit->columns);
  lowering->thread_block.product =
      build(builder, (Instr){.opcode = OP_WGMMA, .number = columns}, operands, WGMMA_OPERANDS);
}

void wait_for_products(Lowering *lowering) {
  const Instr *last = lowering->thread_block.product;
  BUILD(&lowering->builder, ((Instr){.opcode = OP_WGMMA_WAIT, .number = last->number}),
        last->operands.items[WGMMA_SUMS]);
}

void update_by_matrix(Lowering *lowering, const Compute *leaf, const Storage *states) {
  MatrixProduct product = matrix_product(leaf);
  if (matrices_along(lowering, product.rows->axis)->copy % 2)
    return;
  if (product.matrix->unit->place == FACTORS_IN_FRAGMENTS)
    multiply_in_warp(lowering, product, states);
  else if (matrices_along(lowering, product.columns->axis)->copy == 0)
    multiply_in_warpgroup(lowering, product, states);
}
