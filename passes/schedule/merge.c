// Axis merging. Two axes become one if every index steps along the outer exactly as far as along
// the whole inner one. Longer axes mean fewer tails, and vectors that span short rows.
#include "passes/schedule/reindex.h"
#include "passes/schedule/schedule.h"

static const Index *merge_index(const Reindexing *how, const Index *index) {
  const Var *outer = how->from.items[0];
  const Var *inner = how->from.items[1];
  const Index *stride = index_stride(index, inner);
  if (!stride || index_uses(stride, outer) ||
      index_stride(index, outer) != index_mul(stride, inner->end))
    return NULL;
  const Index *walked = index_add(index_mul(outer->index, inner->end), inner->index);
  return index_add(index, index_mul(stride, index_sub(how->to.items[0]->index, walked)));
}

static bool try_to_merge(Kernel *kernel, const Var *outer, const Var *inner) {
  if (!axis_is_plain(outer) || !axis_is_plain(inner))
    return false;
  const Var *pair[] = {outer, inner};
  const Var *merged = axis_create(inner->name, index_times_size(outer->end, inner->end));
  return reindex_kernel(kernel, &(Reindexing){{pair, 2, 0}, axes_of(merged), merge_index});
}

static bool merge_a_pair(Kernel *kernel) {
  Map tried = {.arena = stage_context(kernel->stages.items[0])->arena}; // outer to inner
  FOR_EACH (stage, kernel->stages) {
    Axes domain = stage_domain(stage);
    for (int i = 1; i < domain.count; i++) {
      if (map_get(&tried, domain.items[i - 1]) != domain.items[i] &&
          try_to_merge(kernel, domain.items[i - 1], domain.items[i]))
        return true;
      map_put(&tried, domain.items[i - 1], domain.items[i]);
    }
  }
  return false;
}

static bool merge_in(Variant *variant, Kernel *kernel, void *state) {
  (void)state;
  bool changed = false;
  while (!kernel->root && merge_a_pair(kernel))
    changed = true;
  PUSH(variant->body->ir->arena, variant->schedule->kernels, kernel);
  return changed;
}

bool merge_axes(Variant *variant) {
  return rebuild_kernels(variant, merge_in, NULL);
}
