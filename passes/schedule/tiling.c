// The cost model for vectors.
#include "passes/schedule/tiling.h"

#include <math.h>
#include <stdlib.h>

#include "ir/schedule/choices.h"
#include "ir/tensor/butterflies.h"
#include "passes/estimate.h"

enum {
  SMALL_STRIDE = 4,
  TINY_AXIS = 4,
  COPIED_ROWS = 16,
  LIGHT_BODY = 4,
  HORIZONTAL_CYCLES = 6,
  WIDEST_TILE = 64,
  POLYNOMIAL_FMAS = 4,
  LONG_CHAIN = 28,
  SMALL_TENSOR = 4096,
  LONG_STREAM = 512,
  HEAVY_BODY = 48
};

// Cycles for each element.
static double access_cost(Access access, const Var *axis, double lanes) {
  const Index *stride = axis ? index_stride(access.offset, axis) : NULL;
  int64_t constant = 0;
  if (!stride)
    return axis ? 1.5 : 0.7;
  if (index_as_constant(stride, &constant) && constant >= -SMALL_STRIDE && constant <= SMALL_STRIDE)
    return (constant == 0 ? 0.5 : constant == 1 ? 1 : 3) * (access.is_store ? 1.2 : 1) / lanes;
  bool can_transpose = false;
  FOR_EACH (other, access.offset->axes)
    can_transpose |= is_contiguous(access.offset, other);
  return (can_transpose ? 0.45 : 1) * (access.is_store ? 1.2 : 1);
}

// The cycles that one vector spends on guarded loads whose lanes lie apart. Those go lane by lane,
// with branches, and copies of the loop share none of that work.
static int lanewise_cost(Accesses accesses, Tiling tiling) {
  int cost = 0;
  FOR_EACH (access, accesses)
    if (access.is_guarded && index_uses(access.offset, tiling.lane) &&
        !is_contiguous(access.offset, tiling.lane))
      cost += 2 * tiling.lanes;
  return cost;
}

// Whether its points can be computed side by side.
static bool is_free(Stages stages, const Var *axis) {
  FOR_EACH (stage, stages) {
    if ((stage->kind != STAGE_REDUCE && axes_contain(stage->reduced, axis)) ||
        axis == butterfly_axis(stage))
      return false;
    Axes domain = stage_domain(stage);
    FOR_EACH (other, domain)
      if (index_uses(other->begin, axis) || index_uses(other->end, axis))
        return false;
  }
  return true;
}

// A filtered store to places from data, as in a compaction.
static bool branches_in_each_lane(Stages stages, const Var *axis) {
  FOR_EACH (stage, stages)
    if (stage->condition && stage->subscripts[0]->has_values &&
        !index_stride(stage->subscripts[0], axis))
      return true;
  return false;
}

// An unknown number of large things, as in a batch, is likely to be small.
static double likely_extent(Stages stages, const Var *axis) {
  int64_t least = INT64_MAX;
  Accesses accesses = accesses_of(stages);
  FOR_EACH (access, accesses) {
    const Index *stride = index_stride(access.offset, axis);
    int64_t constant = 1;
    if (!stride || !index_as_constant(stride, &constant) || constant)
      least = llabs(constant) < least ? llabs(constant) : least;
  }
  bool is_known = index_as_constant(axis_extent(axis), &(int64_t){0}) || least == INT64_MAX;
  return fmin(estimate_extent(axis), is_known ? INFINITY : fmax(1, SMALL_TENSOR / (double)least));
}

// A butterfly's local is laid out to suit the lanes only if they run across the rows.
static double cost_of_reading_butterflies(const Stage *stage, const Var *axis, double lanes) {
  double cost = 0;
  Exprs nodes = stage_nodes(stage);
  FOR_EACH (node, nodes) {
    const Index *position = butterfly_position(node);
    if (position && axes_contain(node->tensor->stage->axes, axis))
      cost += 1 / lanes;
    else if (position)
      cost += access_cost((Access){.offset = position}, axis, lanes);
  }
  return cost;
}

