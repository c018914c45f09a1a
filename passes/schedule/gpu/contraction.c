// Contractions: which are worth tiles, and of which size.
#include "passes/schedule/contraction.h"

#include "ir/tensor/rewrite.h"
#include "passes/guards/logic.h"
#include "passes/schedule/gpu/tiles.h"

enum { FEWEST_ROWS = 8, MOST_PACKS = 4 };

// The larger a tile, the less memory traffic it needs. But unless the units work while the threads
// go on, several thread blocks must fit side by side, to fill each other's waits at barriers.
static const Tile large_tiles[] = {{1, 128, 64, 16, 128, 16},
                                   {1, 64, 128, 16, 128, 8},
                                   {WARP_THREADS, 128, 128, 32, 128, 2},
                                   {WARPGROUP_THREADS, 128, 256, 64, 256, 8},
                                   {WARPGROUP_THREADS, 128, 128, 64, 256, 8}};
static const Tile small_tiles[] = {{1, 64, 64, 16, 256, 16}, {WARP_THREADS, 64, 64, 32, 128, 2}};

// Only a tuning file asks for these.
static const Tile other_tiles[] = {{1, 128, 128, 16, 256, 16},
                                   {1, 256, 64, 16, 256, 32},
                                   {1, 64, 256, 16, 256, 8},
                                   {1, 32, 64, 16, 128, 8},
                                   {1, 32, 128, 16, 128, 4},
                                   {WARP_THREADS, 128, 256, 32, 256, 2},
                                   {WARP_THREADS, 256, 128, 32, 256, 4},
                                   {WARP_THREADS, 128, 64, 32, 128, 2},
                                   {WARP_THREADS, 64, 128, 32, 128, 2},
                                   {WARP_THREADS, 32, 64, 32, 128, 2},
                                   {WARP_THREADS, 32, 128, 32, 128, 1},
                                   {WARPGROUP_THREADS, 128, 64, 64, 256, 8},
                                   {WARPGROUP_THREADS, 64, 128, 64, 128, 4},
                                   {WARPGROUP_THREADS, 64, 256, 64, 128, 4}};

static const Index *count_tiles(const Kernel *kernel, Contraction contraction, Tile tile) {
  const Index *count = index_constant(contraction.rows->end->ir, 1);
  FOR_EACH (axis, kernel->rows) {
    int step = axis == contraction.rows || axis == contraction.columns
                   ? extent_in(tile, contraction, axis)
                   : 1;
    count = index_times_size(count, index_ceil_div(axis->end, index_constant(count->ir, step)));
  }
  return count;
}

static void plan_tile(GpuCase chosen, Kernel *kernel) {
  offer_choice(&chosen, CHOICE_THREAD_BLOCK_ROWS, chosen.tile->rows, 32, 256);
  offer_choice(&chosen, CHOICE_THREAD_BLOCK_COLUMNS, chosen.tile->columns, 64, 256);
  plan_thread_block_tiles(chosen, kernel);
}

// A tile stands for BUSY_TEAM of the target's `busy_threads`.
enum { BUSY_THREAD_BLOCK = 1024, SHORTEST_CHUNK = 256 };

static void split_reduction(GpuCase chosen, Kernel *kernel) {
  Contraction contraction = describe_contraction(chosen, kernel);
  const Index *one = index_constant(chosen.ir, 1);
  const Index *tiles = index_max(count_tiles(kernel, contraction, *chosen.tile), one);
  const Index *chunks = index_ceil_div(
      index_constant(chosen.ir, 2 * chosen.target->busy_threads / BUSY_THREAD_BLOCK), tiles);
  const Index *units =
      index_ceil_div(contraction.reduced->end, index_times(index_max(chunks, one), SHORTEST_CHUNK));
  Split split = split_reductions(chosen.variant->schedule, kernel, contraction.reduced,
                                 index_times(index_max(units, one), SHORTEST_CHUNK));
  PUSH(chosen.ir->arena, kernel->rows, split.chunk);
  plan_tile(chosen, kernel);
  plan_merge(chosen, split);
}

