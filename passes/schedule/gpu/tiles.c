// The tiles of a GPU's contraction, as in CUTLASS. A thread block takes a tile of the result, and
// each thread keeps a part of it in registers. The operands pass through shared memory in a
// software pipeline:
//
//   y[i, j] += a[i, k] * b[k, j]   becomes   parallel i by 128, j by 128
//                                              serial k by 32, with 3 pipeline stages
//                                                copy the slices of a and b to shared memory
//                                                each warp: y[64 by 64] += its rows times its
//                                                columns
//                                              store y
//
// Products that a matrix unit takes go to it; anything else runs as the update says.
#include "passes/schedule/gpu/tiles.h"

#include "ir/schedule/matrix.h"
#include "passes/schedule/contraction.h"
#include "passes/schedule/products/blocks.h"

enum { UNROLLED_STEPS = 4 };

// NULL if each thread multiplies by itself.
static const MatrixUnit *unit_of(Contraction contraction, Tile tile) {
  FOR_EACH (unit, contraction.units)
    if (unit->threads == tile.issuers)
      return unit;
  return NULL;
}

// A unit that reads shared memory by itself holds on to one more.
static int pipeline_stages(const Target *target, const MatrixUnit *unit) {
  return 2 + target->has_async_copies + (unit && unit->place == FACTORS_IN_PANELS);
}

Contraction describe_contraction(GpuCase chosen, const Kernel *kernel) {
  Contraction contraction = {.stage = kernel->stages.items[0]};
  const Expr *operands[2];
  if (!find_operand_axes(contraction.stage, &contraction.rows, &contraction.columns))
    return contraction;
  contraction.reduced = contraction.stage->reduced.items[0];
  contraction.parts = contraction_parts(contraction.stage, contraction.rows, contraction.columns);
  contraction.is_product =
      summed_factors(contraction.stage, operands) && contraction.parts.count == 2;
  FOR_EACH (part, contraction.parts)
    contraction.is_product = contraction.is_product && (part == operands[0] || part == operands[1]);
  FOR_EACH (unit, chosen.target->units)
    if (contraction.is_product &&
        (!unit->is_rough || chosen.variant->body->numerics.math == MATH_FAST) &&
        (!contraction.units.count || unit->k == contraction.units.items[0]->k) &&
        matrix_operands(unit, contraction.stage, operands))
      contraction.units.items[contraction.units.count++] = unit;
  const MatrixUnit *unit = contraction.units.items[0];
  FOR_EACH (part, contraction.parts)
    if (unit && !matrix_unit_takes(unit, unit->sum, unit->sum))
      contraction.parts.items[part_at] = part->operands[0];
  return contraction;
}

static const Var *own_axis(Contraction contraction, const Expr *part) {
  return axes_contain(part->axes, contraction.rows) ? contraction.rows : contraction.columns;
}

static const Var *inner_axis(Contraction contraction, const Expr *part) {
  return packed_axis(part, contraction.reduced, own_axis(contraction, part));
}

Streams packed_streams(Contraction contraction) {
  Streams streams = {0};
  FOR_EACH (part, contraction.parts)
    add_streams(&streams, as_stages(part, (Axes){0}), inner_axis(contraction, part));
  return streams;
}

// A product takes whole slices, so the reduced axis is made longer, and the operands zero there.
static Contraction pad_with_zeros(GpuCase chosen, Contraction contraction, int slice) {
  const Var *old = contraction.reduced;
  const Index *slices = index_ceil_div(axis_extent(old), index_constant(chosen.ir, slice));
  const Index *end = index_add(old->begin, index_times(slices, slice));
  if (end == old->end)
    return contraction;
  contraction.reduced = axis_between(old->name, old->begin, end);
  const Index *at = contraction.reduced->index;
  const Expr *is_real = lies_before(at, old->end, chosen.lanes);
  Rewriter rewriter = rewriter_create(chosen.ir, NULL, NULL);
  map_put(&rewriter.vars, old, at);
  FOR_EACH (part, contraction.parts) {
    const Expr *real = expr_guard(expr_substitute(part, axes_of(old), &at), is_real);
    contraction.parts.items[part_at] =
        expr_select(is_real, real, expr_int(chosen.ir, part->type, 0));
    map_put(&rewriter.done, part, contraction.parts.items[part_at]);
  }
  rewrite_stage(&rewriter, contraction.stage);
  return contraction;
}

int extent_in(Tile tile, Contraction contraction, const Var *axis) {
  return axis == contraction.rows      ? tile.rows
         : axis == contraction.columns ? tile.columns
                                       : tile.slice;
}

static int least(int a, int b) {
  return a < b ? a : b;
}

