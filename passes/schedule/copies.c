// The rewriter learns each new local as it is made, so stages are copied in order of dependence.
#include "passes/schedule/copies.h"

Stage *stage_rewrite(Rewriter *rewriter, const Stage *stage) {
  Stage *copy = arena_copy(rewriter->ir->arena, stage, sizeof *stage);
  rewrite_stage(rewriter, copy);
  for (int i = 0; !stage_is_store(copy) && i < copy->field_count; i++) {
    Tensor *local = arena_copy(rewriter->ir->arena, stage->fields[i].tensor, sizeof(Tensor));
    for (int dimension = 0; dimension < local->rank; dimension++)
      local->shape[dimension] =
          copy->axes.count == local->rank && axis_is_plain(copy->axes.items[dimension])
              ? copy->axes.items[dimension]->end
              : rewrite_index(rewriter, local->shape[dimension]);
    local->stage = copy;
    map_put(&rewriter->tensors, stage->fields[i].tensor, copy->fields[i].tensor = local);
  }
  return copy;
}

Kernel *kernel_rewrite(Rewriter *rewriter, const Kernel *kernel) {
  Kernel *copy = NEW(rewriter->ir->arena, Kernel);
  FOR_EACH (row, kernel->rows)
    PUSH(rewriter->ir->arena, copy->rows, rewrite_axis(rewriter, row));
  FOR_EACH (stage, kernel->stages)
    PUSH(rewriter->ir->arena, copy->stages, stage_rewrite(rewriter, stage));
  return copy;
}

Stages stages_in_use(Stages stages) {
  Map used = {.arena = stage_context(stages.items[0])->arena};
  FOR_EACH_REVERSED (stage, stages) {
    Tensors inputs =
        stage_is_store(stage) || map_get(&used, stage) ? stage_inputs(stage) : (Tensors){0};
    FOR_EACH (input, inputs)
      if (input->stage)
        map_add(&used, input->stage);
  }
  Stages kept = {0};
  FOR_EACH (stage, stages)
    if (stage_is_store(stage) || map_get(&used, stage))
      PUSH(used.arena, kept, stage);
  return kept;
}

Stage *stage_pack(Rewriter *rewriter, const Expr *value, Axes axes) {
  Stage *copy = stage_create(value->ir, STAGE_MAP, axes, (Axes){0});
  Tensor *local = stage_add_field(copy, "packed", value, NULL, NULL);
  // Of a chunk, only a tile is ever kept.
  FOR_EACH (axis, axes)
    if (axis_is_ragged(axis) && !index_as_constant(local->shape[axis_at], &(int64_t){0}))
      local->shape[axis_at] = index_constant(value->ir, MAX_DIMENSION);
  map_put(&rewriter->done, value, tensor_at(local, axes));
  return copy;
}
