// The plan `tiles` on a CPU: the size of a core's blocks. The packed right operand stays in its
// second cache while all the rows stream past.
#include "passes/schedule/products/products.h"

enum { USUAL_COLUMNS = 64, FEWEST_TILES = 16, USUAL_TILES = 96, WANTED_ITEMS = 16 };

int64_t choose_columns(const Product *product, int guess) {
  int width = tile_extent(product->tile, product->columns);
  Options options = block_options(CHOICE_BLOCK_COLUMNS, product->columns, 1);
  options = options_between(CHOICE_BLOCK_COLUMNS, width, LAST(options));
  return pick(product->rows->end->ir, CHOICE_BLOCK_COLUMNS, options, guess);
}

// Known rows are distributed evenly. Others are cut finer where threads would else have too few
// items.
static const Index *rows_in_block(const Product *product, int64_t columns) {
  Ir *ir = product->rows->end->ir;
  const Index *copies = index_constant(ir, product->tile.unroll_factor);
  const Index *points = count_points(ir, product->stage->axes);
  const Index *tiles = index_constant(
      ir, pick(ir, CHOICE_BLOCK_TILES,
               block_options(CHOICE_BLOCK_TILES, product->rows, product->tile.unroll_factor),
               USUAL_TILES));
  if (!index_as_constant(points, &(int64_t){0}))
    tiles = index_min(index_max(index_div(points, index_times(copies, columns * WANTED_ITEMS)),
                                index_constant(ir, FEWEST_TILES)),
                      tiles);
  const Index *all = index_ceil_div(axis_extent(product->rows), copies);
  if (all->range.low == all->range.high && all->range.low > 0)
    tiles = index_ceil_div(all, index_ceil_div(all, tiles));
  return index_mul(tiles, copies);
}

static int64_t terms_in_block(const Product *product) {
  Ir *ir = product->rows->end->ir;
  int64_t terms = count_points(ir, product->stage->reduced)->range.high;
  int most = terms < CONTRACTION_CHAIN ? 2 * (int)terms - 1 : CONTRACTION_CHAIN;
  return pick(ir, CHOICE_BLOCK_TERMS, options_between(CHOICE_BLOCK_TERMS, 0, most),
              CONTRACTION_CHAIN);
}

static void add_core_pack(const Worker *core, Nest *parent, const Product *product, Stage *pack) {
  (void)core;
  add_pack(parent, product, pack, batch_of(product));
}

static Nest *add_core_update(const Worker *core, Nest *parent, const Product *product) {
  (void)core;
  return add_terms(parent, product);
}

static void add_core_epilogue(const Worker *core, Nest *parent, const Product *product) {
  (void)core;
  if (parent->role == ROLE_SERIAL)
    add_tile_epilogue(parent, product, product->epilogue);
  else
    add_along_columns(parent, product, product->epilogue,
                      axes_without(product->stage->axes, batch_of(product)));
}

void plan_core_tiles(Kernel *kernel, Product product) {
  Ir *ir = product.rows->end->ir;
  product.tile = register_tile(&product, WIDEST_TILE);
  kernel->root = NEW(ir->arena, Nest);
  kernel->work =
      index_div(count_points(ir, product_domain(&product)), index_constant(ir, product.tile.lanes));
  Worker core = {.columns = choose_columns(&product, USUAL_COLUMNS),
                 .add_pack = add_core_pack,
                 .add_update = add_core_update,
                 .add_epilogue = add_core_epilogue};
  core.rows = rows_in_block(&product, core.columns);
  core.terms = terms_in_block(&product);
  plan_blocks(kernel, &product, &core);
}
