// The plan `steered`, which has the loops that a Halide user expects. Those over blocks of rows
// come first, and each phase then goes through a block in loops of its own. With
// `{tile: {i: 64, k: 128}, order: [i, k, j], vectorize: j}` a matrix product is
//
//   parallel i step 64
//     serial k step 128
//       serial i step 1
//         serial k step 1
//           serial j step 32
//             lanes j step 8:  sum
//     ... and the epilogue's loops
//
// What the directives leave open is priced as in any plan. One that is not legal is left out here,
// and `find_breach` then says why.
#include "passes/schedule/steered.h"

#include "passes/schedule/loops.h"
#include "passes/schedule/non_temporal.h"
#include "passes/schedule/phases.h"
#include "passes/schedule/prefetch.h"

enum { ITEM_POINTS = 4096, WIDEST_TILE = 64, USUAL_COPIES = 4 };

static Tiling with_directives(Tiling tiling, Stages stages, Axes axes) {
  const Directive *lanes = find_directive(stages, DIRECTIVE_VECTORIZE, NULL);
  const Directive *copies = find_directive(stages, DIRECTIVE_UNROLL, NULL);
  if (lanes && lanes->size && tiling.lane == lanes->axes.items[0]) {
    tiling.lanes = lanes->size < tiling.lanes ? lanes->size : tiling.lanes;
    tiling.vectors = lanes->size / tiling.lanes;
  }
  const Var *jam = copies ? copies->axes.items[0] : NULL;
  if (!copies || !axes_contain(axes, jam) || jam == tiling.lane || !is_free(stages, jam))
    return tiling;
  tiling.unroll_factor = copies->size        ? copies->size
                         : tiling.jam == jam ? tiling.unroll_factor
                                             : USUAL_COPIES;
  tiling.jam = jam;
  return tiling_within(tiling, stages, axes);
}

static bool keeps_needed_order(Stages stages, Axes order) {
  FOR_EACH (outer, order)
    for (int inner = outer_at + 1; inner < order.count; inner++)
      if (must_precede(stages, order.items[inner], outer))
        return false;
  return true;
}

static Axes order_points(Stages stages, Axes axes, Tiling tiling) {
  Axes usual = order_loops(stages, axes, tiling);
  Axes wanted = in_steered_order(stages, usual);
  return keeps_needed_order(stages, wanted) ? wanted : usual;
}

static bool has_loop_over(const Nest *nest, const Var *axis) {
  return nest && (nest->axis == axis || has_loop_over(nest->parent, axis));
}

// Whether its blocks may lie outside all the loops over points.
static bool may_tile(Stages stages, const Var *axis) {
  FOR_EACH (stage, stages)
    if (stage->kind != STAGE_REDUCE && axes_contain(stage->reduced, axis))
      return false;
  return !axis_is_ragged(axis);
}

static Nest *add_phase(Nest *parent, Stages stages, Axes axes, Tiling tiling) {
  tiling = with_directives(tiling, stages, axes);
  Axes order = order_points(stages, axes, tiling);
  FOR_EACH (axis, order) {
    const Directive *tile = find_directive(stages, DIRECTIVE_TILE, axis);
    int unit = tile_extent(tiling, axis);
    if (tile && !has_loop_over(parent, axis) && may_tile(stages, axis))
      parent = add_step(parent, axis, (int64_t)(tile->size + unit - 1) / unit * unit, ROLE_SERIAL);
  }
  return add_tile(add_loops(parent, stages, order, tiling, SUM_CHAIN), stages, tiling);
}

static void plan_phase(Nest *parent, Stages stages, Axes axes, const Target *target) {
  const Directive *lanes = find_directive(stages, DIRECTIVE_VECTORIZE, NULL);
  const Directive *copies = find_directive(stages, DIRECTIVE_UNROLL, NULL);
  TileSpace space = {stages, target, axes_without(axes, copies ? copies->axes : (Axes){0}),
                     .jams = axes};
  if (lanes && axes_contain(axes, lanes->axes.items[0]) && is_free(stages, lanes->axes.items[0])) {
    space.lanes = lanes->axes;
    space.needs_lanes = true;
  }
  add_cheapest_nest(parent, space, add_phase);
}

