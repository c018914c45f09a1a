// The cost model for vectors, and the loops of a tile.
#include "passes/schedule/tiling.h"

#include <math.h>

#include "passes/estimate.h"

enum {
  SMALL_STRIDE = 4,
  TINY_AXIS = 4,
  COPIED_ROWS = 8,
  LIGHT_BODY = 4,
  HORIZONTAL_CYCLES = 6,
  WIDEST_TILE = 64,
  HEAVY_BODY = 48
};

typedef struct Access {
  const Tensor *buffer;
  const Index *offset;
  bool is_store, is_guarded;
} Access;

typedef LIST(Access) Accesses;

static Ir *context_of(Stages stages) {
  return stages.items[0]->fields[0].tensor->ir;
}

static Stages only(Stage *const *stage) {
  return (Stages){(Stage **)stage, 1, 0};
}

// Locals are laid out to suit their lanes, so only buffers count.
static Accesses accesses_of(Stages stages) {
  Arena *arena = context_of(stages)->arena;
  Accesses accesses = {0};
  FOR_EACH (stage, stages) {
    Exprs nodes = stage_nodes(stage);
    FOR_EACH (node, nodes)
      if (node->kind == EXPR_LOAD && !tensor_is_local(node->tensor))
        PUSH(arena, accesses,
             (Access){node->tensor, node->indices[0], false, load_guard(node) != NULL});
    if (stage_is_store(stage))
      PUSH(arena, accesses, (Access){stage->fields[0].tensor, stage->subscripts[0], true, false});
  }
  return accesses;
}

static int body_cost(Stages stages) {
  int cost = accesses_of(stages).count;
  FOR_EACH (stage, stages)
    cost += estimate_cost(stage_nodes(stage)) -
            (stage->fields[0].merge ? estimate_cost(expr_nodes(stage->fields[0].merge)) : 0);
  return cost;
}

// Integers that only count or address do not narrow the vectors of the data.
int count_lanes(Stages stages, const Target *target) {
  int widest = 1;
  FOR_EACH (stage, stages) {
    Exprs nodes = stage_nodes(stage);
    FOR_EACH (node, nodes) {
      bool is_data =
          node->kind == EXPR_LOAD ? type_is_float(node->type) : node == stage->fields[0].value;
      int bytes = is_data || type_bytes(node->type) < 4 ? type_bytes(node->type) : 4;
      if ((node->axes.count || is_data) && bytes > widest && (node->has_loads || is_data))
        widest = bytes;
    }
  }
  int lanes = target->vector_bytes / widest;
  return lanes > 32 ? 32 : lanes;
}

static bool has_stride(const Index *offset, const Var *axis, int64_t stride) {
  const Index *own = index_stride(offset, axis);
  return own && index_is(own, stride);
}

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
    can_transpose |= has_stride(access.offset, other, 1);
  return (can_transpose ? 0.45 : 1) * (access.is_store ? 1.2 : 1);
}

// Whether its points can be computed side by side.
static bool is_free(Stages stages, const Var *axis) {
  FOR_EACH (stage, stages) {
    if (stage->kind != STAGE_REDUCE && axes_contain(stage->reduced, axis))
      return false;
    Axes domain = stage_domain(stage);
    FOR_EACH (other, domain)
      if (index_uses(other->begin, axis) || index_uses(other->end, axis))
        return false;
  }
  return true;
}

double lane_cost(Stages stages, const Var *axis, int lanes) {
  if (axis && !is_free(stages, axis))
    return INFINITY;
  double extent = axis ? estimate_extent(axis) : 1;
  double useful = extent / (ceil(extent / lanes) + (axis && fmod(extent, lanes) > 0 ? 0.5 : 0));
  double total = 0;
  FOR_EACH (stage, stages) {
    double each = (1 + estimate_cost(stage_nodes(stage))) / 2.0 / useful;
    Accesses accesses = accesses_of(only(&stage));
    FOR_EACH (access, accesses)
      each += access_cost(access, axis, useful);
    total += each * estimate_points(stage_domain(stage));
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
        has_stride(access.offset, axis, 1)) {
      tiling->jam = axis;
      tiling->transposes = true;
    }
  }
  return tiling->transposes;
}

