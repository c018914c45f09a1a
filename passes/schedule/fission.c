// The stages keep their order, so an inout is still read before it is written.
#include "passes/schedule/fission.h"

#include "ir/tensor/rewrite.h"

typedef struct FissionCutter {
  Schedule *schedule;
  Kernels pieces;
  Map piece_of, members; // by stage; the members are those of the last piece
  Map buffers;           // by local
} FissionCutter;

static const Expr *read_from_buffer(Rewriter *rewriter, const Expr *load) {
  FissionCutter *cutter = rewriter->state;
  const Stage *producer = load->kind == EXPR_LOAD ? load->tensor->stage : NULL;
  if (!producer || map_get(&cutter->members, producer))
    return load;
  Tensor *local = load->tensor;
  Tensor *buffer = map_get(&cutter->buffers, local);
  if (!buffer) {
    Kernel *piece = map_get(&cutter->piece_of, producer);
    map_put(&cutter->buffers, local, buffer = buffer_create(local, NULL));
    PUSH(local->ir->arena, cutter->schedule->temporaries, buffer);
    const Expr *own = tensor_at(local, producer->axes);
    PUSH(local->ir->arena, piece->stages,
         store_create(buffer, producer->axes,
                      index_flatten(local->ir, own->indices, local->shape, local->rank), own));
  }
  const Index *offset = index_flatten(local->ir, load->indices, local->shape, local->rank);
  return expr_load(buffer, &offset, load_guard(load));
}

Kernels cut_into_pieces(Schedule *schedule, Kernel *kernel, JoinsPiece *joins) {
  Ir *ir = stage_context(kernel->stages.items[0]);
  Map empty = {.arena = ir->arena};
  FissionCutter cutter = {schedule, {0}, empty, empty, empty};
  FOR_EACH (stage, kernel->stages) {
    if (!cutter.pieces.count || !joins(kernel, LAST(cutter.pieces), &cutter.members, stage)) {
      PUSH(ir->arena, cutter.pieces, NEW(ir->arena, Kernel));
      LAST(cutter.pieces)->rows = axes_without(stage->axes, stage->reduced);
      cutter.members = empty;
    }
    Rewriter rewriter = rewriter_create(ir, read_from_buffer, &cutter);
    rewrite_stage(&rewriter, stage);
    PUSH(ir->arena, LAST(cutter.pieces)->stages, stage);
    map_put(&cutter.piece_of, stage, LAST(cutter.pieces));
    map_add(&cutter.members, stage);
  }
  return cutter.pieces;
}

void pass_through_buffers(Schedule *schedule, Kernel *first, Kernel *second) {
  Ir *ir = stage_context(first->stages.items[0]);
  Map empty = {.arena = ir->arena};
  FissionCutter cutter = {schedule, {0}, empty, empty, empty};
  FOR_EACH (stage, first->stages)
    map_put(&cutter.piece_of, stage, first);
  Rewriter rewriter = rewriter_create(ir, read_from_buffer, &cutter);
  FOR_EACH (stage, second->stages) {
    rewrite_stage(&rewriter, stage);
    map_add(&cutter.members, stage);
  }
}
