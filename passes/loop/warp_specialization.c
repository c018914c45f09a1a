// Warp specialization, for a Hopper product whose factors are plain boxes of their tensors. One
// more warp does nothing but start TMA copies, and the thread block only multiplies. They share a
// ring of slots, each with two mbarriers, in place of a barrier of the block:
//
//   the producer, for each slice:  wait for `empty`;  copy the boxes, which completes `full`
//   the thread block, for each slice:      wait for `full`;   start wgmma;  arrive on the last
//   slot's `empty`
//
// The ring runs on from one item to the next, so a tile's first slices load during the last tile's
// epilogue.
#include "ir/schedule/matrix.h"
#include "ir/tensor/conditions.h"
#include "passes/loop/walk.h"

enum { MBARRIER_BYTES = 8, ALIGNED_BYTES = 16, LONGEST_BOX = 256 };

typedef enum Signal { SIGNAL_FULL, SIGNAL_EMPTY } Signal;

typedef struct TmaBox {
  const Compute *leaf;
  const Tensor *buffer;
  Axes axes; // of the map, from the contiguous one on
  const Index *numbers[MAP_OPERANDS];
  Instr *map;
} TmaBox;

struct Ring {
  const Nest *loop;
  LIST(TmaBox) boxes;
  Instr *mbarriers;
  Instr *slot, *parity; // variables
};

// The end that a guard gives an axis, as `k < K` or `k // 8 < K // 8`; NULL if it says anything
// else.
static const Index *guarded_end(const Expr *guard, const Var *axis) {
  const Index *sides[2];
  if (!expr_is_prim(guard, PRIM_LT) || !(sides[0] = expr_as_index(guard->operands[0])) ||
      !(sides[1] = expr_as_index(guard->operands[1])) || !index_is_fixed(sides[1]))
    return NULL;
  for (int lanes = 1; lanes <= ALIGNED_BYTES; lanes *= 2)
    if (sides[0] == index_div(axis->index, index_constant(guard->ir, lanes)))
      return index_times(sides[1], lanes);
  return NULL;
}

static bool is_aligned(const Index *elements, DType type) {
  Ir *ir = elements->ir;
  return index_is_fixed(elements) && prove_at_most(NULL, index_constant(ir, 0), elements) &&
         index_exact_div(index_simplified(elements),
                         index_constant(ir, ALIGNED_BYTES / type_bytes(type)));
}

static int64_t points_in_piece(const Nest *loop, const Var *axis) {
  int64_t step = 0;
  for (; loop && loop->axis != axis; loop = loop->parent)
    continue;
  return loop && index_as_constant(loop->step, &step) ? step : 0;
}

static bool add_dimension(TmaBox *box, const Nest *loop, const Var *axis, const Index *stride,
                          const Index *end) {
  int at = box->axes.count;
  int64_t points = points_in_piece(loop, axis);
  if (at == MAP_RANK || !stride || !end || !points || !index_is(axis->begin, 0) ||
      !index_is_fixed(end) ||
      !prove_at_most(NULL, end, index_constant(end->ir, INT32_MAX - LONGEST_BOX)))
    return false;
  PUSH(end->ir->arena, box->axes, axis);
  box->numbers[MAP_EXTENTS + at] = end;
  box->numbers[MAP_OFFSET] = index_substitute(box->numbers[MAP_OFFSET], axis, axis->begin);
  if (at == 0)
    return index_is(stride, 1) && points % box->leaf->local.elements == 0;
  box->numbers[MAP_STRIDES + at - 1] = stride;
  if (at == 1)
    box->numbers[MAP_BOX_ROWS] = index_constant(end->ir, points);
  return is_aligned(stride, box->buffer->type) && points <= (at == 1 ? LONGEST_BOX : 1);
}

static bool is_written(const Kernel *kernel, const Tensor *buffer) {
  FOR_EACH (stage, kernel->stages)
    if (buffer_memory(stage->fields[0].tensor) == buffer_memory(buffer))
      return true;
  return false;
}

// The pack is a load, or zero past the end of the terms.
static bool find_box(const Kernel *kernel, const Nest *loop, TmaBox *box) {
  const Stage *pack = box->leaf->stage;
  const Expr *load = pack->fields[0].value;
  const Expr *guard = NULL;
  if (expr_is_prim(load, PRIM_SELECT) && expr_is_number(load->operands[2], 0)) {
    guard = load->operands[0];
    load = load->operands[1];
  }
  if (load->kind != EXPR_LOAD || tensor_is_local(load->tensor) || load_guard(load) != guard ||
      box->leaf->local.layout != LOCAL_SWIZZLED || is_written(kernel, load->tensor) ||
      buffer_alignment(load->tensor) < ALIGNED_BYTES || pack->axes.count < 2 ||
      LAST(pack->axes) != box->leaf->parent->axis)
    return false;
  box->buffer = load->tensor;
  box->numbers[MAP_OFFSET] = load->indices[0];
  FOR_EACH_REVERSED (axis, pack->axes)
    if (!add_dimension(box, loop, axis, index_stride(load->indices[0], axis),
                       guard && axis == loop->axis ? guarded_end(guard, axis) : axis->end))
      return false;
  return is_aligned(box->numbers[MAP_OFFSET], load->type);
}