static bool may_be_large(GpuCase chosen, Contraction contraction, Tile tile) {
  const Stage *stage = contraction.stage;
  int issuers = contraction.units.count ? contraction.units.items[0]->threads : 1;
  bool has_small_states = stage->field_count == 1 && type_bytes(stage->fields[0].tensor->type) <= 4;
  return tile.issuers == issuers && has_small_states && tile_fits(chosen, contraction, tile) &&
         (chosen.lanes > 1 || issuers == 1);
}

static const Expr *is_over_half_of(const Var *axis, int extent) {
  return condition_less(index_constant(axis->end->ir, extent / 2), axis->end);
}

// Subscripts that divide the terms, as a convolution's do, are then computed in 32 bits.
static const Expr *has_small_buffers(const Kernel *kernel, Contraction contraction) {
  Accesses accesses = accesses_of(kernel->stages);
  const Expr *are_small = NULL;
  bool divides = false;
  FOR_EACH (access, accesses) {
    const Index *size = access.buffer->shape[0];
    divides |= !index_stride(access.offset, contraction.reduced);
    are_small = expr_both(are_small, condition_at_most(size, index_constant(size->ir, INT32_MAX)));
  }
  return divides ? are_small : NULL;
}

enum { MOST_TERMS = 1 << 30 };

// TMA takes its corners in 32 bits.
static const Expr *has_short_sides(GpuCase chosen, const Kernel *kernel) {
  const Expr *are_short = NULL;
  FOR_EACH (axis, kernel->rows)
    if (chosen.target->has_tma && chosen.tile->issuers == WARPGROUP_THREADS &&
        !axis_is_ragged(axis))
      are_short =
          expr_both(are_short, condition_at_most(axis->end, index_constant(chosen.ir, MOST_TERMS)));
  return are_short;
}

// The limit on the terms lets subscripts divide them in 32 bits.
static const Expr *fills_large_tiles(GpuCase chosen, const Kernel *kernel,
                                     Contraction contraction) {
  Tile tile = *chosen.tile;
  const Index *enough =
      index_constant(chosen.ir, chosen.target->busy_threads / 8 / tile.thread_block);
  const Expr *parts[] = {
      condition_at_most(enough, count_tiles(kernel, contraction, tile)),
      is_over_half_of(contraction.rows, tile.rows),
      is_over_half_of(contraction.columns, tile.columns),
      condition_at_most(contraction.reduced->end, index_constant(chosen.ir, MOST_TERMS)),
      has_small_buffers(kernel, contraction),
      has_short_sides(chosen, kernel)};
  return all_of((Exprs){parts, COUNT_OF(parts), 0});
}

static const Tile *nearest_tile(GpuCase chosen, Contraction contraction, const Tile *best,
                                const Tile *tiles, int count) {
  for (const Tile *tile = tiles; tile < tiles + count; tile++)
    if (may_be_large(chosen, contraction, *tile) &&
        distance_from_tuned(chosen, tile->rows, tile->columns) <
            distance_from_tuned(chosen, best->rows, best->columns))
      best = tile;
  return best;
}

// Where sizes are open, the tile without a unit lies along the side that is likely the longer.
static bool is_likely(GpuCase chosen, const Kernel *kernel, Contraction contraction) {
  bool is_tall = estimate_extent(contraction.rows) >= estimate_extent(contraction.columns);
  return chosen.tile->issuers > 1 || is_tall == (chosen.tile->rows > chosen.tile->columns) ||
         decide(NULL, fills_large_tiles(chosen, kernel, contraction)) == ALWAYS ||
         index_as_constant(contraction.rows->end, &(int64_t){0}) ||
         index_as_constant(contraction.columns->end, &(int64_t){0});
}

