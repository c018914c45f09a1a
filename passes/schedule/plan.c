// The planner for everything on a CPU but contractions. Threads take blocks of rows, and each row
// goes through the kernel's phases in turn. The lanes either run along one row axis, for the whole
// kernel, or within the row, along an axis that each phase chooses for itself.
#include <assert.h>
#include <math.h>

#include "ir/schedule/choices.h"
#include "ir/tensor/conditions.h"
#include "passes/estimate.h"
#include "passes/schedule/bypass.h"
#include "passes/schedule/chunks.h"
#include "passes/schedule/gpu/gpu.h"
#include "passes/schedule/loops.h"
#include "passes/schedule/phases.h"
#include "passes/schedule/prefetch.h"
#include "passes/schedule/products/products.h"
#include "passes/schedule/schedule.h"
#include "passes/schedule/sorts.h"

enum {
  ITEM_POINTS = 4096,     // in one parallel item
  TRANSPOSED_BLOCK = 128, // along each side
  COLUMN_BLOCK = 256,     // of lanes, where each has inner loops to run
  CHUNK_ROWS = 32,
  SHORT_ROW = 16,
};

typedef struct Planner {
  Ir *ir;
  const Target *target;
  MathMode math;
  Schedule *schedule;
  Kernel *kernel;
  Axes crossed;     // the rows that some reduction runs across
  const Var *chunk; // if they are split
  Stages body;      // the stages that run for each row
  Stages after;     // the stores of what was reduced across rows
  Phases phases;
  bool has_short_rows; // in the kernel for those, whose code is kept small
} Planner;

static void analyse(Planner *planner) {
  const Kernel *kernel = planner->kernel;
  planner->body = planner->after = (Stages){0};
  planner->crossed = (Axes){0};
  FOR_EACH (stage, kernel->stages) {
    Stages *list =
        axes_without(kernel->rows, stage_domain(stage)).count ? &planner->after : &planner->body;
    PUSH(planner->ir->arena, *list, stage);
    FOR_EACH (row, kernel->rows)
      if (axes_contain(stage->reduced, row) && !axes_contain(planner->crossed, row))
        PUSH(planner->ir->arena, planner->crossed, row);
  }
  planner->phases = find_phases(planner->body, kernel->rows);
  assert(planner->phases.items);
}

// The row axis for the lanes, or NULL if they are better within rows.
static const Var *choose_row_lane(const Planner *planner) {
  int lanes = count_lanes(planner->body, planner->target);
  double within = 0;
  FOR_EACH (phase, planner->phases)
    within += lane_cost(phase.stages, cheapest_lane(phase.stages, phase.axes, lanes), lanes);
  const Var *row = cheapest_lane(planner->body, planner->kernel->rows, lanes);
  return lane_cost(planner->body, row, lanes) < within ? row : NULL;
}

static const Index *at_least_one(const Index *index) {
  return index_max(index, index_constant(index->ir, 1));
}

static const Index *points_in_row(const Planner *planner) {
  Axes largest = {0};
  FOR_EACH (phase, planner->phases)
    if (estimate_points(phase.axes) > estimate_points(largest))
      largest = phase.axes;
  return count_points(planner->ir, largest);
}

// How many tiles of `points` each fill an item.
static const Index *tiles_in_item(const Index *points) {
  return at_least_one(index_div(index_constant(points->ir, ITEM_POINTS), at_least_one(points)));
}

static const Index *parallel_step(const Planner *planner, const Var *axis, Tiling tiling,
                                  const Index *inside) {
  int64_t tile = tile_extent(tiling, axis);
  int64_t block = 0;
  if (axis == tiling.lane)
    block = index_is(inside, 1) ? ITEM_POINTS : tuned(planner->ir, CHOICE_LANE_BLOCK, COLUMN_BLOCK);
  if (tiling.transposes && estimate_extent(tiling.jam) > tiling.copies &&
      (axis == tiling.lane || axis == tiling.jam))
    block = tuned(planner->ir, axis == tiling.lane ? CHOICE_LANE_BLOCK : CHOICE_COPY_BLOCK,
                  TRANSPOSED_BLOCK);
  if (!block)
    return index_times(tiles_in_item(index_times(inside, tile)), tile);
  int64_t most = axis->end->range.high;
  block = most < block && most > 0 ? most : block;
  return index_constant(planner->ir, (block + tile - 1) / tile * tile);
}

