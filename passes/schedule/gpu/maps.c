// Kernels that compute each point by itself. Each thread is an item, so neighbouring threads go
// along the last parallel axis and on into the next row, however short rows are. Loads that run
// along another axis than the stores go through a tile of shared memory.
#include <math.h>

#include "passes/schedule/gpu/gpu.h"

enum { SCALAR_COPIES = 4, TILE = 32, TILE_THREAD_BLOCK = 256, SHORTEST_TILE = 12, MOST_TILES = 4 };

// The axis that threads go along: that of the first store, unless it is short.
static const Var *thread_axis(const Kernel *kernel) {
  const Index *offset = LAST(kernel->stages)->subscripts[0];
  FOR_EACH (axis, kernel->rows)
    if (is_contiguous(offset, axis) && estimate_extent(axis) >= SHORTEST_TILE)
      return axis;
  return cheapest_axis(kernel->stages, kernel->rows);
}

static Axes order_rows(const Kernel *kernel, const Var *last) {
  return order_loops(kernel->stages, kernel->rows, (Tiling){.lane = last});
}

// The axis along which a thread's points share their loads or a butterfly's work, if there is one.
static Share sharing_axis(const Kernel *kernel, Axes order) {
  enum { HEAVY_BODY = 96 };
  Tiling butterfly = tiling_within((Tiling){0}, kernel->stages, order);
  Accesses accesses = accesses_of(kernel->stages);
  int cost = body_cost(kernel->stages);
  FOR_EACH_REVERSED (axis, order)
    if (!butterfly.jam && axis != LAST(order) && is_free(kernel->stages, axis) &&
        cost <= 2 * HEAVY_BODY &&
        (needs_transposes(accesses, LAST(order), axis) || overlaps_along(accesses, axis)))
      return (Share){axis, (int)fmin(estimate_extent(axis), cost <= HEAVY_BODY ? SCALAR_COPIES : 2),
                     1, 1, 0};
  return (Share){butterfly.jam == LAST(order) ? NULL : butterfly.jam, butterfly.unroll_factor, 1, 1,
                 0};
}

// A thread without lanes takes several points, to have enough loads in flight.
static Share second_axis(GpuCase chosen, const Kernel *kernel, Axes order) {
  Share share = sharing_axis(kernel, order);
  if (share.axis && share.unroll_factor <= SCALAR_COPIES)
    return share;
  const Var *outer = order.count > 1 ? order.items[order.count - 2] : NULL;
  bool is_long = outer && estimate_extent(outer) >= 2 * SCALAR_COPIES;
  return (Share){chosen.lanes == 1 && is_long ? outer : NULL, SCALAR_COPIES, 1, 1, 0};
}

static void plan_flat(GpuCase chosen, Kernel *kernel) {
  Axes order = order_rows(kernel, thread_axis(kernel));
  Share along = {order.count ? LAST(order) : NULL, 1, 1, chosen.lanes, 0};
  Share across = order.count ? second_axis(chosen, kernel, order) : (Share){0};
  if (order.count == 1 && chosen.lanes == 1)
    along = (Share){along.axis, SCALAR_COPIES, WARP_THREADS, 1, 0};
  if (!across.axis && along.axis && chosen.access == ACCESS_PLAIN) {
    along.unroll_factor =
        offer_choice(&chosen, CHOICE_COPIES, along.unroll_factor, 1, SCALAR_COPIES);
    along.threads = along.unroll_factor > 1 ? WARP_THREADS : along.threads;
  }
  Nest *nest = add_kernel(chosen, kernel);
  FOR_EACH (axis, order)
    nest = add_step(nest, axis,
                    axis == along.axis    ? share_extent(along)
                    : axis == across.axis ? across.unroll_factor
                                          : 1,
                    ROLE_PARALLEL);
  if (across.axis)
    nest = add_step(nest, across.axis, across.unroll_factor, ROLE_SERIAL);
  if (share_extent(along) > 1)
    nest = add_step(nest, along.axis, share_extent(along), ROLE_SERIAL);
  nest = add_share(along.threads > 1 ? add_share(nest, along) : nest, across);
  add_stages(nest, along, kernel->stages)->access = chosen.access;
}