// Large tiles serve if there are enough of them to go round. With very few even of the small ones,
// several thread blocks share each.
static void choose_tile(GpuCase rest, Kernel *kernel) {
  Contraction contraction = describe_contraction(rest, kernel);
  bool is_tuned = distance_from_tuned(rest, 1, 1) > 0;
  for (int i = 0; i < COUNT_OF(large_tiles) && !is_tuned; i++) {
    rest.tile = &large_tiles[i];
    if (may_be_large(rest, contraction, *rest.tile) && is_likely(rest, kernel, contraction) &&
        !plan_if(&rest, fills_large_tiles(rest, kernel, contraction), plan_tile, kernel))
      return;
  }
  rest.tile = &small_tiles[contraction.units.count > 0];
  rest.tile = nearest_tile(rest, contraction, rest.tile, large_tiles, COUNT_OF(large_tiles));
  rest.tile = nearest_tile(rest, contraction, rest.tile, other_tiles, COUNT_OF(other_tiles));
  const Index *enough = index_constant(rest.ir, rest.target->busy_threads / BUSY_THREAD_BLOCK / 2);
  const Expr *is_deep =
      expr_both(condition_less(count_tiles(kernel, contraction, *rest.tile), enough),
                condition_at_most(index_constant(rest.ir, (int64_t)4 * SHORTEST_CHUNK),
                                  contraction.reduced->end));
  if (plan_if(&rest, is_deep, split_reduction, kernel))
    plan_tile(rest, kernel);
}

static void plan_aligned(GpuCase chosen, Kernel *kernel) {
  Contraction contraction = describe_contraction(chosen, kernel);
  chosen.has_byte_unit =
      contraction.units.count && type_bytes(contraction.parts.items[0]->type) == 1;
  plan_by_alignment(chosen, packed_streams(contraction), contraction.columns, choose_tile, kernel);
}

static Axes axes_like(const Stage *stage, const Var *model) {
  Exprs nodes = stage_nodes(stage);
  Axes like = {0};
  FOR_EACH (axis, stage->axes) {
    bool is_like = true;
    FOR_EACH (node, nodes)
      if (node->kind == EXPR_LOAD && axes_meet(node->axes, stage->reduced))
        is_like &= axes_contain(node->axes, axis) == axes_contain(node->axes, model);
    if (is_like)
      PUSH(model->end->ir->arena, like, axis);
  }
  return like;
}

static const Expr *zero_unless(const Expr *condition, const Expr *factor) {
  if (expr_is_prim(factor, PRIM_CAST))
    return expr_cast(factor->type, zero_unless(condition, factor->operands[0]));
  return expr_select(condition, expr_guard(factor, condition),
                     expr_int(factor->ir, factor->type, 0));
}

// Gives each short ragged axis of a sum of products its longest range, with zeros as both factors.
static void pad_terms(Stage *stage) {
  enum { LONGEST = 16 };
  Ir *ir = stage_context(stage);
  const Expr *factors[2];
  if (!summed_factors(stage, factors) ||
      !find_contraction(stage, &(const Var *){0}, &(const Var *){0}))
    return;
  Rewriter padder = rewriter_create(ir, NULL, NULL);
  const Expr *exists = NULL;
  FOR_EACH (axis, stage->reduced)
    if (axis_is_ragged(axis) && !axis_is_from_data(axis) && index_is(axis->begin, 0) &&
        axis->end->range.high <= LONGEST) {
      const Var *whole = axis_create(axis->name, longest_extent(axis));
      map_put(&padder.vars, axis, whole->index);
      exists = expr_both(exists, condition_less(whole->index, axis->end));
    }
  if (!exists)
    return;
  rewrite_stage(&padder, stage);
  summed_factors(stage, factors);
  const Expr *update = stage->fields[0].value;
  const Expr *left = zero_unless(exists, factors[0]);
  const Expr *right = zero_unless(exists, factors[1]);
  stage->fields[0].value =
      update->prim == PRIM_FMA
          ? expr_ternary(PRIM_FMA, left, right, update->operands[2])
          : expr_binary(PRIM_ADD, update->operands[0], expr_binary(PRIM_MUL, left, right));
}