double lane_cost(Stages stages, const Var *axis, int lanes) {
  if (axis && (!is_free(stages, axis) || branches_in_each_lane(stages, axis)))
    return INFINITY;
  double extent = axis ? likely_extent(stages, axis) : 1;
  double useful = extent / (ceil(extent / lanes) + (axis && fmod(extent, lanes) > 0 ? 0.5 : 0));
  double total = 0;
  FOR_EACH (stage, stages) {
    double each = (1 + estimate_cost(stage_nodes(stage))) / 2.0 / useful;
    Accesses accesses = accesses_of(stages_of(stage));
    FOR_EACH (access, accesses)
      each += access_cost(access, axis, useful);
    each += cost_of_reading_butterflies(stage, axis, useful);
    total += each * estimate_points(stage_domain(stage)) / butterfly_width(stage);
    if (stage->kind == STAGE_REDUCE && axes_contain(stage->reduced, axis))
      total += HORIZONTAL_CYCLES * estimate_points(stage->axes);
  }
  return total;
}

const Var *cheapest_lane(Stages stages, Axes candidates, int lanes) {
  const Var *best = NULL;
  double least = lane_cost(stages, NULL, lanes);
  FOR_EACH (axis, candidates) {
    double cost = lane_cost(stages, axis, lanes);
    if (cost <= least) {
      least = cost;
      best = axis;
    }
  }
  return best;
}

// Whether the next point along `axis` loads something that this one does, as in a stencil.
static bool overlaps_along(Accesses accesses, const Var *axis) {
  FOR_EACH (access, accesses) {
    const Index *stride = index_stride(access.offset, axis);
    const Index *next = stride && stride->count && !access.is_store && !access.is_guarded
                            ? index_add(access.offset, stride)
                            : NULL;
    for (int i = 0; next && i < accesses.count; i++)
      if (accesses.items[i].offset == next && accesses.items[i].buffer == access.buffer)
        return true;
  }
  return false;
}

// Sets the tiling's jam to `axis` if some access is contiguous along it but not along the lanes.
static bool jam_to_transpose(Tiling *tiling, Accesses accesses, const Var *axis) {
  FOR_EACH (access, accesses) {
    const Index *stride = index_stride(access.offset, tiling->lane);
    if (stride && !index_is(stride, 0) && !index_is(stride, 1) &&
        is_contiguous(access.offset, axis)) {
      tiling->jam = axis;
      tiling->transposes = true;
    }
  }
  return tiling->transposes;
}

static int choose_copies(const Var *axis, int usual) {
  int copies = tuned(axis->end->ir, CHOICE_COPIES, usual);
  int64_t extent = 0;
  return index_as_constant(axis_extent(axis), &extent) && extent > 0 && extent < copies
             ? (int)extent
             : copies;
}

// Says whether the stages have a butterfly. No other axis is jammed then, since its own must be.
static bool jam_butterfly(Tiling *tiling, Stages stages, Axes candidates) {
  FOR_EACH (stage, stages) {
    const Var *axis = butterfly_axis(stage);
    if (!axis)
      continue;
    tiling->jam = axes_contain(candidates, axis) ? axis : NULL;
    // Many streams that lie far apart evict one another, so each takes more of its line at once.
    bool is_spread = tiling->jam && tiling->lane && estimate_extent(tiling->lane) >= LONG_STREAM &&
                     tiling->lanes * type_bytes(stage->fields[0].value->type) < LINE_BYTES;
    tiling->vectors = is_spread ? 2 : 1;
    tiling->copies = butterfly_width(stage);
    return true;
  }
  return false;
}

