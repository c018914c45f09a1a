// Whether the last vector of a range may reach back over the one before it, in place of a mask.
#include "ir/schedule/schedule.h"

static bool has_outer_state(const Nest *loop, const Stage *stage) {
  for (; loop; loop = loop->parent)
    if (axes_contain(stage->reduced, loop->axis))
      return true;
  return false;
}

// Panels are read in whole vectors from their starts. So is a local from an earlier loop best read,
// since a load that spans two recent stores waits for both.
static bool can_repeat(const Nest *loop, const Compute *leaf, Map *read) {
  const Stage *stage = leaf->stage;
  for (const Nest *inner = leaf->parent; inner != loop; inner = inner->parent)
    if (inner->tail == TAIL_CLAMP || (inner->axis == loop->axis && inner->role != ROLE_LANES))
      return false;
  if (local_has_panels(leaf->local) || has_outer_state(loop, stage))
    return false;
  const Nest *root = loop;
  while (root->parent)
    root = root->parent;
  Tensors inputs = leaf->access == ACCESS_PREFETCH ? (Tensors){0} : stage_inputs(stage);
  FOR_EACH (input, inputs) {
    const Compute *producer =
        input->stage && !nest_find(loop, input->stage) ? nest_find(root, input->stage) : NULL;
    if (producer && (loop->tail == TAIL_PEEL ? local_has_panels(producer->local)
                                             : axes_contain(input->stage->axes, loop->axis)))
      return false;
    map_add(read, buffer_memory(input));
  }
  return !stage_is_store(stage) || (!stage->reduced.count && !stage->fields[0].value->has_state);
}

bool nest_may_overlap(const Nest *loop) {
  Map read = {.arena = loop->step->ir->arena};
  Computes leaves = nest_computes(loop);
  FOR_EACH (leaf, leaves)
    if (!can_repeat(loop, leaf, &read))
      return false;
  FOR_EACH (leaf, leaves)
    if (stage_is_store(leaf->stage) && map_get(&read, buffer_memory(leaf->stage->fields[0].tensor)))
      return false;
  return true;
}