// Makes it a product of matrices, however its subscripts then divide. So a convolution's tiles span
// the short rows of its images.
static bool flatten(GpuCase chosen, Kernel *kernel) {
  pad_terms(kernel->stages.items[0]);
  Contraction contraction = describe_contraction(chosen, kernel);
  Axes groups[] = {contraction.stage->reduced, axes_like(contraction.stage, contraction.rows),
                   axes_like(contraction.stage, contraction.columns)};
  for (int i = 0; i < COUNT_OF(groups); i++)
    if (!flatten_axes(kernel, groups[i]))
      return false;
  return true;
}

static double count_likely_points(Axes axes) {
  double points = 1;
  FOR_EACH (axis, axes)
    points *= prove_at_most(NULL, axis_extent(axis), index_constant(axis->end->ir, FEWEST_ROWS))
                  ? 1
                  : estimate_extent(axis);
  return points;
}

static const Expr *largest_load(const Kernel *kernel) {
  const Expr *largest = NULL;
  Exprs loads = stage_loads(kernel->stages.items[0]);
  FOR_EACH (load, loads)
    if (!largest || count_likely_points(load->axes) > count_likely_points(largest->axes))
      largest = load;
  return largest;
}

// Decoding then takes most of the time, so the rows that a call lacks are worth leaving out.
static bool streams_bytes(const Kernel *kernel) {
  return type_bytes(largest_load(kernel)->type) == 1;
}

// It is a reduction that streams its large operand, whose threads go the way that memory runs.
static void plan_thin(GpuCase chosen, Kernel *kernel) {
  join_terms(kernel);
  const Stage *stage = kernel->stages.items[0];
  const Expr *largest = largest_load(kernel);
  const Var *along = cheapest_axis(as_stages(largest, largest->axes), largest->axes);
  chosen.is_thin = true;
  chosen.thread_block = axes_contain(stage->reduced, along) && !axes_are_ragged(stage->reduced) &&
                                estimate_extent(along) >= WARP_THREADS
                            ? WARP_THREADS
                            : 0;
  plan_rows(chosen, kernel);
}

bool plan_tiled_contraction(GpuCase *rest, const Kernel *kernel) {
  if (rest->is_split || !is_finished_in_place(kernel) ||
      !describe_contraction(*rest, kernel).reduced)
    return true;
  Rewriter copier = rewriter_create(rest->ir, NULL, NULL);
  Kernel *flat = kernel_rewrite(&copier, kernel);
  if (!flatten(*rest, flat))
    return true;
  narrow_factors(*rest, flat);
  Contraction contraction = describe_contraction(*rest, flat);
  if (!contraction.reduced || contraction.parts.count > MOST_PACKS ||
      !tile_fits(*rest, contraction, small_tiles[contraction.units.count > 0]))
    return true;
  FOR_EACH (part, contraction.parts)
    if (part->axes.count == MAX_RANK) // its pack may need one more, for a chunk of the terms
      return true;
  const Index *fewest = index_constant(rest->ir, FEWEST_ROWS);
  const Expr *is_wide = condition_less(fewest, contraction.columns->end);
  if (!plan_if(rest, expr_both(condition_less(fewest, contraction.rows->end), is_wide),
               plan_aligned, flat))
    return false;
  const Expr *has_one_row = condition_at_most(contraction.rows->end, index_constant(rest->ir, 1));
  if ((!streams_bytes(kernel) || plan_if(rest, has_one_row, plan_thin, kernel)) &&
      plan_if(rest, condition_at_most(contraction.rows->end, fewest), plan_thin, kernel))
    plan_if(rest, condition_at_most(contraction.columns->end, fewest), plan_thin, kernel);
  return false;
}
