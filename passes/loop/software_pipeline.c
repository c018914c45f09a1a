// Software pipelining of a GPU's serial loop, with a ring of slots in shared memory. With 3 stages:
//
//   for k: copy slice k; use it     becomes     for k from -2
//                                                 wait for slice k; barrier
//                                                 start to copy slice k + 2 into the slot of k - 1
//                                                 if k >= 0: use slice k
#include "ir/schedule/matrix.h"
#include "passes/loop/walk.h"

// Facts do not reach a counter, so one that lets its subscripts fit in 32 bits is made a constant.
static const Index *bound_of(const Index *size) {
  const Index *small = index_constant(size->ir, INT64_C(3) << 29);
  return size->range.high > INT32_MAX && prove_at_most(NULL, size, small) ? small : size;
}

void walk_piece_in_slot(Lowering *lowering, const Nest *loop, Range range, Instr *number,
                        Instr *slot, bool fills_slot) {
  const Index *count = index_ceil_div(bound_of(range.size), loop->step);
  const Index *done = piece_start(lowering, loop, number, count, loop->step);
  lowering->thread_block.slot = slot;
  lowering->thread_block.slots = loop->pipeline_stages;
  walk_piece(lowering, loop, (Walk){.fills_slot = fills_slot},
             (Range){.start = index_add(range.start, done),
                     .size = piece_size(lowering, range.size, loop->step, done),
                     .capacity = loop->step});
  lowering->thread_block.slot = NULL;
  lowering->thread_block.slots = 1;
}

static void build_if_async(InstrBuilder *builder, Opcode opcode, int number) {
  if (builder->routine->target->has_async_copies)
    build(builder, (Instr){.opcode = opcode, .number = (uint64_t)number}, NULL, 0);
}

static void fill_slot(Lowering *lowering, const Nest *loop, Range range, Instr *number,
                      Instr *slot) {
  InstrBuilder *builder = &lowering->builder;
  Instr *count = lower_index(lowering, index_ceil_div(range.size, loop->step));
  Instr *branch = begin_if(builder, build_binary(builder, PRIM_LT, number, count));
  builder->block->lets_out = true;
  walk_piece_in_slot(lowering, loop, range, number, slot, true);
  end_if(builder, branch, NULL);
  build_if_async(builder, OP_COMMIT, 0);
}

Instr *take_slot(InstrBuilder *builder, Instr *variable, int slots) {
  Instr *slot = build_read(builder, variable, SCALAR(TYPE_I64));
  Instr *is_last = build_binary(builder, PRIM_EQ, slot, build_int(builder, TYPE_I64, slots - 1));
  Instr *next = build_binary(builder, PRIM_ADD, slot, build_int(builder, TYPE_I64, 1));
  build_assignment(builder, variable,
                   build_select(builder, is_last, build_int(builder, TYPE_I64, 0), next));
  return slot;
}

// One barrier in each round is enough: it shows this piece's locals to all, and frees the last
// piece's slot for the one that is started next. An asynchronous matrix unit is still at work on
// the last piece, so with one it is the slot before that.
//
// The first rounds only fill slots. With such a unit they are a loop of their own, since the
// assembler makes a product wait if its sums pass through a branch.
void walk_pipelined(Lowering *lowering, const Nest *loop, Range range) {
  InstrBuilder *builder = &lowering->builder;
  bool is_async = nest_ends_in_flight(loop);
  int ahead = loop->pipeline_stages - 1 - is_async;
  Instr *zero = build_int(builder, TYPE_I64, 0);
  Instr *lead = build_int(builder, TYPE_I64, ahead);
  if (is_async) {
    Instr *early = begin_loop(builder, zero, lead);
    fill_slot(lowering, loop, range, early, early);
    end_loop(builder, early);
  }
  Instr *to_use = build_variable(builder, zero);
  Instr *to_fill = build_variable(builder, is_async ? lead : zero);
  Instr *number = begin_loop(builder, build_int(builder, TYPE_I64, is_async ? 0 : -ahead),
                             lower_index(lowering, index_ceil_div(range.size, loop->step)));
  build_if_async(builder, OP_AWAIT, ahead - 1);
  if (is_async)
    build(builder, (Instr){.opcode = OP_FENCE}, NULL, 0);
  build_barrier(lowering);
  fill_slot(lowering, loop, range, build_binary(builder, PRIM_ADD, number, lead),
            take_slot(builder, to_fill, loop->pipeline_stages));
  Instr *filled = is_async ? NULL : begin_if(builder, build_binary(builder, PRIM_LE, zero, number));
  builder->block->lets_out = true;
  walk_piece_in_slot(lowering, loop, range, number,
                     take_slot(builder, to_use, loop->pipeline_stages), false);
  if (filled)
    end_if(builder, filled, NULL);
  end_loop(builder, number);
  if (is_async)
    wait_for_products(lowering);
  lowering->thread_block.barriers_owed++;
}
