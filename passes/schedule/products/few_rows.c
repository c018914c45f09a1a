// With few rows, each element on the right is used too seldom to repay its packing. So it is read
// where it lies, with the lanes along whichever axis it runs.
#include <math.h>

#include "passes/estimate.h"
#include "passes/schedule/contraction.h"
#include "passes/schedule/products/products.h"

enum { TILE_ROWS = 4, DOT_COLUMNS = 6, DOT_TILES_IN_ITEM = 8, FEWEST_VECTORS = 4 };
enum { STREAMS = 8, STREAMED_COLUMNS = 256 };

// Whether all that it reads runs along an axis, or stays put.
static bool runs_along(const Product *product, const Var *axis) {
  Accesses accesses = accesses_of(stages_of(product->stage));
  FOR_EACH (access, accesses)
    if (index_uses(access.offset, axis) && !is_contiguous(access.offset, axis))
      return false;
  return estimate_extent(axis) >=
         FEWEST_VECTORS * count_lanes(stages_of(product->stage), product->target);
}

bool can_read_in_place(const Product *product) {
  const Stage *stage = product->stage;
  return stage->reduced.count == 1 && stage->field_count == 1 &&
         (runs_along(product, stage->reduced.items[0]) || runs_along(product, product->columns));
}

// A const is packed at compile time, so the usual plan suits it however few the rows are.
bool suits_few_rows(const Product *product) {
  const Stage *stage = product->stage;
  Exprs parts = contraction_parts(stage, product->rows, product->columns);
  FOR_EACH (part, parts)
    if (is_const_load(part) && axes_contain(part->axes, product->columns))
      return false;
  return can_read_in_place(product);
}

// A small tile of dot products shares its loads.
static void plan_dot_products(Kernel *kernel, Product product) {
  Stages main = stages_of(product.stage);
  Tiling tile = {
      .lane = product.stage->reduced.items[0], .lanes = product.tile.lanes, .vectors = 1};
  int rows = product.tile.copies;
  int room = (product.target->vector_registers - 1) / (rows + 1);
  int columns = room < DOT_COLUMNS ? room : DOT_COLUMNS;
  Nest *nest = add_items(kernel, &product, (int64_t)DOT_TILES_IN_ITEM * columns);
  nest = add_step(nest, product.columns, columns, ROLE_SERIAL);
  nest->tail = TAIL_PREDICATE;
  nest = add_row_tiles(nest, &product);
  Nest *terms = add_loops(nest, main, product.stage->reduced, tile, CONTRACTION_CHAIN);
  add_tile(add_copies(add_copies(terms, product.rows, rows, TAIL_CLAMP), product.columns, columns,
                      TAIL_CLAMP),
           main, tile);
  add_tile(add_step(add_step(nest, product.rows, 1, ROLE_SERIAL), product.columns, 1, ROLE_SERIAL),
           epilogue_of(kernel), (Tiling){0});
}

// A few terms at a time stream past the states of many columns, which stay in the first cache.
static void plan_streams(Kernel *kernel, Product product) {
  const Var *terms = product.stage->reduced.items[0];
  Nest *item = add_items(kernel, &product, STREAMED_COLUMNS);
  item = add_step(item, product.rows, (int64_t)product.tile.copies * (FEW_ROWS / TILE_ROWS),
                  ROLE_SERIAL);
  Nest *nest = add_step(item, terms, (int64_t)STREAMS * CONTRACTION_CHAIN, ROLE_SERIAL);
  nest = add_step(nest, terms, STREAMS, ROLE_SERIAL);
  nest->accumulator = ACCUMULATOR_PARTIAL;
  nest = add_step(add_row_tiles(nest, &product), product.columns,
                  tile_extent(product.tile, product.columns), ROLE_SERIAL);
  add_terms(nest, &product)->accumulator = ACCUMULATOR_PARTIAL;
  add_along_columns(item, &product, epilogue_of(kernel),
                    axes_without(product.stage->axes, batch_of(&product)));
}

void plan_few_rows(Kernel *kernel, Product product, int most_rows) {
  Ir *ir = product.rows->end->ir;
  product.tile = register_tile(&product, WIDEST_TILE);
  product.tile.copies = (int)fmin(estimate_extent(product.rows), fmin(most_rows, TILE_ROWS));
  kernel->work = index_div(count_points(ir, stage_domain(product.stage)),
                           index_constant(ir, product.tile.lanes / 2 + 1));
  (runs_along(&product, product.stage->reduced.items[0]) ? plan_dot_products
                                                         : plan_streams)(kernel, product);
}