static Nest *add_parallel_loops(const Planner *planner, Axes rows, Tiling tiling) {
  Ir *ir = planner->ir;
  const Index *inside = points_in_row(planner);
  int64_t chunked = 1; // beyond ITEM_POINTS it would change no step, and might overflow
  FOR_EACH (axis, planner->crossed)
    if (axis != tiling.lane && !planner->chunk)
      inside = index_times_size(inside, axis_extent(axis));
    else if (chunked < ITEM_POINTS)
      chunked *= CHUNK_ROWS;
  inside = index_times(inside, chunked);
  const Index **steps = NEW_ARRAY(ir->arena, const Index *, rows.count);
  FOR_EACH_REVERSED (axis, rows) {
    // A column's lanes stay as wide as a map's, since its state is in memory anyway.
    bool is_column = axis == tiling.lane && planner->crossed.count;
    steps[axis_at] =
        parallel_step(planner, axis, tiling, is_column ? points_in_row(planner) : inside);
    bool is_whole = axis != tiling.lane && axis != tiling.jam;
    inside = index_times_size(inside, is_whole ? axis->end : index_min(axis->end, steps[axis_at]));
  }
  Nest *nest = planner->kernel->root = NEW(ir->arena, Nest);
  if (planner->chunk)
    nest = add_step(nest, planner->chunk, 1, ROLE_PARALLEL);
  FOR_EACH (axis, rows)
    nest = nest_add_loop(nest, axis, steps[axis_at], ROLE_PARALLEL);
  return nest;
}

static void add_phases(const Planner *planner, Nest *nest, Tiling tiling) {
  int chain = planner->has_short_rows ? 0 : SUM_CHAIN;
  FOR_EACH (phase, planner->phases) {
    if (!tiling.lane) {
      add_nest(nest, phase.stages, phase.axes, planner->target);
      continue;
    }
    Tiling own = planner->has_short_rows ? tiling : with_jam(tiling, phase.stages, phase.axes);
    own.vectors = tiling.vectors;
    add_tile(add_loops(nest, phase.stages, order_loops(phase.stages, phase.axes, own), own, chain),
             phase.stages, own);
  }
}

// Scans and scatters keep nothing in registers, so they do best to follow memory: lanes innermost.
static bool streams_whole_rows(const Planner *planner, Tiling tiling) {
  FOR_EACH (stage, planner->body)
    if (stage->kind == STAGE_REDUCE)
      return false;
  return tiling.lane && planner->phases.count == 1 &&
         !with_jam(tiling, planner->body, planner->phases.items[0].axes).jam;
}

static void add_row_loops(Planner *planner, Tiling tiling) {
  Ir *ir = planner->ir;
  Axes order = order_loops(planner->body, planner->kernel->rows, tiling);
  Axes parallel = axes_without(order, planner->crossed);
  Axes lane = axes_of(tiling.lane);
  Axes outer = axes_without(parallel, lane);
  Nest *row = add_loops(add_parallel_loops(planner, parallel, tiling), planner->body, outer, tiling,
                        SUM_CHAIN);
  Axes inner = axes_without(order, outer);
  if (streams_whole_rows(planner, tiling)) {
    inner = order_loops(planner->body, axes_union(ir->arena, lane, planner->phases.items[0].axes),
                        tiling);
    add_tile(add_loops(row, planner->body, inner, tiling, SUM_CHAIN), planner->body, tiling);
    return;
  }
  Nest *innermost = add_loops(row, planner->body, inner, tiling, SUM_CHAIN);
  innermost->tail = planner->has_short_rows ? TAIL_PREDICATE : TAIL_AUTO;
  add_phases(planner, innermost, tiling);
  if (!planner->after.count)
    return;
  Axes points = axes_without(outer, axes_of(tiling.jam));
  if (planner->chunk)
    PUSH(ir->arena, points, planner->chunk);
  Phases stores = find_phases(planner->after, points);
  FOR_EACH (phase, stores)
    add_nest(row, phase.stages, phase.axes, planner->target);
}

static void add_rows(Planner *planner, Tiling tiling) {
  Kernel *kernel = planner->kernel;
  add_row_loops(planner, tiling);
  if (planner->has_short_rows)
    return;
  if (!tiling.jam)
    mark_bypasses(kernel);
  prefetch_gathers(kernel);
  if (planner->phases.count == 1 && !planner->phases.items[0].axes.count)
    prefetch_transposes(kernel, planner->phases.items[0].stages, tiling);
  if (!tiling.lane && kernel->rows.count)
    prefetch_rows(kernel, planner->phases, LAST(order_loops(planner->body, kernel->rows, tiling)));
}

static Tiling tile_rows(const Planner *planner, const Var *lane) {
  Tiling tiling = choose_tiling(planner->body, lane, planner->kernel->rows, planner->target);
  FOR_EACH (phase, planner->phases)
    if (with_jam(tiling, phase.stages, phase.axes).jam != tiling.jam)
      tiling.vectors = 1;
  return tiling;
}

static const Index *chunk_length(const Planner *planner, const Var *axis, Tiling tiling) {
  const Stage *crossing = planner->body.items[0];
  FOR_EACH (stage, planner->body)
    crossing = axes_contain(stage->reduced, axis) ? stage : crossing;
  Axes others = axes_without(crossing->reduced, axes_of(axis));
  int64_t tile = tile_extent(tiling, axis);
  if (others.count)
    return index_times(tiles_in_item(count_points(planner->ir, others)), 4 * tile);
  return index_constant(planner->ir, (axis == tiling.lane ? SUM_CHAIN : CHUNK_ROWS) * tile);
}

