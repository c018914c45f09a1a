// The planner for everything on a CPU but contractions. Threads take blocks of rows, and each row
// goes through the kernel's phases in turn. The lanes either run along one row axis, for the whole
// kernel, or within the row, along an axis that each phase chooses for itself. A softmax is either
//
//   parallel i step 4                      parallel i step 256
//     serial i step 1                        serial i step 8
//       serial j step 32                       serial j step 1
//         lanes j step 8:  top                   lanes i step 8:  top
//       ... and so for each phase              ... and so for each phase
#include "passes/schedule/rows.h"

#include <assert.h>
#include <math.h>

#include "passes/schedule/chunks.h"
#include "passes/schedule/cost/cost.h"
#include "passes/schedule/loops.h"
#include "passes/schedule/non_temporal.h"
#include "passes/schedule/phases.h"
#include "passes/schedule/prefetch.h"

enum {
  ITEM_POINTS = 4096,     // in one parallel item
  TRANSPOSED_BLOCK = 128, // along each side
  COLUMN_BLOCK = 256,     // of lanes, where each has inner loops to run
};

typedef struct RowPlanner {
  Ir *ir;
  const Target *target;
  Kernel *kernel;
  Axes crossed;     // the rows that some reduction runs across
  const Var *chunk; // if they are split
  Stages body;      // the stages that run for each row
  Stages after;     // the stores of what was reduced across rows
  Phases phases;
  bool has_short_rows; // of open length: this is one case of several, so its code is kept small
  bool is_final;       // its tile is settled
} RowPlanner;

static bool has_short_rows(const RowPlanner *planner) {
  bool is_open = false;
  FOR_EACH (phase, planner->phases)
    FOR_EACH (axis, phase.axes) {
      is_open |= axis_extent(axis)->range.high > SHORT_AXIS;
      if (!planner->kernel->when || phase.axes.count > 1 ||
          !prove_at_most(NULL, axis_extent(axis), index_constant(planner->ir, SHORT_AXIS)))
        return false;
    }
  return is_open && !planner->crossed.count;
}

static RowPlanner analyse(Kernel *kernel, const Target *target) {
  RowPlanner planner = {stages_context(kernel->stages), target, .kernel = kernel};
  FOR_EACH (stage, kernel->stages) {
    Stages *list =
        axes_without(kernel->rows, stage_domain(stage)).count ? &planner.after : &planner.body;
    PUSH(planner.ir->arena, *list, stage);
    FOR_EACH (row, kernel->rows)
      if (axes_contain(stage->reduced, row) && !axes_contain(planner.crossed, row))
        PUSH(planner.ir->arena, planner.crossed, row);
  }
  FOR_EACH (row, planner.crossed)
    planner.chunk = chunk_of(row) ? chunk_of(row) : planner.chunk;
  planner.phases = find_phases(planner.body, kernel->rows);
  assert(planner.phases.items);
  planner.has_short_rows = has_short_rows(&planner);
  return planner;
}

static const Index *at_least_one(const Index *index) {
  return index_max(index, index_constant(index->ir, 1));
}

static const Index *points_in_row(const RowPlanner *planner) {
  Axes largest = {0};
  FOR_EACH (phase, planner->phases)
    if (typical_points(phase.axes) > typical_points(largest))
      largest = phase.axes;
  return count_points(planner->ir, largest);
}

// How many tiles of `points` each fill an item.
static const Index *tiles_in_item(const Index *points) {
  return at_least_one(index_div(index_constant(points->ir, ITEM_POINTS), at_least_one(points)));
}

// The search comes to the blocks once the tile is settled.
static int choose_block(const RowPlanner *planner, Choice choice, const Var *axis, int guess) {
  const ChoiceSet *given = &planner->ir->trial->given;
  if (planner->is_final)
    return pick(planner->ir, choice, block_options(choice, axis, 1), guess);
  return given->has[choice] ? given->values[choice] : guess;
}

// The same for a draft, which is only evaluated, and so is not worth the proofs that simplify it.
static const Index *tiles_in_draft(const Index *points) {
  const Index *one = index_constant(points->ir, 1);
  const Index *tiles = index_verbatim(ATOM_DIV, index_constant(points->ir, ITEM_POINTS),
                                      index_verbatim(ATOM_MAX, points, one));
  return index_verbatim(ATOM_MAX, tiles, one);
}