static int constant_extent(const Var *axis, int otherwise) {
  int64_t extent = 0;
  return index_as_constant(axis_extent(axis), &extent) && extent > 0 && extent < otherwise
             ? (int)extent
             : otherwise;
}

Tiling with_jam(Tiling tiling, Stages stages, Axes candidates) {
  if (!tiling.lane || tiling.jam)
    return tiling;
  Accesses accesses = accesses_of(stages);
  int cost = body_cost(stages);
  FOR_EACH (axis, candidates) {
    bool is_scanned =
        stages.items[0]->kind == STAGE_SCAN && axes_contain(stages.items[0]->reduced, axis);
    if (axis != tiling.lane && (is_free(stages, axis) || is_scanned) &&
        jam_to_transpose(&tiling, accesses, axis)) {
      // A plain copy takes more of each cache line at once, since strides of a power of two evict
      // the rest.
      bool is_copy = cost <= LIGHT_BODY && estimate_extent(axis) >= 4 * COPIED_ROWS &&
                     stages.items[0]->kind != STAGE_SCAN;
      tiling.copies = constant_extent(axis, is_copy ? COPIED_ROWS : TINY_AXIS);
      tiling.vectors = tiling.vectors > 2 ? 2 : tiling.vectors;
      return tiling;
    }
  }
  FOR_EACH_REVERSED (axis, candidates)
    if (axis != tiling.lane && is_free(stages, axis) && cost <= 4 * HEAVY_BODY &&
        overlaps_along(accesses, axis)) {
      tiling.jam = axis;
      tiling.copies = constant_extent(axis, cost <= 2 * HEAVY_BODY ? 4 : 2);
      tiling.vectors = 1;
      return tiling;
    }
  return tiling;
}

