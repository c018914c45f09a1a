// Brings the stages of each chain together and marks them, so that `fuse` makes one kernel of them.
//
// Where other reductions read what a chain computes by rows and keys, they get copies of the stages
// that lead up to it, and so become a chain of their own. That is FlashAttention's backward pass
// (Dao and others): the gradient of the queries sums over keys, those of the keys and the values
// sum over queries, and each of the two kernels computes the scores for itself.
#include "ir/remarks.h"
#include "ir/tensor/dead.h"
#include "ir/tensor/rewrite.h"
#include "passes/schedule/chains/realign.h"
#include "passes/schedule/profile.h"
#include "passes/schedule/schedule.h"

enum { MOST_RECOMPUTED_CHAINS = 256 };

static bool is_linked_or_follows(const Linked *linked, const Stage *stage) {
  return map_get(&linked->axes, stage) || map_get(&linked->followers, stage);
}

// The chain moves to the place of its last stage, with `added` and then the followers that it
// passes behind it.
static void bring_together(Function *function, const Linked *linked, Stages added) {
  Arena *arena = function->ir->arena;
  Stages all = function->stages;
  Stages passed = {0};
  int waiting = linked->stages.count;
  function->stages = (Stages){0};
  FOR_EACH (stage, all) {
    bool is_member = map_get(&linked->axes, stage);
    if (!waiting || !is_linked_or_follows(linked, stage))
      PUSH(arena, function->stages, stage);
    else if (!is_member)
      PUSH(arena, passed, stage);
    if (is_member && !--waiting)
      function->stages = stages_joined(function->stages,
                                       stages_joined(linked->stages, stages_joined(added, passed)));
  }
}

// All that is by rows and keys is copied, and what no one then reads is removed.
static void recompute_leaks(Function *function, const Linked *linked) {
  Rewriter copier = rewriter_create(function->ir, NULL, NULL);
  Stages copies = {0};
  FOR_EACH (stage, linked->stages) {
    ChainPart part = part_of(&linked->chain, linked->chain.stages.items[stage_at]);
    if (!is_by_keys(part))
      continue;
    Stage *copy = arena_copy(function->ir->arena, stage, sizeof *stage);
    Field field = copy->fields[0];
    rewrite_stage(&copier, copy);
    copy->fields[0].tensor = arena_copy(function->ir->arena, field.tensor, sizeof(Tensor));
    copy->fields[0].tensor->stage = copy;
    map_put(&copier.tensors, field.tensor, copy->fields[0].tensor);
    PUSH(function->ir->arena, copies, copy);
    if (part == PART_HEAD)
      REMARK_ON_STAGE(stage, REMARK_INLINED, "cheaper to compute in two kernels than to store");
  }
  FOR_EACH (stage, function->stages)
    if (map_get(&linked->followers, stage))
      rewrite_stage(&copier, stage);
  bring_together(function, linked, copies);
  remove_dead_stages(function);
}

static void mark_chain(const Linked *linked, int mark) {
  FOR_EACH (stage, linked->stages)
    stage->fused = mark;
}

// To bring one chain together can part another, whose stages are then grouped as any others are.
static void keep_whole_chains(const Function *function) {
  Map chains = find_marked_chains(function);
  FOR_EACH (stage, function->stages)
    stage->fused = 0;
  int count = 0;
  FOR_EACH (stage, function->stages)
    if (map_get(&chains, stage))
      mark_chain(map_get(&chains, stage), ++count);
}

bool gather_chains(Variant *variant) {
  Function *function = variant->body;
  bool changed = realign_softmaxes(function);
  for (int i = 0; i < MOST_RECOMPUTED_CHAINS; i++) {
    const Linked *leaking = find_leaking_chain(function, &variant->target);
    if (!leaking)
      break;
    recompute_leaks(function, leaking);
    changed = true;
  }
  LinkedChains chains = find_chains(function, &variant->target);
  bool has_dead_stages = false;
  FOR_EACH (linked, chains) {
    has_dead_stages |= inline_generators(linked);
    bring_together(function, linked, (Stages){0});
    mark_chain(linked, linked_at + 1);
  }
  if (has_dead_stages)
    remove_dead_stages(function);
  if (chains.count)
    keep_whole_chains(function);
  return changed || chains.count;
}
