// The usual plan for a contraction. An item is a block of the result. For each block of terms it
// packs the right operand, which then stays in the second cache while all the rows stream past it.
#include "ir/schedule/choices.h"
#include "ir/tensor/conditions.h"
#include "passes/schedule/contraction.h"
#include "passes/schedule/copies.h"
#include "passes/schedule/products/products.h"

enum { BLOCK_COLUMNS = 64, FEWEST_TILES = 16, MOST_TILES = 96, WANTED_ITEMS = 16 };

Stages epilogue_of(const Kernel *kernel) {
  return (Stages){kernel->stages.items + 1, kernel->stages.count - 1, 0};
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

// More rows repay a pack better, as long as threads have enough items to share. Known rows are
// dealt evenly.
static const Index *rows_in_block(const Product *product, int64_t columns) {
  Ir *ir = product->rows->end->ir;
  const Index *copies = index_constant(ir, product->tile.copies);
  const Index *tiles = index_div(count_points(ir, product->stage->axes),
                                 index_times(copies, columns * WANTED_ITEMS));
  tiles = index_min(index_max(tiles, index_constant(ir, FEWEST_TILES)),
                    index_constant(ir, tuned(ir, CHOICE_BLOCK_TILES, MOST_TILES)));
  const Index *all = index_ceil_div(axis_extent(product->rows), copies);
  if (all->range.low == all->range.high && all->range.low > 0)
    tiles = index_max(index_ceil_div(all, index_max(index_div(all, tiles), index_constant(ir, 1))),
                      index_constant(ir, 1));
  return index_mul(tiles, copies);
}

// More columns repay the packs on the left. A const's pack costs nothing, so items can be small.
static int usual_columns(const Product *product) {
  if (product->left.count)
    return 2 * BLOCK_COLUMNS;
  FOR_EACH (copy, product->right)
    if (!is_const_load(copy->fields[0].value))
      return BLOCK_COLUMNS;
  return product->right.count ? BLOCK_COLUMNS / 2 : BLOCK_COLUMNS;
}

// Cuts the reduced axes into blocks, and leaves out the loops that would run once. A pack's loads
// are safe only where there are terms, so an axis that may be empty keeps its loop.
static Nest *add_term_blocks(Nest *parent, const Product *product) {
  Ir *ir = product->rows->end->ir;
  Axes reduced = product->stage->reduced;
  const Index *one = index_constant(ir, 1);
  const Index *most = index_constant(ir, tuned(ir, CHOICE_BLOCK_TERMS, CONTRACTION_CHAIN));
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

static void plan_blocks(Kernel *kernel, Product product) {
  Ir *ir = product.rows->end->ir;
  Stages epilogue = epilogue_of(kernel);
  join_terms_in_words(&product);
  pack_operands(&product);
  product.tile = register_tile(&product, WIDEST_TILE);
  kernel->stages = stages_joined(stages_joined(product.right, product.left), kernel->stages);
  kernel->work = index_div(count_points(ir, stage_domain(product.stage)),
                           index_constant(ir, product.tile.lanes));
  Axes batch = batch_of(&product);
  int64_t width = tile_extent(product.tile, product.columns);
  int64_t columns = tuned(ir, CHOICE_BLOCK_COLUMNS, usual_columns(&product));
  columns = columns < width ? width : columns;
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

// Gives the calls with at most this many rows to a kernel of their own, unless the sizes decide.
static Verdict split_off_rows(Schedule *schedule, Kernel *kernel, Product product, int most) {
  Ir *ir = product.rows->end->ir;
  const Expr *is_few = condition_at_most(axis_extent(product.rows), index_constant(ir, most));
  Verdict verdict = decide(NULL, is_few);
  if (verdict != UNKNOWN)
    return verdict;
  Rewriter copier = rewriter_create(ir, NULL, NULL);
  Kernel *few = kernel_rewrite(&copier, kernel);
  few->when = expr_both(kernel->when, is_few);
  kernel->when = expr_both(kernel->when, expr_unary(PRIM_NOT, is_few));
  product.stage = few->stages.items[0];
  plan_few_rows(few, product, most);
  PUSH(ir->arena, schedule->kernels, few);
  return verdict;
}

bool plan_contraction(Schedule *schedule, Kernel *kernel, const Target *target) {
  Product product = {kernel->stages.items[0], .target = target};
  if (!is_finished_in_place(kernel) ||
      !find_contraction(product.stage, &product.rows, &product.columns))
    return false;
  product.rows->end->ir->position = product.stage->position;
  // A tile repeats its last row, and the steps of a recurrent layer often have only one.
  if (kernel->rounds && can_read_in_place(&product) &&
      !index_innermost_counter(axis_extent(product.rows)))
    split_off_rows(schedule, kernel, product, 1);
  if (suits_few_rows(&product) && split_off_rows(schedule, kernel, product, FEW_ROWS) == ALWAYS)
    plan_few_rows(kernel, product, FEW_ROWS);
  else
    plan_blocks(kernel, orient_product(kernel, target));
  return true;
}
