// An axis whose range reads data is made anew if that changes, so all that names it must follow.
#include "ir/schedule/rewrite.h"

static void rewrite_loops(Rewriter *rewriter, Nest *nest) {
  if (nest->axis)
    nest->axis = rewrite_axis(rewriter, nest->axis);
  FOR_EACH (child, nest->body)
    if (child.loop)
      rewrite_loops(rewriter, child.loop);
}

// One rewriter serves all, since kernels may share stages and axes.
bool rewrite_kernels(Variant *variant, Rule *rule, void *state) {
  Rewriter rewriter = rewriter_create(variant->body->ir, rule, state);
  Map done = {.arena = rewriter.ir->arena};
  bool changed = false;
  FOR_EACH (kernel, variant->schedule->kernels) {
    if (kernel->root)
      rewrite_loops(&rewriter, kernel->root);
    FOR_EACH (stage, kernel->stages)
      changed |= map_add(&done, stage) && rewrite_stage(&rewriter, stage);
  }
  return changed;
}
