// The plan `tiles`, after Goto and van de Geijn. An item is a block of the result. For each block
// of terms it packs the right operand, which then stays in the second cache while all the rows
// stream past it.
#include "passes/schedule/contraction.h"
#include "passes/schedule/products/products.h"

enum { USUAL_COLUMNS = 64, FEWEST_TILES = 16, USUAL_TILES = 96, WANTED_ITEMS = 16 };

Stages epilogue_of(const Kernel *kernel) {
  int first = count_packs(kernel) + 1;
  return (Stages){kernel->stages.items + first, kernel->stages.count - first, 0};
}

int64_t choose_columns(const Product *product, int guess) {
  int width = tile_extent(product->tile, product->columns);
  Options options = block_options(CHOICE_BLOCK_COLUMNS, product->columns, 1);
  options = options_between(CHOICE_BLOCK_COLUMNS, width, LAST(options));
  return pick(product->rows->end->ir, CHOICE_BLOCK_COLUMNS, options, guess);
}

Axes batch_of(const Product *product) {
  return axes_without(axes_without(product->stage->axes, axes_of(product->rows)),
                      axes_of(product->columns));
}

// What has the same right operand comes last, and finds that in the cache.
Nest *add_items(Kernel *kernel, const Product *product, int64_t columns) {
  Nest *nest = kernel->root = NEW(product->rows->end->ir->arena, Nest);
  Axes batch = batch_of(product);
  FOR_EACH (axis, batch)
    if (!splits_operands(product->stage, axis, product->columns))
      nest = add_step(nest, axis, 1, ROLE_PARALLEL);
  nest = add_step(nest, product->columns, columns, ROLE_PARALLEL);
  FOR_EACH (axis, batch)
    if (splits_operands(product->stage, axis, product->columns))
      nest = add_step(nest, axis, 1, ROLE_PARALLEL);
  return nest;
}

// Known rows are dealt evenly. Others are cut finer where threads would else have too few items.
static const Index *rows_in_block(const Product *product, int64_t columns) {
  Ir *ir = product->rows->end->ir;
  const Index *copies = index_constant(ir, product->tile.copies);
  const Index *points = count_points(ir, product->stage->axes);
  const Index *tiles = index_constant(
      ir,
      pick(ir, CHOICE_BLOCK_TILES,
           block_options(CHOICE_BLOCK_TILES, product->rows, product->tile.copies), USUAL_TILES));
  if (!index_as_constant(points, &(int64_t){0}))
    tiles = index_min(index_max(index_div(points, index_times(copies, columns * WANTED_ITEMS)),
                                index_constant(ir, FEWEST_TILES)),
                      tiles);
  const Index *all = index_ceil_div(axis_extent(product->rows), copies);
  if (all->range.low == all->range.high && all->range.low > 0)
    tiles = index_ceil_div(all, index_ceil_div(all, tiles));
  return index_mul(tiles, copies);
}

// Cuts the reduced axes into blocks, and leaves out the loops that would run once. A pack's loads
// are safe only where there are terms, so an axis that may be empty keeps its loop.
static Nest *add_term_blocks(Nest *parent, const Product *product) {
  Ir *ir = product->rows->end->ir;
  Axes reduced = product->stage->reduced;
  const Index *one = index_constant(ir, 1);
  int64_t terms = count_points(ir, reduced)->range.high;
  Options options = options_between(
      CHOICE_BLOCK_TERMS, 0, terms < CONTRACTION_CHAIN ? 2 * (int)terms - 1 : CONTRACTION_CHAIN);
  const Index *most = index_constant(ir, pick(ir, CHOICE_BLOCK_TERMS, options, CONTRACTION_CHAIN));
  FOR_EACH (axis, reduced) {
    Axes inner = {reduced.items + axis_at + 1, reduced.count - axis_at - 1, 0};
    const Index *step = index_div(most, index_max(count_points(ir, inner), one));
    step = index_max(reduced.count > 1 ? index_min(step, axis_extent(axis)) : step, one);
    if (!prove_at_most(NULL, axis_extent(axis), step) ||
        !prove_at_most(NULL, one, axis_extent(axis)))
      parent = nest_add_loop(parent, axis, step, ROLE_SERIAL);
  }
  return parent;
}

static bool stores_along(Stages stages, const Var *axis) {
  Accesses accesses = accesses_of(stages);
  FOR_EACH (access, accesses)
    if (access.is_store && !is_contiguous(access.offset, axis))
      return false;
  return true;
}

void plan_blocks(Kernel *kernel, Product product) {
  Ir *ir = product.rows->end->ir;
  Stages epilogue = epilogue_of(kernel);
  product.tile = register_tile(&product, WIDEST_TILE);
  kernel->work = index_div(count_points(ir, stage_domain(product.stage)),
                           index_constant(ir, product.tile.lanes));
  Axes batch = batch_of(&product);
  int64_t width = tile_extent(product.tile, product.columns);
  int64_t columns = choose_columns(&product, USUAL_COLUMNS);
  Nest *item = add_items(kernel, &product, columns);
  item = nest_add_loop(item, product.rows, rows_in_block(&product, columns), ROLE_PARALLEL);
  Nest *block = add_term_blocks(item, &product);
  add_right_packs(block, &product, batch);
  Nest *rows = add_row_tiles(block, &product);
  add_left_packs(rows, &product, batch);
  Nest *tile = add_step(rows, product.columns, width, ROLE_SERIAL);
  Nest *terms = add_terms(tile, &product);
  if (block == item && stores_along(epilogue, product.columns)) {
    add_tile_epilogue(tile, &product, epilogue);
    return;
  }
  terms->accumulator = block != item ? ACCUMULATOR_PARTIAL : ACCUMULATOR_OUTER;
  add_along_columns(item, &product, epilogue, axes_without(product.stage->axes, batch));
}