typedef struct GpuWorker {
  Worker worker;
  GpuCase chosen;
  Contraction contraction;
  int lanes; // of a thread's states
} GpuWorker;

// The axis that its operand runs along comes last.
static Axes pack_axes(Contraction contraction, const Expr *part) {
  const Var *inner = inner_axis(contraction, part);
  const Var *outer =
      inner == contraction.reduced ? own_axis(contraction, part) : contraction.reduced;
  Axes sides = axes_joined(axes_of(outer), axes_of(inner));
  return axes_joined(axes_without(part->axes, sides), sides);
}

// A warp picks four rows of such a pack at once, which must lie in different banks.
static bool has_wide_padding(Contraction contraction, const Expr *part) {
  return contraction.units.count && type_bytes(part->type) == 4 &&
         inner_axis(contraction, part) != contraction.reduced;
}

static void add_thread_block_pack(const Worker *worker, Nest *nest, const Product *product,
                                  Stage *pack) {
  (void)product;
  GpuCase chosen = ((const GpuWorker *)worker)->chosen;
  Contraction contraction = ((const GpuWorker *)worker)->contraction;
  Tile tile = *chosen.tile;
  const Var *inner = LAST(pack->axes);
  const Var *outer = pack->axes.items[pack->axes.count - 2];
  chosen.thread_block = tile.thread_block;
  Compute *leaf = add_shared_pack(chosen, nest, pack, extent_in(tile, contraction, outer),
                                  extent_in(tile, contraction, inner));
  const MatrixUnit *unit = unit_of(contraction, tile);
  leaf->local.elements *= 1 + has_wide_padding(contraction, pack->fields[0].value);
  if (unit && unit->panel)
    leaf->local = (Local){MEMORY_SHARED, LOCAL_SWIZZLED, unit->panel};
}

// The threads are spread evenly over the tile. Neighbours take neighbouring rows, since shared
// memory serves twice as many threads at once if each pair reads the same.
static Share add_even_states(Nest **nest, Contraction contraction, Tile tile, int lanes) {
  enum { PAIR = 2 };
  int threads = tile.thread_block / tile.row_sharers;
  int unroll_factor = tile.rows / tile.row_sharers;
  *nest = add_share(*nest, (Share){contraction.rows, unroll_factor, tile.row_sharers / PAIR, PAIR,
                                   PAIR * threads});
  *nest = add_share(*nest, (Share){contraction.rows, 1, PAIR, 1, 1});
  return (Share){contraction.columns, tile.columns / threads / lanes, threads, lanes, PAIR};
}

// Each thread has the points that the matrix unit gives it.
static Share add_matrix_states(Nest **nest, Contraction contraction, Tile tile) {
  const MatrixUnit *unit = unit_of(contraction, tile);
  int column_warps = tile.thread_block / WARP_THREADS / tile.row_sharers;
  int height = tile.rows / tile.row_sharers;
  int width = tile.columns / column_warps;
  *nest = add_share(
      *nest, (Share){contraction.rows, 1, tile.row_sharers, height, WARP_THREADS * column_warps});
  if (column_warps > 1)
    *nest = add_share(*nest, (Share){contraction.columns, 1, column_warps, width, WARP_THREADS});
  *nest = add_share(*nest, owned_share(contraction.rows, height, unit->rows));
  return owned_share(contraction.columns, width, unit->columns);
}

static void add_states(Nest *parent, Contraction contraction, Tile tile, int lanes, Stages stages,
                       bool overruns) {
  Nest *nest = parent;
  Share columns = tile.issuers == 1 ? add_even_states(&nest, contraction, tile, lanes)
                                    : add_matrix_states(&nest, contraction, tile);
  add_stages(overrun(add_share(nest, columns), parent, overruns), columns, stages);
}

// Unrolling a whole slice hides the loads from shared memory, but would double a partial one's
// code.
static Nest *add_terms(Nest *slice, Contraction contraction, Tile tile, bool is_aligned) {
  const Var *reduced = slice->axis;
  int steps = !contraction.is_product ? UNROLLED_STEPS
              : is_aligned            ? tile.slice
                                      : 2 * UNROLLED_STEPS;
  if (tile.issuers == 1)
    return add_share(add_step(slice, reduced, steps, ROLE_SERIAL),
                     (Share){reduced, steps, 1, 1, 0});
  const MatrixUnit *unit = unit_of(contraction, tile);
  int step = matrix_unit_step(unit);
  if (step < tile.slice)
    slice = add_share(slice, (Share){reduced, tile.slice / step, 1, step, 0});
  Nest *matrix = add_step(slice, reduced, step, ROLE_MATRIX);
  matrix->unit = unit;
  return matrix;
}