// Gives the calls that meet the condition to a copy of the kernel, which is the one planned next.
static void split_off(Planner *planner, const Expr *condition) {
  Kernel *usual = planner->kernel;
  planner->kernel = arena_copy(planner->ir->arena, usual, sizeof *usual);
  planner->kernel->stages = stages_joined(planner->body, planner->after); // without the prefetches
  planner->kernel->when = expr_both(usual->when, condition);
  usual->when = expr_both(usual->when, expr_unary(PRIM_NOT, condition));
  PUSH(planner->ir->arena, planner->schedule->kernels, planner->kernel);
}

// Lanes along a row of a few elements would mostly idle, and each row would end in a horizontal
// merge. So unless the length is known, a second kernel has the lanes across the rows.
static void add_kernel_for_short_rows(Planner planner) {
  Kernel *usual = planner.kernel;
  const Var *along = NULL;
  FOR_EACH (phase, planner.phases) {
    if (phase.axes.count > 1 ||
        (phase.axes.count && along && phase.axes.items[0]->end != along->end))
      return;
    along = phase.axes.count ? phase.axes.items[0] : along;
  }
  if (!along || !usual->rows.count || !index_is_fixed(axis_extent(along)))
    return;
  const Expr *is_short = condition_less(axis_extent(along), index_constant(planner.ir, SHORT_ROW));
  Axes order = order_loops(planner.body, usual->rows, (Tiling){0});
  int lanes = count_lanes(planner.body, planner.target);
  if (decide(NULL, is_short) != UNKNOWN || isinf(lane_cost(planner.body, LAST(order), lanes)))
    return;
  split_off(&planner, is_short);
  planner.kernel->is_large = NULL;
  planner.has_short_rows = true;
  add_rows(&planner, (Tiling){.lane = LAST(order), .lanes = lanes, .vectors = 1});
}

// A running sum of open length is cut into blocks. If it is short, a second kernel has none.
static void add_kernel_for_short_scans(Planner planner, Tiling tiling) {
  const Expr *is_short = NULL;
  FOR_EACH (stage, planner.body) {
    const Index *length = stage->kind == STAGE_SCAN ? axis_extent(stage->reduced.items[0]) : NULL;
    if (length && stage_has_f32_sum(stage) && index_is_fixed(length))
      is_short = condition_at_most(length, index_constant(planner.ir, LONE_SUM_CHAIN));
  }
  if (!is_short || decide(NULL, is_short) != UNKNOWN)
    return;
  const Facts *facts = planner.ir->facts;
  split_off(&planner, is_short);
  planner.ir->facts = facts_assume(facts, is_short, true);
  add_rows(&planner, tiling);
  planner.ir->facts = facts;
}

static void plan_kernel(Planner planner, Kernel *kernel, bool is_merge) {
  PUSH(planner.ir->arena, planner.schedule->kernels, kernel);
  if (kernel->root || plan_sort(kernel, planner.target) ||
      plan_contraction(planner.schedule, kernel, planner.target) ||
      plan_online_softmax(planner.schedule, kernel, planner.target, planner.math))
    return;
  planner.kernel = kernel;
  analyse(&planner);
  Tiling tiling = tile_rows(&planner, choose_row_lane(&planner));
  kernel->work = estimate_work(kernel->stages, count_lanes(planner.body, planner.target));
  const Var *crossed =
      planner.crossed.count ? order_loops(planner.body, planner.crossed, tiling).items[0] : NULL;
  const Index *length = crossed ? chunk_length(&planner, crossed, tiling) : NULL;
  if (!crossed || prove_at_most(NULL, axis_extent(crossed), length)) {
    add_rows(&planner, tiling);
    if (!crossed && !tiling.lane && !is_merge && !kernel->when)
      add_kernel_for_short_rows(planner);
    if (!crossed)
      add_kernel_for_short_scans(planner, tiling);
    return;
  }
  Split split = split_reductions(planner.schedule, kernel, crossed, length);
  Planner first = planner;
  first.chunk = split.chunk;
  tiling.lane = tiling.lane == crossed ? split.within : tiling.lane;
  tiling.jam = tiling.jam == crossed ? split.within : tiling.jam;
  analyse(&first);
  add_rows(&first, tiling);
  plan_kernel(planner, split.merge, true);
}

static bool plan_for_target(Variant *variant, Kernel *kernel, int number) {
  Ir *ir = variant->body->ir;
  chooser_enter(ir, variant, number);
  if (variant->target.is_gpu && !kernel->root)
    plan_if(&(Case){ir, variant, .target = &variant->target}, kernel->when, plan_for_gpu, kernel);
  else
    plan_kernel((Planner){ir, &variant->target, variant->body->numerics.math,
                          .schedule = variant->schedule},
                kernel, false);
  return true;
}

bool plan(Variant *variant) {
  rebuild_kernels(variant, plan_for_target);
  return true;
}