// Several registers at once keep long chains of arithmetic, and the states of reductions, from
// waiting on themselves. Bodies that are heavy enough to run out of registers take fewer.
Tiling choose_tiling(Stages stages, const Var *lane, Axes candidates, const Target *target) {
  Tiling tiling = {.lane = lane, .lanes = lane ? count_lanes(stages, target) : 1, .vectors = 1};
  if (!lane)
    return tiling;
  int cost = body_cost(stages);
  int states = 0;
  FOR_EACH (stage, stages)
    states += stage->kind == STAGE_REDUCE ? stage->field_count : 0;
  // A vector that spans a seam or a border computes both sides, so those are kept narrow.
  bool has_seams = false;
  Accesses accesses = accesses_of(stages);
  FOR_EACH (access, accesses)
    has_seams |= access.is_guarded;
  tiling.vectors = cost > 3 * HEAVY_BODY ? 1 : cost > HEAVY_BODY || states > 2 || has_seams ? 2 : 4;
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

// The mean logarithm of the strides along an axis, weighted by the size of each access.
static double typical_stride(Accesses accesses, const Var *axis) {
  double sum = 0;
  double weights = 1e-9;
  FOR_EACH (access, accesses) {
    const Index *stride = index_stride(access.offset, axis);
    double weight = index_uses(access.offset, axis) ? estimate_points(access.offset->axes) : 0;
    sum += weight * (stride ? log2(1 + fabs(estimate_index(stride))) : 24);
    weights += weight;
  }
  return sum / weights;
}

static bool must_precede(Stages stages, const Var *first, const Var *second) {
  // A range from data may be read only inside the ragged axes before it.
  bool may_fail_early = axis_is_ragged(first) && axis_is_from_data(second);
  FOR_EACH (stage, stages)
    if ((stage_is_store(stage) || may_fail_early) && axes_contain(stage->reduced, first) &&
        axes_find(stage->reduced, first) < axes_find(stage->reduced, second))
      return true;
  return index_uses(second->begin, first) || index_uses(second->end, first);
}

Axes order_loops(Stages stages, Axes axes, Tiling tiling) {
  Accesses accesses = accesses_of(stages);
  Axes ordered = {0};
  while (ordered.count < axes.count) {
    const Var *best = NULL;
    double largest = -INFINITY;
    FOR_EACH (axis, axes) {
      bool is_ready = !axes_contain(ordered, axis);
      FOR_EACH (other, axes)
        is_ready &= axes_contain(ordered, other) || !must_precede(stages, other, axis);
      double rank = axis == tiling.lane  ? -2
                    : axis == tiling.jam ? -1
                                         : typical_stride(accesses, axis);
      if (is_ready && rank > largest) {
        largest = rank;
        best = axis;
      }
    }
    PUSH(context_of(stages)->arena, ordered, best);
  }
  return ordered;
}

// The tiles in each block along `axis`, if the stage's sum needs blocks there; else 0.
static int64_t block_length(const Stage *stage, Axes axes, const Var *axis, Tiling tiling,
                            int chain) {
  int64_t room = chain;
  FOR_EACH_REVERSED (inner, axes) {
    if (!chain || !stage_has_f32_sum(stage) || !axes_contain(stage->reduced, inner))
      continue;
    int64_t most = axis_extent(inner)->range.high;
    int64_t tiles = most > MAX_DIMENSION
                        ? most
                        : (most + tile_extent(tiling, inner) - 1) / tile_extent(tiling, inner);
    // Loops further out add to the same state, so one of these must restart it.
    bool is_outermost = !axes_meet(stage->reduced, (Axes){axes.items, inner_at, 0});
    if (tiles > room || (is_outermost && axes_without(axis->end->ir, stage->reduced, axes).count))
      return inner == axis ? room : 0;
    room /= tiles > 0 ? tiles : 1;
  }
  return 0;
}

Nest *add_loops(Nest *parent, Stages stages, Axes axes, Tiling tiling, int chain) {
  FOR_EACH (axis, axes) {
    Ir *ir = axis->end->ir;
    int64_t step = tile_extent(tiling, axis);
    int64_t block = 0;
    FOR_EACH (stage, stages) {
      int64_t own = block_length(stage, axes, axis, tiling, chain);
      block = own && (!block || own < block) ? own : block;
    }
    if (block)
      parent = nest_add_loop(parent, axis, index_constant(ir, block * step), ROLE_SERIAL);
    parent = nest_add_loop(parent, axis, index_constant(ir, step), ROLE_SERIAL);
    parent->restarts = block > 0;
  }
  return parent;
}

void add_tile(Nest *parent, Stages stages, Tiling tiling) {
  Ir *ir = context_of(stages);
  if (tiling.jam)
    parent = nest_add_loop(parent, tiling.jam, index_constant(ir, 1), ROLE_UNROLLED);
  if (tiling.lane)
    parent = nest_add_loop(parent, tiling.lane, index_constant(ir, tiling.lanes), ROLE_LANES);
  FOR_EACH (stage, stages)
    nest_add_stage(parent, stage);
}

void add_nest(Nest *parent, Stages stages, Axes axes, const Target *target) {
  Tiling tiling =
      choose_tiling(stages, cheapest_lane(stages, axes, count_lanes(stages, target)), axes, target);
  add_tile(add_loops(parent, stages, order_loops(stages, axes, tiling), tiling, SUM_CHAIN), stages,
           tiling);
}

const Index *count_points(Ir *ir, Axes axes) {
  enum { RAGGED_GUESS = 32 };
  const Index *points = index_constant(ir, 1);
  FOR_EACH (axis, axes) {
    const Index *extent = axis_extent(axis);
    points = extent->axes.count || extent->has_values ? index_times(points, RAGGED_GUESS)
                                                      : index_mul(points, extent);
  }
  return points;
}

const Index *estimate_work(Stages stages, int lanes) {
  Ir *ir = context_of(stages);
  const Index *operations = index_constant(ir, 0);
  FOR_EACH (stage, stages) {
    int cost = body_cost(only(&stage)) + 2 * accesses_of(only(&stage)).count;
    operations = index_add(operations, index_times(count_points(ir, stage_domain(stage)), cost));
  }
  return index_div(operations, index_constant(ir, INT64_C(2) * lanes));
}

Axes axes_without(Ir *ir, Axes axes, Axes others) {
  Axes kept = {0};
  FOR_EACH (axis, axes)
    if (!axes_contain(others, axis))
      PUSH(ir->arena, kept, axis);
  return kept;
}