static const Index *parallel_step(const RowPlanner *planner, const Var *axis, Tiling tiling,
                                  const Index *inside) {
  int64_t tile = tile_extent(tiling, axis);
  int64_t block = 0;
  if (tiling.transposes && typical_extent(tiling.jam) > tiling.unroll_factor &&
      (axis == tiling.lane || axis == tiling.jam))
    block = choose_block(planner, axis == tiling.lane ? CHOICE_LANE_BLOCK : CHOICE_COPY_BLOCK, axis,
                         TRANSPOSED_BLOCK);
  else if (axis == tiling.lane)
    block = index_is(inside, 1) ? ITEM_POINTS
                                : choose_block(planner, CHOICE_LANE_BLOCK, axis, COLUMN_BLOCK);
  if (!block)
    return index_times(
        (planner->is_final ? tiles_in_item : tiles_in_draft)(index_times(inside, tile)), tile);
  int64_t most = axis->end->range.high;
  block = most < block && most > 0 ? most : block;
  return index_constant(planner->ir, (block + tile - 1) / tile * tile);
}

static Nest *add_parallel_loops(const RowPlanner *planner, Axes rows, Tiling tiling) {
  Ir *ir = planner->ir;
  const Index *inside = points_in_row(planner);
  int64_t chunked = 1; // beyond ITEM_POINTS it would change no step, and might overflow
  FOR_EACH (axis, planner->crossed)
    if (axis != tiling.lane && !planner->chunk)
      inside = index_times_size(inside, axis_extent(axis));
    else if (chunked < ITEM_POINTS)
      chunked *= (int64_t)fmin(typical_extent(axis), ITEM_POINTS);
  inside = index_times(inside, chunked);
  const Index **steps = NEW_ARRAY(ir->arena, const Index *, rows.count);
  FOR_EACH_REVERSED (axis, rows) {
    // A column's lanes stay as wide as a map's, since its state is in memory anyway.
    bool is_column = axis == tiling.lane && planner->crossed.count;
    steps[axis_at] =
        parallel_step(planner, axis, tiling, is_column ? points_in_row(planner) : inside);
    bool is_whole = axis != tiling.lane && axis != tiling.jam;
    const Index *step = steps[axis_at];
    inside =
        index_times_size(inside, is_whole            ? axis->end
                                 : planner->is_final ? index_min(axis->end, step)
                                                     : index_verbatim(ATOM_MIN, axis->end, step));
  }
  Nest *nest = planner->kernel->root = NEW(ir->arena, Nest);
  if (planner->chunk)
    nest = add_step(nest, planner->chunk, 1, ROLE_PARALLEL);
  FOR_EACH (axis, rows)
    nest = nest_add_loop(nest, axis, steps[axis_at], ROLE_PARALLEL);
  return nest;
}

// A row that is a butterfly's axis steps by whole butterflies, so any other phase must walk those.
static void add_phases(const RowPlanner *planner, Nest *row, Tiling tiling) {
  int chain = planner->has_short_rows ? 0 : SUM_CHAIN;
  const Var *jam = tiling_within(tiling, planner->body, planner->kernel->rows).jam;
  FOR_EACH (phase, planner->phases) {
    Tiling own =
        tiling_within(tiling, phase.stages, axes_joined(planner->kernel->rows, phase.axes));
    Nest *nest = jam && own.jam != jam ? add_step(row, jam, 1, ROLE_SERIAL) : row;
    if (!tiling.lane && tiling.jam)
      add_jammed_nest(row, phase.stages, phase.axes, tiling, planner->target);
    else if (tiling.lane || (jam && own.jam == jam))
      add_tile(
          add_loops(nest, phase.stages, order_loops(phase.stages, phase.axes, own), own, chain),
          phase.stages, own);
    else
      add_nest(nest, phase.stages, phase.axes, planner->target);
  }
}

// Scans and scatters keep nothing in registers, so they do best to follow memory: lanes innermost.
static bool streams_whole_rows(const RowPlanner *planner, Tiling tiling) {
  FOR_EACH (stage, planner->body)
    if (stage->kind == STAGE_REDUCE)
      return false;
  return tiling.lane && planner->phases.count == 1 &&
         !tiling_within(tiling, planner->body, planner->phases.items[0].axes).jam;
}

static void add_row_loops(RowPlanner *planner, Tiling whole) {
  Ir *ir = planner->ir;
  Tiling tiling = tiling_within(whole, planner->body, planner->kernel->rows);
  Axes order = order_loops(planner->body, planner->kernel->rows, tiling);
  Axes parallel = axes_without(order, planner->crossed);
  Axes lane = axes_of(tiling.lane);
  Axes outer = axes_without(parallel, lane);
  Nest *row = add_loops(add_parallel_loops(planner, parallel, tiling), planner->body, outer, tiling,
                        SUM_CHAIN);
  Axes inner = axes_without(order, outer);
  if (streams_whole_rows(planner, whole)) {
    inner = order_loops(planner->body, axes_union(ir->arena, lane, planner->phases.items[0].axes),
                        tiling);
    add_tile(add_loops(row, planner->body, inner, tiling, SUM_CHAIN), planner->body, tiling);
    return;
  }
  Nest *innermost = add_loops(row, planner->body, inner, tiling, SUM_CHAIN);
  innermost->tail = planner->has_short_rows && tiling.lane ? TAIL_PREDICATE : TAIL_AUTO;
  add_phases(planner, innermost, whole);
  if (!planner->after.count)
    return;
  Axes points = axes_without(outer, axes_of(tiling.jam));
  if (planner->chunk)
    PUSH(ir->arena, points, planner->chunk);
  Phases stores = find_phases(planner->after, points);
  FOR_EACH (phase, stores)
    add_nest(row, phase.stages, phase.axes, planner->target);
}