// The rows that every stage has, and that none reduces across.
static Axes independent_rows(const Kernel *kernel) {
  Axes rows = kernel->rows;
  FOR_EACH (stage, kernel->stages)
    rows = axes_without(axes_among(rows, stage->axes), stage->reduced);
  return rows;
}

// The points along a row that an item has at least, so that its tiles are whole.
static int64_t least_points(Stages stages, const Var *row) {
  const Directive *lanes = find_directive(stages, DIRECTIVE_VECTORIZE, NULL);
  const Directive *copies = find_directive(stages, DIRECTIVE_UNROLL, row);
  if (copies)
    return copies->size ? copies->size : 2 * USUAL_COPIES;
  bool may_have_lanes = lanes && lanes->axes.items[0] == row;
  Accesses accesses = lanes ? (Accesses){0} : accesses_of(stages);
  FOR_EACH (access, accesses)
    may_have_lanes |= !access.is_store && is_contiguous(access.offset, row);
  return may_have_lanes ? WIDEST_TILE : 1;
}

static bool are_free(Stages stages, Axes rows) {
  FOR_EACH (row, rows)
    if (!is_free(stages, row))
      return false;
  return true;
}

// NULL if the row stays whole, as it must to run inside another loop that `order` names. The blocks
// of a `compute_at` are rows that other ranges depend on, and all those have loops of their own.
static const Index *block_along(Stages stages, Axes rows, const Var *row, const Index *inside) {
  Ir *ir = inside->ir;
  const Directive *tile = find_directive(stages, DIRECTIVE_TILE, row);
  const Directive *order = find_directive(stages, DIRECTIVE_ORDER, row);
  const Index *one = index_constant(ir, 1);
  if (tile)
    return index_constant(ir, tile->size);
  if (order && order->axes.items[0] != row && !find_directive(stages, DIRECTIVE_PARALLEL, row) &&
      are_free(stages, rows))
    return NULL;
  if (!is_free(stages, row))
    return one;
  int64_t unit = least_points(stages, row);
  const Index *units = index_div(index_constant(ir, ITEM_POINTS / unit), index_max(inside, one));
  // Locals have room for a whole block, so it is no longer than the row.
  return index_min(index_times(index_max(units, one), unit), index_max(row->end, one));
}

void plan_steered_loops(Kernel *kernel, const Target *target) {
  Stages stages = kernel->stages;
  Ir *ir = stages_context(stages);
  Axes rows = in_steered_order(stages, order_loops(stages, independent_rows(kernel), (Tiling){0}));
  Phases phases = find_phases(stages, rows);
  const Index *inside = index_constant(ir, 1);
  FOR_EACH (phase, phases)
    inside = index_max(inside, count_points(ir, phase.axes));
  const Index **blocks = NEW_ARRAY(ir->arena, const Index *, rows.count);
  FOR_EACH_REVERSED (row, rows) {
    blocks[row_at] = block_along(stages, rows, row, inside);
    bool is_tiled = find_directive(stages, DIRECTIVE_TILE, row) != NULL;
    inside = index_times_size(inside, is_tiled ? blocks[row_at] : row->end);
  }
  kernel->work = estimate_work(stages, count_lanes(stages, target));
  Nest *item = kernel->root = NEW(ir->arena, Nest);
  Axes ranges = {0};
  FOR_EACH (row, rows) {
    if (blocks[row_at])
      item = nest_add_loop(item, row, blocks[row_at], ROLE_PARALLEL);
    bool is_point = blocks[row_at] && index_is(blocks[row_at], 1) && least_points(stages, row) == 1;
    ranges = axes_joined(ranges, axes_of(is_point ? NULL : row));
  }
  FOR_EACH (phase, phases)
    plan_phase(item, phase.stages, axes_joined(ranges, phase.axes), target);
  if (!find_directive(stages, DIRECTIVE_UNROLL, NULL))
    mark_non_temporal_stores(kernel);
  prefetch_gathers(kernel);
}
