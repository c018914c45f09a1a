// The innermost loops of a GPU's kernels, and the choice of the axis that threads run along.
#include <math.h>
#include <stdlib.h>

#include "passes/schedule/gpu/gpu.h"

enum { SECTOR_BYTES = 32 }; // the least that memory delivers

int share_extent(Share share) {
  return share.axis ? share.copies * share.threads * share.lanes : 1;
}

Nest *add_share(Nest *parent, Share share) {
  if (share.axis && (share.copies > 1 || share.threads == 1)) {
    parent = add_step(parent, share.axis, (int64_t)share.threads * share.lanes, ROLE_UNROLLED);
    parent->count = share.copies;
  }
  if (share.axis && share.threads > 1) {
    parent = add_step(parent, share.axis, share.lanes, ROLE_THREADS);
    parent->count = share.threads;
    parent->thread_stride = share.spacing ? share.spacing : 1;
  }
  return parent;
}

Compute *add_stages(Nest *parent, Share share, Stages stages) {
  if (share.axis && share.lanes > 1)
    parent = add_step(parent, share.axis, share.lanes, ROLE_LANES);
  FOR_EACH (stage, stages)
    nest_add_stage(parent, stage);
  return LAST(parent->body).compute;
}

// Subscripts that divide the axis mostly step by one or not at all.
static double bytes_for_each(Access access, const Var *axis) {
  const Index *stride = index_stride(access.offset, axis);
  double bytes = type_bytes(access.buffer->type);
  int64_t constant = 0;
  if (!stride)
    return access.offset->has_values ? SECTOR_BYTES : 2 * bytes;
  if (!index_as_constant(stride, &constant))
    return SECTOR_BYTES;
  return constant ? fmin(fabs((double)constant) * bytes, SECTOR_BYTES) : 1;
}

double traffic_along(Stages stages, const Var *axis) {
  double total = 0;
  FOR_EACH (stage, stages) {
    Accesses accesses = accesses_of(stages_of(stage));
    FOR_EACH (access, accesses)
      total += bytes_for_each(access, axis) * estimate_points(stage_domain(stage)) *
               (access.is_store ? 1.5 : 1);
  }
  return total;
}

const Var *cheapest_axis(Stages stages, Axes candidates) {
  const Var *best = NULL;
  FOR_EACH (axis, candidates)
    if (!best || traffic_along(stages, axis) <= traffic_along(stages, best))
      best = axis;
  return best;
}
