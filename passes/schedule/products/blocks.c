// After Goto and van de Geijn. An item is a block of the result. For each block of terms it packs
// the operands into its nearest memory, and then updates every tile from those:
//
//   parallel j step 64, i step 576             parallel i step 128, j step 64
//     serial k step 512                          serial k step 16, pipelined
//       pack right                                 pack left, into shared memory
//       serial i step 6                            pack right, likewise
//         pack left                                update, by all the thread block's threads
//         serial j step 16                       epilogue
//           update, in registers
//     epilogue
//
// The first is a core's, and the second a thread block's, whose tile is its whole block.
#include "passes/schedule/products/blocks.h"

#include "passes/schedule/contraction.h"
#include "passes/schedule/copies.h"
#include "passes/schedule/products/products.h"

Stage *pack_part(Product *product, Rewriter *rewriter, const Expr *part, Axes axes) {
  Stages *side = axes_contain(part->axes, product->columns) ? &product->right : &product->left;
  PUSH(part->ir->arena, *side, stage_pack(rewriter, part, axes));
  return LAST(*side);
}

Axes product_domain(const Product *product) {
  return stage_domain(product->inner ? product->inner : product->stage);
}

Exprs product_parts(const Product *product) {
  Exprs parts = contraction_parts(product->stage, product->rows, product->columns);
  if (!product->inner)
    return parts;
  Exprs inner = contraction_parts(product->inner, product->rows, product->columns);
  FOR_EACH (part, parts)
    PUSH(part->ir->arena, inner, part);
  return inner;
}

static Axes without_sides(Axes axes, const Product *product) {
  return axes_without(axes_without(axes, axes_of(product->rows)), axes_of(product->columns));
}

Axes batch_of(const Product *product) {
  return without_sides(product->stage->axes, product);
}

// The axes of the batch along which neighbours store to the same lines of the cache.
static Axes interleaved_axes(const Product *product) {
  Accesses accesses = accesses_of(product->epilogue);
  Axes batch = batch_of(product);
  Axes found = {0};
  FOR_EACH (access, accesses)
    FOR_EACH (axis, batch) {
      const Index *stride = access.is_store ? index_stride(access.offset, axis) : NULL;
      if (stride && stride->range.low > 0 &&
          stride->range.high < LINE_BYTES / type_bytes(access.buffer->type))
        found = axes_joined(found, axes_without(axes_of(axis), found));
    }
  return found;
}

// What has the same right operand comes last, and finds that in the cache. So does what stores to
// the same lines, which two threads would take from each other.
Nest *add_items(const Kernel *kernel, const Product *product, int64_t columns) {
  Nest *nest = kernel->root;
  Axes interleaved = interleaved_axes(product);
  Axes batch = axes_without(batch_of(product), interleaved);
  FOR_EACH (axis, batch)
    if (!splits_operands(product->stage, axis, product->columns))
      nest = add_step(nest, axis, 1, ROLE_PARALLEL);
  nest = add_step(nest, product->columns, columns, ROLE_PARALLEL);
  FOR_EACH (axis, batch)
    if (splits_operands(product->stage, axis, product->columns))
      nest = add_step(nest, axis, 1, ROLE_PARALLEL);
  FOR_EACH (axis, interleaved)
    nest = add_step(nest, axis, 1, ROLE_PARALLEL);
  return nest;
}

static Nest *add_blocks(const Kernel *kernel, const Product *product, const Worker *worker) {
  if (!worker->keeps_left)
    return nest_add_loop(add_items(kernel, product, worker->columns), product->rows, worker->rows,
                         ROLE_PARALLEL);
  Nest *nest = kernel->root;
  Axes batch = without_sides(kernel->rows, product);
  FOR_EACH (axis, batch)
    nest = add_step(nest, axis, 1, ROLE_PARALLEL);
  nest = nest_add_loop(nest, product->rows, worker->rows, ROLE_PARALLEL);
  return add_step(nest, product->columns, worker->columns, ROLE_PARALLEL);
}

// Cuts the reduced axes into blocks, and leaves out the loops that would run once. A pack's loads
// are safe only where there are terms, so an axis that may be empty keeps its loop. So does a
// ragged one, which then bounds the packs.
static Nest *add_term_blocks(Nest *parent, const Product *product, const Worker *worker) {
  Ir *ir = product->rows->end->ir;
  Axes reduced = product->stage->reduced;
  const Index *one = index_constant(ir, 1);
  const Index *most = index_constant(ir, worker->terms);
  FOR_EACH (axis, reduced) {
    Axes inner = {reduced.items + axis_at + 1, reduced.count - axis_at - 1, 0};
    const Index *step = index_div(most, index_max(count_points(ir, inner), one));
    step =
        index_max(reduced.count > 1 ? index_min(step, count_points(ir, axes_of(axis))) : step, one);
    if (worker->pipeline_stages || axis_is_ragged(axis) ||
        !prove_at_most(NULL, axis_extent(axis), step) ||
        !prove_at_most(NULL, one, axis_extent(axis)))
      parent = nest_add_loop(parent, axis, step, ROLE_SERIAL);
  }
  parent->pipeline_stages = worker->pipeline_stages;
  return parent;
}

Nest *add_row_tiles(Nest *parent, const Product *product) {
  Nest *loop = add_step(parent, product->rows, product->tile.unroll_factor, ROLE_SERIAL);
  loop->tail = TAIL_PREDICATE;
  return loop;
}

static bool stores_along(Stages stages, const Var *axis) {
  Accesses accesses = accesses_of(stages);
  FOR_EACH (access, accesses)
    if (access.is_store && !is_contiguous(access.offset, axis))
      return false;
  return true;
}

void plan_blocks(const Kernel *kernel, const Product *product, const Worker *worker) {
  bool has_tiles = product->tile.lane;
  Nest *item = add_blocks(kernel, product, worker);
  Nest *block = add_term_blocks(item, product, worker);
  // The packs are the kernel's first stages. One on the left is made for each tile of rows, unless
  // it will be made at compile time.
  Stages packs = {kernel->stages.items, product->left.count + product->right.count, 0};
  Stages for_tiles = {0};
  FOR_EACH (pack, packs)
    if (has_tiles && axes_contain(pack->axes, product->rows) && !is_packed_at_compile_time(pack))
      PUSH(product->rows->end->ir->arena, for_tiles, pack);
    else
      worker->add_pack(worker, block, product, pack);
  Nest *rows = has_tiles ? add_row_tiles(block, product) : block;
  FOR_EACH (pack, for_tiles)
    worker->add_pack(worker, rows, product, pack);
  int64_t width = tile_extent(product->tile, product->columns);
  Nest *tile = has_tiles ? add_step(rows, product->columns, width, ROLE_SERIAL) : rows;
  Nest *terms = worker->add_update(worker, tile, product);
  // A tile that has had all its terms is finished while it is still in registers.
  bool is_whole = block == item && stores_along(product->epilogue, product->columns);
  if (has_tiles && block != item)
    terms->accumulator = ACCUMULATOR_PARTIAL;
  worker->add_epilogue(worker, is_whole ? tile : item, product);
}
