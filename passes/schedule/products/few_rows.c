// The plans `dots` and `streams`. With few rows, each element on the right is used too seldom to
// repay its packing. So it is read where it lies, with the lanes along whichever axis it runs.
#include <math.h>

#include "passes/schedule/cost/cost.h"
#include "passes/schedule/products/products.h"

enum { TILE_ROWS = 4, DOT_COLUMNS = 6, DOT_TILES_IN_ITEM = 8, ROWS_IN_BLOCK = 16 };
enum { STREAMS = 8, STREAMED_COLUMNS = 256 };

// Gives the kernel its root and its work, and returns the rows in a tile.
static int start_plan(Kernel *kernel, const Product *product) {
  Ir *ir = product->rows->end->ir;
  kernel->root = NEW(ir->arena, Nest);
  int lanes = count_lanes(stages_of(product->stage), product->target);
  kernel->work =
      index_div(count_points(ir, stage_domain(product->stage)), index_constant(ir, lanes / 2 + 1));
  int most = (int)fmin((double)axis_extent(product->rows)->range.high, 2 * TILE_ROWS);
  return pick(ir, CHOICE_TILE_ROWS, options_between(CHOICE_TILE_ROWS, 1, most),
              (int)fmin(typical_extent(product->rows), TILE_ROWS));
}

// A small tile of dot products shares its loads.
void plan_dots(Kernel *kernel, Product product) {
  Stages main = stages_of(product.stage);
  Tiling tile = {product.stage->reduced.items[0], count_lanes(main, product.target), .vectors = 1};
  int rows = product.tile.unroll_factor = start_plan(kernel, &product);
  int room = (product.target->vector_registers - 1) / (rows + 1);
  int columns = (int)fmin(fmin(room, DOT_COLUMNS), typical_extent(product.columns));
  Nest *nest = add_items(kernel, &product, (int64_t)DOT_TILES_IN_ITEM * columns);
  nest = add_step(nest, product.columns, columns, ROLE_SERIAL);
  nest->tail = TAIL_PREDICATE;
  nest = add_row_tiles(nest, &product);
  Nest *terms = add_loops(nest, main, product.stage->reduced, tile, CONTRACTION_CHAIN);
  add_tile(add_copies(add_copies(terms, product.rows, rows, TAIL_CLAMP), product.columns, columns,
                      TAIL_CLAMP),
           main, tile);
  add_tile(add_step(add_step(nest, product.rows, 1, ROLE_SERIAL), product.columns, 1, ROLE_SERIAL),
           product.epilogue, (Tiling){0});
}

// A few terms at a time stream past the states of many columns, which stay in the first cache.
void plan_streams(Kernel *kernel, Product product) {
  const Var *terms = product.stage->reduced.items[0];
  product.tile = vector_tile(&product, WIDEST_TILE);
  int rows = product.tile.unroll_factor = start_plan(kernel, &product);
  Nest *item = add_items(kernel, &product, choose_columns(&product, STREAMED_COLUMNS));
  item =
      add_step(item, product.rows, (int64_t)(ROWS_IN_BLOCK + rows - 1) / rows * rows, ROLE_SERIAL);
  Nest *nest = add_step(item, terms, (int64_t)STREAMS * CONTRACTION_CHAIN, ROLE_SERIAL);
  nest = add_step(nest, terms, STREAMS, ROLE_SERIAL);
  nest->accumulator = ACCUMULATOR_PARTIAL;
  nest = add_step(add_row_tiles(nest, &product), product.columns,
                  tile_extent(product.tile, product.columns), ROLE_SERIAL);
  add_terms(nest, &product)->accumulator = ACCUMULATOR_PARTIAL;
  add_along_columns(item, &product, product.epilogue,
                    axes_without(product.stage->axes, batch_of(&product)));
}
