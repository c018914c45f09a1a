// The innermost loops of a GPU's kernels, and the choice of the axis that threads run along.
#include <math.h>
#include <stdlib.h>

#include "passes/schedule/gpu/gpu.h"

enum { SECTOR_BYTES = 32 }; // the least that memory delivers

int share_extent(Share share) {
  return share.axis ? share.unroll_factor * share.threads * share.lanes : 1;
}

Nest *add_share(Nest *parent, Share share) {
  if (share.axis && (share.unroll_factor > 1 || share.threads == 1)) {
    parent = add_step(parent, share.axis, (int64_t)share.threads * share.lanes, ROLE_UNROLLED);
    parent->count = share.unroll_factor;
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

Share owned_share(const Var *axis, int extent, Owners owners) {
  return (Share){axis, extent / owners_period(owners), owners.threads, owners.run,
                 owners.thread_stride};
}

Nest *overrun(Nest *loop, const Nest *parent, bool overruns) {
  for (Nest *each = loop; each != parent; each = each->parent)
    each->tail = overruns ? TAIL_ROUND_UP : TAIL_AUTO;
  return loop;
}

static int least(int a, int b) {
  return a < b ? a : b;
}

Compute *add_shared_pack(GpuCase chosen, Nest *parent, Stage *pack, int lines, int length) {
  const Var *outer = pack->axes.items[pack->axes.count - 2];
  int padding = PACK_BYTES / type_bytes(pack->fields[0].tensor->type);
  int lanes = least(chosen.lanes, padding);
  int vectors = length / lanes;
  // A thread with a few lines of a few points each computes fewer subscripts than with one of many.
  int threads = least(vectors & -vectors, lanes > 1 ? chosen.thread_block : WARP_THREADS);
  Share along = {LAST(pack->axes), vectors / threads, threads, lanes, 1};
  int sharers = least(lines & -lines, chosen.thread_block / threads);
  Share across = {outer, lines / sharers, sharers, 1, threads};
  // Eight threads store at once. If they take two padded lines of 64 bytes, those must be four
  // apart to lie in different banks.
  if (lanes == padding && threads == 4 && vectors == 4 && sharers >= 8) {
    parent = add_share(parent, (Share){outer, across.unroll_factor, sharers / 8, 8, WARP_THREADS});
    parent = add_share(parent, (Share){outer, 1, 2, 4, 4});
    across = (Share){outer, 1, 4, 1, 8};
  }
  Compute *leaf = add_stages(add_share(add_share(parent, across), along), along, stages_of(pack));
  leaf->local = (Local){MEMORY_SHARED, LOCAL_PADDED, padding};
  return leaf;
}

const Expr *lies_before(const Index *position, const Index *end, int lanes) {
  const Index *width = index_constant(end->ir, lanes);
  const Index *vectors = index_exact_div(end, width);
  return vectors ? condition_less(index_div(position, width), vectors)
                 : condition_less(position, end);
}

Stages as_stages(const Expr *value, Axes axes) {
  Stage *stage = stage_create(value->ir, STAGE_MAP, axes, (Axes){0});
  stage_add_field(stage, "part", value, NULL, NULL);
  return stages_of(stage);
}

const Var *packed_axis(const Expr *operand, const Var *reduced, const Var *own) {
  Axes both = axes_joined(axes_of(reduced), axes_of(own));
  return cheapest_axis(as_stages(operand, both), both);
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