static bool is_transposed(const Expr *node, const Var *along, const Var *across) {
  return node->kind == EXPR_LOAD && !tensor_is_local(node->tensor) && !load_guard(node) &&
         !node->indices[0]->has_values && axes_contain(node->axes, along) &&
         is_contiguous(node->indices[0], across) && !is_contiguous(node->indices[0], along);
}

static Exprs transposed_loads(const Kernel *kernel, const Var *along, const Var *across) {
  Exprs loads = {0};
  Map seen = {.arena = along->end->ir->arena};
  FOR_EACH (stage, kernel->stages) {
    Exprs nodes = stage_nodes(stage);
    FOR_EACH (node, nodes)
      if (is_transposed(node, along, across) && loads.count < MOST_TILES && map_add(&seen, node))
        PUSH(seen.arena, loads, node);
  }
  return loads;
}

// The axis that some loads run along in place of the threads', or NULL.
static const Var *transposed_axis(const Kernel *kernel, const Var *along) {
  FOR_EACH (axis, kernel->rows)
    if (axis != along && transposed_loads(kernel, along, axis).count)
      return axis;
  return NULL;
}

static Compute *add_square(Nest *parent, const Var *outer, const Var *inner, Stages stages) {
  Share rows = {outer, TILE * TILE / TILE_THREAD_BLOCK, TILE_THREAD_BLOCK / TILE, 1, TILE};
  Share columns = {inner, 1, TILE, 1, 1};
  return add_stages(add_share(add_share(parent, rows), columns), columns, stages);
}

// Each row of the tile starts one bank further on, so that a column touches every bank once.
static void plan_transposed(GpuCase chosen, Kernel *kernel) {
  Arena *arena = chosen.ir->arena;
  const Var *along = thread_axis(kernel);
  const Var *across = transposed_axis(kernel, along);
  Axes order = order_loops(kernel->stages, kernel->rows, (Tiling){.lane = along, .jam = across});
  Exprs loads = transposed_loads(kernel, along, across);
  Rewriter rewriter = rewriter_create(chosen.ir, NULL, NULL);
  Stages main = kernel->stages;
  Nest *nest = add_kernel(chosen, kernel);
  FOR_EACH (axis, order)
    nest = add_step(nest, axis, axis == along || axis == across ? TILE : 1, ROLE_PARALLEL);
  nest = add_step(add_step(nest, across, TILE, ROLE_SERIAL), along, TILE, ROLE_SERIAL);
  kernel->stages = (Stages){0};
  FOR_EACH (load, loads) {
    Axes axes = axes_without(axes_among(order, load->axes), axes_of(across));
    PUSH(arena, axes, across);
    PUSH(arena, kernel->stages, stage_pack(&rewriter, load, axes));
    int padding = type_bytes(load->type) < 4 ? 4 / type_bytes(load->type) : 1;
    add_square(nest, along, across, stages_of(LAST(kernel->stages)))->local =
        (Local){MEMORY_SHARED, LOCAL_PADDED, padding};
  }
  FOR_EACH (stage, main) {
    rewrite_stage(&rewriter, stage);
    PUSH(arena, kernel->stages, stage);
  }
  add_square(nest, across, along, main)->access = chosen.access;
}

void plan_map(GpuCase rest, Kernel *kernel) {
  const Var *along = thread_axis(kernel);
  const Var *across = along ? transposed_axis(kernel, along) : NULL;
  const Index *shortest = index_constant(rest.ir, SHORTEST_TILE);
  if (across && !plan_if(&rest,
                         expr_both(condition_at_most(shortest, axis_extent(along)),
                                   condition_at_most(shortest, axis_extent(across))),
                         plan_transposed, kernel))
    return;
  Streams streams = {0};
  add_streams(&streams, kernel->stages, along);
  plan_by_alignment(rest, streams, NULL, plan_flat, kernel);
}
