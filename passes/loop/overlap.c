// Whether the last vector of a range may reach back over the one before it, in place of a mask.
#include "passes/loop/walk.h"

typedef struct Memories {
  Map read, written;
} Memories;

static bool has_outer_state(const Nest *loop, const Stage *stage) {
  for (; loop; loop = loop->parent)
    if (axes_contain(stage->reduced, loop->axis))
      return true;
  return false;
}

// Panels are read in whole vectors from their starts. So is a local from an earlier loop best read,
// since a load that spans two recent stores waits for both.
static bool can_repeat(const Nest *loop, const Compute *leaf, Memories *memories) {
  const Stage *stage = leaf->stage;
  for (const Nest *inner = leaf->parent; inner != loop; inner = inner->parent)
    if (inner->tail == TAIL_CLAMP || (inner->axis == loop->axis && inner->role != ROLE_LANES))
      return false;
  if (local_has_panels(leaf->local) || has_outer_state(loop, stage))
    return false;
  Tensors inputs = leaf->access == ACCESS_PREFETCH ? (Tensors){0} : stage_inputs(stage);
  FOR_EACH (input, inputs) {
    if (input->stage && axes_contain(input->stage->axes, loop->axis) &&
        !nest_find(loop, input->stage))
      return false;
    map_add(&memories->read, buffer_memory(input));
  }
  if (stage_is_store(stage))
    map_add(&memories->written, buffer_memory(stage->fields[0].tensor));
  return !stage_is_store(stage) || (!stage->reduced.count && !stage->fields[0].value->has_state);
}

bool may_overlap(const Lowering *lowering, const Nest *loop) {
  Memories memories = {{.arena = lowering->ir->arena}, {.arena = lowering->ir->arena}};
  Computes leaves = nest_computes(loop);
  FOR_EACH (leaf, leaves)
    if (lowering->team.size || !can_repeat(loop, leaf, &memories))
      return false;
  FOR_EACH (stage, lowering->kernel->stages) {
    const void *memory = buffer_memory(stage->fields[0].tensor);
    if (map_get(&memories.read, memory) && map_get(&memories.written, memory))
      return false;
  }
  return true;
}