static double price_rows(void *state, Tiling tiling) {
  RowPlanner *planner = state;
  add_row_loops(planner, tiling);
  return price_kernel(planner->kernel, planner->target).wait;
}

static Tiling tile_rows(RowPlanner *planner) {
  Axes rows = planner->kernel->rows;
  Axes jams = rows;
  FOR_EACH (phase, planner->phases)
    jams = axes_joined(jams, axes_without(phase.axes, jams));
  return cheapest_tiling(&(TileSpace){planner->body, planner->target, rows, jams, .is_whole = true,
                                      .is_compact = planner->has_short_rows, .price = price_rows,
                                      .state = planner});
}

void plan_row_loops(Kernel *kernel, const Target *target) {
  RowPlanner planner = analyse(kernel, target);
  Tiling tiling = tile_rows(&planner);
  kernel->work = estimate_work(kernel->stages, count_lanes(planner.body, target));
  planner.is_final = true;
  add_row_loops(&planner, tiling);
  tiling = tiling_within(tiling, planner.body, kernel->rows);
  if (planner.has_short_rows)
    return;
  if (!tiling.jam && target->reads_before_writing)
    mark_non_temporal_stores(kernel);
  prefetch_gathers(kernel);
  if (planner.phases.count == 1 && !planner.phases.items[0].axes.count)
    prefetch_transposes(kernel, planner.phases.items[0].stages, tiling);
  if (!tiling.lane && !tiling.jam && kernel->rows.count)
    prefetch_rows(kernel, planner.phases, LAST(order_loops(planner.body, kernel->rows, tiling)));
}

// Whether one of the accesses that have the most axes does.
static bool runs_along(Stages stages, const Var *axis) {
  Accesses accesses = accesses_of(stages);
  int most = 0;
  FOR_EACH (access, accesses)
    most = access.offset->axes.count > most ? access.offset->axes.count : most;
  FOR_EACH (access, accesses)
    if (access.offset->axes.count == most && is_contiguous(access.offset, axis))
      return true;
  return false;
}

// A chunk has about the chosen number of terms for each result, and takes whole tiles. Where a size
// is open there must be chunks, since the other rows may be too few for the threads.
static const Index *chunk_length(const RowPlanner *planner, const Var *axis) {
  enum {
    FEW_TERMS = 32,
    MANY_TERMS = 2048,
    MOST_TERMS = 16384,
    WIDEST_LANES = 64,
    MOST_COPIES = 4
  };
  Ir *ir = planner->ir;
  const Stage *crossing = planner->body.items[0];
  FOR_EACH (stage, planner->body)
    crossing = axes_contain(stage->reduced, axis) ? stage : crossing;
  Axes others = axes_without(crossing->reduced, axes_of(axis));
  // A loss has long rows and one result, so each row may well be a chunk.
  if (!crossing->axes.count && !index_is(points_in_row(planner), 1))
    return tiles_in_item(
        index_div(index_times_size(count_points(ir, others), points_in_row(planner)),
                  index_constant(ir, MOST_COPIES)));
  bool is_along = runs_along(planner->body, axis);
  bool is_known = index_as_constant(count_points(ir, planner->kernel->rows), &(int64_t){0});
  int guess = others.count ? MOST_TERMS : is_along ? MANY_TERMS : FEW_TERMS;
  int terms = pick(ir, CHOICE_CHUNK,
                   options_between(CHOICE_CHUNK, !is_known, is_known ? MOST_TERMS : guess), guess);
  int64_t tile = is_along ? WIDEST_LANES : MOST_COPIES;
  const Index *each = at_least_one(index_times(count_points(ir, others), tile));
  return terms ? index_times(at_least_one(index_div(index_constant(ir, terms), each)), tile) : NULL;
}

Kernel *split_rows(Schedule *schedule, Kernel *kernel, const Target *target) {
  RowPlanner planner = analyse(kernel, target);
  if (!planner.crossed.count || planner.chunk)
    return NULL;
  const Var *crossed = order_loops(planner.body, planner.crossed, (Tiling){0}).items[0];
  const Index *length = chunk_length(&planner, crossed);
  return length && !prove_at_most(NULL, axis_extent(crossed), length)
             ? split_reductions(schedule, kernel, crossed, length).merge
             : NULL;
}