Tiling with_jam(Tiling tiling, Stages stages, Axes candidates) {
  if (tiling.jam || jam_butterfly(&tiling, stages, candidates) || !tiling.lane)
    return tiling;
  Accesses accesses = accesses_of(stages);
  int lanewise = lanewise_cost(accesses, tiling);
  int cost = body_cost(stages) + lanewise;
  FOR_EACH (axis, candidates) {
    bool is_scanned =
        stages.items[0]->kind == STAGE_SCAN && axes_contain(stages.items[0]->reduced, axis);
    if (axis != tiling.lane && (is_free(stages, axis) || is_scanned) &&
        jam_to_transpose(&tiling, accesses, axis)) {
      // A plain copy takes more of each cache line at once, since strides of a power of two evict
      // the rest.
      bool is_copy = cost <= LIGHT_BODY && estimate_extent(axis) >= 2 * COPIED_ROWS &&
                     stages.items[0]->kind != STAGE_SCAN;
      int copies = lanewise > HEAVY_BODY ? 1 : TINY_AXIS;
      tiling.copies = choose_copies(axis, is_copy ? COPIED_ROWS : copies);
      tiling.vectors = is_copy ? 1 : tiling.vectors > 2 ? 2 : tiling.vectors;
      return tiling;
    }
  }
  FOR_EACH_REVERSED (axis, candidates)
    if (axis != tiling.lane && is_free(stages, axis) && cost <= 4 * HEAVY_BODY &&
        overlaps_along(accesses, axis)) {
      tiling.jam = axis;
      tiling.copies = choose_copies(axis, cost <= 2 * HEAVY_BODY ? 4 : 2);
      tiling.vectors = 1;
      return tiling;
    }
  return tiling;
}

static int count_polynomial_steps(Stages stages) {
  int count = 0;
  FOR_EACH (stage, stages) {
    Exprs nodes = stage_nodes(stage);
    FOR_EACH (node, nodes)
      count += expr_is_prim(node, PRIM_FMA) && node->operands[2]->kind == EXPR_CONSTANT;
  }
  return count;
}

// Several registers at once keep long chains of arithmetic, and the states of reductions, from
// waiting on themselves. Bodies that are heavy enough to run out of registers take fewer.
Tiling choose_tiling(Stages stages, const Var *lane, Axes candidates, const Target *target) {
  Tiling tiling = {.lane = lane, .lanes = lane ? count_lanes(stages, target) : 1, .vectors = 1};
  if (!lane)
    return with_jam(tiling, stages, candidates);
  Accesses accesses = accesses_of(stages);
  int cost = body_cost(stages) + lanewise_cost(accesses, tiling);
  int states = 0;
  FOR_EACH (stage, stages)
    states += stage->kind == STAGE_REDUCE ? stage->field_count : 0;
  // A vector that spans a seam or a border computes both sides, so those are kept narrow.
  bool is_narrow = cost > HEAVY_BODY || states > 2 || has_seams(accesses);
  tiling.vectors = cost > 3 * HEAVY_BODY ? 1 : is_narrow ? 2 : 4;
  // A light reduction down columns jumps about in memory, so it takes more at each place.
  if (states == 1 && cost <= HEAVY_BODY / 4 && !axes_contain(stages.items[0]->reduced, lane) &&
      stages.items[0]->kind == STAGE_REDUCE)
    tiling.vectors = 8;
  // A polynomial is one long chain, and its constants leave few registers for states.
  if (tiling.vectors == 4 && target->vector_registers <= 16 &&
      count_polynomial_steps(stages) >= POLYNOMIAL_FMAS)
    tiling.vectors = states ? 2 : cost > LONG_CHAIN ? 8 : 4;
  tiling.vectors = tuned(lane->end->ir, CHOICE_VECTORS, tiling.vectors);
  while (tiling.vectors > 1 &&
         tiling.vectors * tiling.lanes > fmin(estimate_extent(lane), WIDEST_TILE))
    tiling.vectors /= 2;
  return with_jam(tiling, stages, candidates);
}

int tile_extent(Tiling tiling, const Var *axis) {
  if (axis == tiling.lane)
    return tiling.lanes * tiling.vectors;
  return axis == tiling.jam ? tiling.copies : 1;
}