// Nothing else in the item may need a barrier, since the producer would not come to it.
Ring *find_ring(const Kernel *kernel, const Nest *item, const Target *target) {
  const Nest *loop = item->body.items[0].loop;
  if (!target->has_tma || !loop || !loop->pipeline_stages || !nest_ends_in_flight(loop) ||
      !index_is_fixed(loop->axis->end))
    return NULL;
  Arena *arena = kernel->work->ir->arena;
  Ring ring = {.loop = loop};
  Computes leaves = nest_computes(item);
  FOR_EACH (leaf, leaves) {
    TmaBox box = {.leaf = leaf};
    if (leaf->local.space == MEMORY_SHARED) {
      if (kernel_home(kernel, leaf->stage) != loop || !find_box(kernel, loop, &box))
        return NULL;
      PUSH(arena, ring.boxes, box);
    } else if (leaf->stage->kind != STAGE_MAP && !stage_is_store(leaf->stage) &&
               !nest_find(loop, leaf->stage)) {
      return NULL;
    }
  }
  return arena_copy(arena, &ring, sizeof ring);
}

static Instr *mbarrier_of(Lowering *lowering, Signal signal, Instr *slot) {
  InstrBuilder *builder = &lowering->builder;
  Instr *pair = build_binary(builder, PRIM_MUL, slot,
                             build_int(builder, TYPE_I64, INT64_C(2) * MBARRIER_BYTES));
  return build_advance(builder,
                       build_advance(builder, lowering->thread_block.ring->mbarriers, pair),
                       build_int(builder, TYPE_I64, (int64_t)signal * MBARRIER_BYTES));
}

// A dimension that the tensor lacks has one point.
static Instr *build_map(Lowering *lowering, const TmaBox *box) {
  Instr *operands[MAP_OPERANDS] = {storage_of(lowering, box->buffer)->pointer};
  for (int i = MAP_OFFSET; i < MAP_OPERANDS; i++) {
    int64_t constant = 1;
    operands[i] = !box->numbers[i] || index_as_constant(box->numbers[i], &constant)
                      ? build_int(&lowering->builder, TYPE_I64, constant)
                      : value_from_caller(lowering, box->numbers[i]);
  }
  return build(&lowering->builder, (Instr){.opcode = OP_TENSOR_MAP, .type = POINTER}, operands,
               MAP_OPERANDS);
}

Instr *start_ring(Lowering *lowering) {
  InstrBuilder *builder = &lowering->builder;
  Ring *ring = lowering->thread_block.ring;
  int slots = ring->loop->pipeline_stages;
  FOR_EACH (box, ring->boxes)
    ring->boxes.items[box_at].map = build_map(lowering, &box);
  ring->mbarriers = build(builder, (Instr){.opcode = OP_SHARED, .type = POINTER}, NULL, 0);
  lowering->thread_block.shared_bytes = slots * 2 * MBARRIER_BYTES;
  Instr *thread = build(builder, (Instr){.opcode = OP_THREAD, .type = SCALAR(TYPE_I64)}, NULL, 0);
  Instr *is_producer = build_binary(builder, PRIM_EQ, thread,
                                    build_int(builder, TYPE_I64, lowering->thread_block.size));
  Instr *branch = begin_if(builder, is_producer);
  for (int i = 0; i < 2 * slots; i++)
    BUILD(
        builder,
        ((Instr){.opcode = OP_MBARRIER_INIT,
                 .number = i % 2 == SIGNAL_FULL ? 1 : lowering->thread_block.size / WARP_THREADS}),
        mbarrier_of(lowering, (Signal)(i % 2), build_int(builder, TYPE_I64, i / 2)));
  build(builder, (Instr){.opcode = OP_FENCE}, NULL, 0);
  end_if(builder, branch, NULL);
  build_barrier(lowering);
  ring->slot = build_variable(builder, build_int(builder, TYPE_I64, 0));
  ring->parity = build_variable(builder, build_cast(builder, TYPE_U32, is_producer));
  return thread;
}

// The producer's parity starts at 1, which a new mbarrier takes for a phase that has ended.
static Instr *wait_for_slot(Lowering *lowering, Signal signal) {
  InstrBuilder *builder = &lowering->builder;
  const Ring *ring = lowering->thread_block.ring;
  Instr *slot = take_slot(builder, ring->slot, ring->loop->pipeline_stages);
  Instr *parity = build_read(builder, ring->parity, SCALAR(TYPE_U32));
  BUILD(builder, (Instr){.opcode = OP_MBARRIER_WAIT}, mbarrier_of(lowering, signal, slot), parity);
  Instr *wraps = build_binary(builder, PRIM_EQ, slot,
                              build_int(builder, TYPE_I64, ring->loop->pipeline_stages - 1));
  build_assignment(builder, ring->parity,
                   build_binary(builder, PRIM_XOR, parity, build_cast(builder, TYPE_U32, wraps)));
  return slot;
}

