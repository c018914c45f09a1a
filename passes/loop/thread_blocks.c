// How the threads of a thread block tell themselves apart, and wait for each other.
#include "passes/loop/lowering.h"

Instr *thread_bits(Lowering *lowering, int bits) {
  InstrBuilder *builder = &lowering->builder;
  return build_binary(builder, PRIM_AND, lowering->thread_block.thread,
                      build_int(builder, TYPE_U32, bits));
}

const Index *thread_piece(Lowering *lowering, const Nest *loop) {
  InstrBuilder *builder = &lowering->builder;
  Instr *piece = build_binary(builder, PRIM_FLOORDIV,
                              thread_bits(lowering, (loop->count - 1) * loop->thread_stride),
                              build_int(builder, TYPE_U32, loop->thread_stride));
  const Index *known = map_get(&lowering->thread_block.pieces, piece);
  if (!known)
    map_put(&lowering->thread_block.pieces, piece,
            known = bind_index(lowering, "thread", build_cast(builder, TYPE_I64, piece),
                               (Interval){0, loop->count - 1}));
  return known;
}

Instr *lane_mask_of(Lowering *lowering, int bits) {
  int64_t first_group = 0;
  for (int thread = 0; thread < WARP_THREADS; thread++)
    first_group |= (int64_t)((thread & ~bits) == 0) << thread;
  InstrBuilder *builder = &lowering->builder;
  return build_binary(builder, PRIM_SHL, build_int(builder, TYPE_U32, first_group),
                      thread_bits(lowering, (WARP_THREADS - 1) & ~bits));
}

Instr *build_warp_shuffle(Lowering *lowering, Instr *value, Instr *thread, Instr *lane_mask) {
  return BUILD(&lowering->builder, ((Instr){.opcode = OP_WARP_SHUFFLE, .type = value->type}), value,
               thread, lane_mask);
}

void build_barrier(Lowering *lowering) {
  int size = lowering->thread_block.size;
  BUILD(&lowering->builder, (Instr){.opcode = OP_BARRIER},
        size > WARP_THREADS ? NULL : lane_mask_of(lowering, size - 1));
}

Instr *begin_leader(Lowering *lowering, int bits) {
  InstrBuilder *builder = &lowering->builder;
  if (!bits)
    return NULL;
  return begin_if(builder, build_binary(builder, PRIM_EQ, thread_bits(lowering, bits),
                                        build_int(builder, TYPE_U32, 0)));
}

// A shared local is read only after all have written it, and a buffer is overwritten only after all
// have read it.
static bool meets_pending(const Stage *stage, const Map *pending) {
  Tensors inputs = stage_inputs(stage);
  FOR_EACH (input, inputs)
    if (tensor_is_local(input) && map_get(pending, input))
      return true;
  return stage_is_store(stage) && map_get(pending, buffer_memory(stage->fields[0].tensor));
}

static void add_pending(const Compute *leaf, Map *pending) {
  Tensors inputs = stage_inputs(leaf->stage);
  FOR_EACH (input, inputs)
    if (!tensor_is_local(input))
      map_add(pending, buffer_memory(input));
  if (leaf->local.space == MEMORY_SHARED)
    map_add(pending, leaf->stage->fields[0].tensor);
}

// Inside a loop of threads, each has points of its own.
void separate_accesses(Lowering *lowering, const Nest *parent, Child child, Map *pending) {
  if (lowering->thread_block.size <= 1 || nest_around(parent, ROLE_THREADS))
    return;
  Computes leaves = child_computes(child);
  FOR_EACH (leaf, leaves)
    if (meets_pending(leaf->stage, pending)) {
      build_barrier(lowering);
      *pending = (Map){.arena = pending->arena};
    }
  FOR_EACH (leaf, leaves)
    add_pending(leaf, pending);
}
