// The order of loops, and the blocks that keep sums accurate.
#include "passes/schedule/loops.h"

#include <math.h>

#include "passes/estimate.h"
#include "passes/schedule/cost/cost.h"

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

bool must_precede(Stages stages, const Var *first, const Var *second) {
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
  Axes innermost = {0};
  FOR_EACH (stage, stages)
    innermost = tiling.keeps_states ? axes_joined(innermost, stage->reduced) : innermost;
  while (ordered.count < axes.count) {
    const Var *best = NULL;
    double largest = -INFINITY;
    FOR_EACH (axis, axes) {
      bool is_ready = !axes_contain(ordered, axis);
      FOR_EACH (other, axes)
        is_ready &= axes_contain(ordered, other) || !must_precede(stages, other, axis);
      double rank = axis == tiling.window           ? -4
                    : axes_contain(innermost, axis) ? -3 + typical_stride(accesses, axis) / 100
                    : axis == tiling.lane           ? -2
                    : axis == tiling.jam            ? -1
                                                    : typical_stride(accesses, axis);
      if (is_ready && rank > largest) {
        largest = rank;
        best = axis;
      }
    }
    PUSH(stages_context(stages)->arena, ordered, best);
  }
  return ordered;
}

// The tiles in each block along `axis`, if the stage's sum needs blocks there; else 0.
static int64_t block_length(const Stage *stage, Axes axes, const Var *axis, Tiling tiling,
                            int chain) {
  int64_t room = chain;
  // A scalar loop of a length from data ends in a mispredicted branch. Blocks would delay that, so
  // each term goes to the f64 by itself.
  bool is_scalar = !tiling.lane && !tiling.jam;
  if (stage->kind == STAGE_SCAN) {
    if (prove_at_most(NULL, axis_extent(axis), index_constant(axis->end->ir, LONE_SUM_CHAIN)))
      return 0;
    // It has one level where a reduction has two, and one state for all the unrolled copies.
    room = room * (LONE_SUM_CHAIN / SUM_CHAIN) / (axis == tiling.jam ? tiling.unroll_factor : 1);
  }
  FOR_EACH_REVERSED (inner, axes) {
    if (!chain || !(stage_has_f32_sum(stage) || stage_has_running_sum(stage)) ||
        !axes_contain(stage->reduced, inner))
      continue;
    int64_t most = axis_extent(inner)->range.high;
    int64_t tiles = most > MAX_DIMENSION
                        ? most
                        : (most + tile_extent(tiling, inner) - 1) / tile_extent(tiling, inner);
    // Loops further out add to the same state, so one of these must restart it.
    bool is_outermost = !axes_meet(stage->reduced, (Axes){axes.items, inner_at, 0});
    if (tiles > room || (is_outermost && axes_without(stage->reduced, axes).count))
      return inner != axis ? 0 : is_scalar && axis_is_from_data(axis) ? 1 : room;
    room /= tiles > 0 ? tiles : 1;
  }
  return 0;
}

Nest *add_step(Nest *parent, const Var *axis, int64_t step, Role role) {
  return nest_add_loop(parent, axis, index_constant(axis->end->ir, step), role);
}

Nest *add_loops(Nest *parent, Stages stages, Axes axes, Tiling tiling, int chain) {
  FOR_EACH (axis, axes) {
    int64_t step = tile_extent(tiling, axis);
    int64_t block = 0;
    FOR_EACH (stage, stages) {
      int64_t own = block_length(stage, axes, axis, tiling, chain);
      block = own && (!block || own < block) ? own : block;
    }
    if (axis == tiling.window && axis == LAST(axes) && !block) {
      parent = add_step(parent, axis, 1, ROLE_UNROLLED);
      parent->count = (int)axis->end->range.low;
      break;
    }
    if (block)
      parent = add_step(parent, axis, block * step, ROLE_SERIAL);
    parent = add_step(parent, axis, step, ROLE_SERIAL);
    parent->accumulator = block ? ACCUMULATOR_ACCURATE : ACCUMULATOR_OUTER;
  }
  return parent;
}

Nest *add_tile(Nest *parent, Stages stages, Tiling tiling) {
  if (tiling.jam)
    parent = add_step(parent, tiling.jam, 1, ROLE_UNROLLED);
  if (tiling.lane)
    parent = add_step(parent, tiling.lane, tiling.lanes, ROLE_LANES);
  Nest *tiles = tiling.interior ? (Nest *)nest_outer_loop(parent) : NULL;
  if (tiles && tiles->role == ROLE_SERIAL) {
    tiles->tail = TAIL_PEEL;
    tiles->interior = tiling.interior;
  }
  FOR_EACH (stage, stages)
    nest_add_stage(parent, stage);
  return parent;
}

typedef struct Draft {
  Nest *parent;
  Stages stages;
  Axes axes;
  const Target *target;
  NestBuilder *build;
  Tiling fixed;
} Draft;

static Nest *build_draft(const Draft *draft, Tiling tiling) {
  tiling = tiling_within(tiling, draft->stages, draft->axes);
  if (draft->fixed.jam) {
    tiling.jam = draft->fixed.jam;
    tiling.unroll_factor = draft->fixed.unroll_factor;
  }
  return draft->build(draft->parent, draft->stages, draft->axes, tiling);
}

static double price_draft(void *state, Tiling tiling) {
  const Draft *draft = state;
  Nest *parent = draft->parent;
  int count = parent->body.count;
  build_draft(draft, tiling);
  double price = price_nest(stages_context(draft->stages), LAST(parent->body).loop, draft->target);
  parent->body.count = count;
  return price;
}

Nest *add_cheapest_nest(Nest *parent, TileSpace space, NestBuilder *build) {
  Draft draft = {parent, space.stages, space.jams, space.target, build, space.fixed};
  space.price = price_draft;
  space.state = &draft;
  Tiling tiling = space.jams.count ? cheapest_tiling(&space) : space.fixed;
  return build_draft(&draft, tiling);
}

static Nest *add_ordered_loops(Nest *parent, Stages stages, Axes axes, Tiling tiling) {
  return add_tile(add_loops(parent, stages, order_loops(stages, axes, tiling), tiling, SUM_CHAIN),
                  stages, tiling);
}

void add_nest(Nest *parent, Stages stages, Axes axes, const Target *target) {
  add_cheapest_nest(parent, (TileSpace){stages, target, axes, .jams = axes}, add_ordered_loops);
}

void add_jammed_nest(Nest *parent, Stages stages, Axes axes, Tiling rows, const Target *target) {
  add_cheapest_nest(parent, (TileSpace){stages, target, axes, axes, .fixed = rows},
                    add_ordered_loops);
}
