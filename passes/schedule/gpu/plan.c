// Sends each kernel to the planner for its kind.
#include "passes/schedule/gpu/gpu.h"

static bool has_inner_axes(const Kernel *kernel) {
  FOR_EACH (stage, kernel->stages)
    if (axes_without(stage_domain(stage), kernel->rows).count)
      return true;
  return false;
}

// Thread blocks reduce along rows. So if the kernel does nothing but reduce across some of its
// rows, those axes become the inside of the others. Says whether a reduction still crosses rows.
static bool crosses_rows(Kernel *kernel) {
  Axes kept = kernel->rows;
  FOR_EACH (stage, kernel->stages)
    kept = axes_without(kept, stage->reduced);
  if (!has_inner_axes(kernel))
    kernel->rows = kept;
  return kept.count < kernel->rows.count;
}

void plan_in_pieces(GpuCase chosen, Kernel *kernel) {
  Kernels pieces = cut_into_passes(chosen.variant->schedule, kernel);
  FOR_EACH (piece, pieces)
    plan_if(&chosen, NULL, plan_for_gpu, piece);
}

void plan_for_gpu(GpuCase rest, Kernel *kernel) {
  FOR_EACH (stage, kernel->stages)
    if (stage->is_injective && axes_are_plain(stage->axes))
      stage->reduced = (Axes){0};
  if (!plan_chain_in_sweeps(&rest, kernel) || !plan_tiled_contraction(&rest, kernel) ||
      !plan_unordered_scatter(&rest, kernel))
    return;
  bool crosses = crosses_rows(kernel);
  join_terms(kernel);
  if (!has_inner_axes(kernel)) {
    find_phases(kernel->stages, kernel->rows).count == 1 ? plan_map(rest, kernel)
                                                         : plan_in_pieces(rest, kernel);
    return;
  }
  if (!plan_held_rows(&rest, kernel))
    return;
  if (!crosses)
    recompute_across_phases(kernel);
  if (!crosses && rest.variant->body->numerics.math != MATH_STRICT)
    take_statistics_in_one_pass(kernel);
  if (crosses || !streams_its_rows(kernel))
    plan_in_pieces(rest, kernel);
  else
    plan_rows(rest, kernel);
}

// Partial results are too few for lanes to matter.
void plan_merge(GpuCase chosen, Split split) {
  GpuCase merging = {chosen.ir,  chosen.variant,   chosen.target,    chosen.when,
                     .lanes = 1, .is_split = true, .is_merge = true, .tuning = chosen.tuning};
  plan_for_gpu(merging, split.merge);
}