static int64_t bytes_of_panel(const TmaBox *box, const Nest *loop) {
  return points_in_piece(loop, box->axes.items[1]) * box->leaf->local.elements *
         type_bytes(box->buffer->type);
}

static int64_t count_panels(const TmaBox *box, const Nest *loop) {
  return points_in_piece(loop, box->axes.items[0]) / box->leaf->local.elements;
}

static void copy_box(Lowering *lowering, const TmaBox *box, Instr *full) {
  InstrBuilder *builder = &lowering->builder;
  const Nest *loop = lowering->thread_block.ring->loop;
  const Storage *storage =
      allocate(lowering, (StorageRequest){box->leaf->stage, loop, .type = box->buffer->type,
                                          .width = 1, .is_shared = true, .has_slots = true});
  for (int64_t panel = 0; panel < count_panels(box, loop); panel++) {
    Instr *operands[3 + MAP_RANK] = {
        build_advance(builder, storage->pointer,
                      build_int(builder, TYPE_I64, panel * bytes_of_panel(box, loop))),
        box->map, full};
    for (int i = 0; i < MAP_RANK; i++) {
      const Index *start = i < box->axes.count ? range_of(lowering, box->axes.items[i])->start
                                               : index_constant(lowering->ir, 0);
      operands[3 + i] =
          lower_low_bits(lowering, index_plus(start, i ? 0 : panel * box->leaf->local.elements));
    }
    build(builder, (Instr){.opcode = OP_TENSOR_COPY}, operands, COUNT_OF(operands));
  }
}

void produce_item(Lowering *lowering) {
  InstrBuilder *builder = &lowering->builder;
  const Ring *ring = lowering->thread_block.ring;
  const Nest *loop = ring->loop;
  const Index *count = index_ceil_div(loop->axis->end, loop->step);
  Instr *number =
      begin_loop(builder, build_int(builder, TYPE_I64, 0), lower_index(lowering, count));
  Range slice = {loop->axis, piece_start(lowering, loop, number, count, loop->step), loop->step,
                 loop->step, .outer = lowering->ranges};
  lowering->ranges = &slice;
  lowering->thread_block.slot = wait_for_slot(lowering, SIGNAL_EMPTY);
  lowering->thread_block.slots = loop->pipeline_stages;
  Instr *full = mbarrier_of(lowering, SIGNAL_FULL, lowering->thread_block.slot);
  int64_t bytes = 0;
  FOR_EACH (box, ring->boxes)
    bytes += count_panels(&box, loop) * bytes_of_panel(&box, loop);
  BUILD(builder, ((Instr){.opcode = OP_MBARRIER_ARRIVE, .number = (uint64_t)bytes}), full);
  FOR_EACH (box, ring->boxes)
    copy_box(lowering, &box, full);
  lowering->thread_block.slot = NULL;
  lowering->thread_block.slots = 1;
  lowering->ranges = slice.outer;
  end_loop(builder, number);
}

// One thread of each warp hands back the slot that lies `distance` before the ring's position.
static void release_slot(Lowering *lowering, int distance, Instr *rounds_before) {
  InstrBuilder *builder = &lowering->builder;
  const Ring *ring = lowering->thread_block.ring;
  Instr *is_first = build_binary(builder, PRIM_EQ, thread_bits(lowering, WARP_THREADS - 1),
                                 build_int(builder, TYPE_U32, 0));
  Instr *zero = build_int(builder, TYPE_I64, 0);
  Instr *branch =
      begin_if(builder, build_binary(builder, PRIM_AND, is_first,
                                     build_binary(builder, PRIM_LT, zero, rounds_before)));
  Instr *slot = build_binary(builder, PRIM_SUB, build_read(builder, ring->slot, SCALAR(TYPE_I64)),
                             build_int(builder, TYPE_I64, distance));
  Instr *wrapped = build_binary(builder, PRIM_ADD, slot,
                                build_int(builder, TYPE_I64, ring->loop->pipeline_stages));
  slot = build_select(builder, build_binary(builder, PRIM_LT, slot, zero), wrapped, slot);
  BUILD(builder, (Instr){.opcode = OP_MBARRIER_ARRIVE}, mbarrier_of(lowering, SIGNAL_EMPTY, slot));
  end_if(builder, branch, NULL);
}

// Starting a product waits for the one before it, so that is when the earlier slot is free.
void consume_slices(Lowering *lowering, const Nest *loop, Range range) {
  InstrBuilder *builder = &lowering->builder;
  Instr *count = lower_index(lowering, index_ceil_div(range.size, loop->step));
  Instr *number = begin_loop(builder, build_int(builder, TYPE_I64, 0), count);
  walk_piece_in_slot(lowering, loop, range, number, wait_for_slot(lowering, SIGNAL_FULL), false);
  release_slot(lowering, 2, number);
  end_loop(builder, number);
  wait_for_products(lowering);
  release_slot(lowering, 1, count);
}