static Nest *add_thread_block_update(const Worker *worker, Nest *slice, const Product *product) {
  const GpuWorker *thread_block = (const GpuWorker *)worker;
  Tile tile = *thread_block->chosen.tile;
  bool overruns = stage_may_overrun(product->stage, product->rows) &&
                  stage_may_overrun(product->stage, product->columns);
  add_states(add_terms(slice, thread_block->contraction, tile, thread_block->chosen.lanes > 1),
             thread_block->contraction, tile, thread_block->lanes, stages_of(product->stage),
             overruns);
  return LAST(slice->body).loop;
}

// A thread block that shares its registers with a producer warp takes both of a thread's rows at
// each column, so that no column's address is kept for the second row.
static void add_thread_block_epilogue(const Worker *worker, Nest *item, const Product *product) {
  const GpuWorker *thread_block = (const GpuWorker *)worker;
  Tile tile = *thread_block->chosen.tile;
  if (!thread_block->chosen.target->has_tma || tile.issuers != WARPGROUP_THREADS) {
    add_states(item, thread_block->contraction, tile, thread_block->lanes, product->epilogue,
               false);
    return;
  }
  const MatrixUnit *unit = unit_of(thread_block->contraction, tile);
  int height = tile.rows / tile.row_sharers;
  Share columns = owned_share(product->columns, tile.columns, unit->columns);
  Nest *nest = add_share(item, (Share){product->rows, 1, tile.row_sharers, height, WARP_THREADS});
  nest = add_share(add_share(nest, columns), owned_share(product->rows, height, unit->rows));
  add_stages(nest, columns, product->epilogue);
}

// A thread's states are vectors only if the right operand's pack runs along the columns.
static int count_state_lanes(const Product *product) {
  FOR_EACH (pack, product->right)
    if (LAST(pack->axes) != product->columns)
      return 1;
  return least(PACK_BYTES / type_bytes(product->stage->fields[0].tensor->type), UNROLLED_STEPS);
}

// The tables have the slices of halves, and other factors get as many bytes.
static Tile with_slice(Contraction contraction, Tile tile) {
  if (contraction.units.count)
    tile.slice = tile.slice * 2 / type_bytes(contraction.parts.items[0]->type);
  return tile;
}

static int most_stages(GpuCase chosen, Contraction contraction, Tile tile) {
  int bytes = 0;
  FOR_EACH (part, contraction.parts) {
    int side = extent_in(tile, contraction, own_axis(contraction, part));
    int terms = extent_in(tile, contraction, contraction.reduced);
    int lines = inner_axis(contraction, part) == contraction.reduced ? side : terms;
    bytes += side * terms * type_bytes(part->type) +
             lines * PACK_BYTES * (1 + has_wide_padding(contraction, part));
  }
  return chosen.target->shared_bytes / (bytes ? bytes : 1);
}

bool tile_fits(GpuCase chosen, Contraction contraction, Tile tile) {
  return pipeline_stages(chosen.target, unit_of(contraction, tile)) <=
         most_stages(chosen, contraction, with_slice(contraction, tile));
}

static int choose_stages(GpuCase *chosen, Contraction contraction, Tile tile) {
  int usual = pipeline_stages(chosen->target, unit_of(contraction, tile));
  return offer_choice(chosen, CHOICE_PIPELINE, usual, usual - chosen->target->has_async_copies,
                      most_stages(*chosen, contraction, tile));
}

void plan_thread_block_tiles(GpuCase chosen, Kernel *kernel) {
  Contraction contraction = describe_contraction(chosen, kernel);
  Tile tile = with_slice(contraction, *chosen.tile);
  chosen.tile = &tile;
  if (contraction.is_product)
    contraction = pad_with_zeros(chosen, contraction, tile.slice);
  int stages = choose_stages(&chosen, contraction, tile);
  add_kernel(chosen, kernel);
  Product product = {contraction.stage, contraction.rows, contraction.columns, chosen.target,
                     .epilogue = {kernel->stages.items + 1, kernel->stages.count - 1, 0}};
  Rewriter rewriter = rewriter_create(chosen.ir, NULL, NULL);
  Stages packs = {0};
  FOR_EACH (part, contraction.parts)
    PUSH(chosen.ir->arena, packs,
         pack_part(&product, &rewriter, part, pack_axes(contraction, part)));
  rewrite_stage(&rewriter, contraction.stage);
  kernel->stages = stages_joined(packs, kernel->stages);
  Worker worker = {index_constant(chosen.ir, tile.rows),
                   tile.columns,
                   tile.slice,
                   stages,
                   .keeps_left = true,
                   add_thread_block_pack,
                   add_thread_block_update,
                   add_thread_block_epilogue};
  GpuWorker thread_block = {worker, chosen, contraction, count_state_lanes(&product)};
  plan_blocks(kernel, &product, &thread_block.worker);
}
