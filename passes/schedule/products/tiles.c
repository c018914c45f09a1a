// A tile of a contraction's result stays in registers while it takes in terms. Each part of the
// update that depends on only one of the two axes is computed ahead, into a packed local; that
// covers layouts, conversions, padding and any other prologue alike.
#include <math.h>

#include "ir/schedule/choices.h"
#include "ir/tensor/rewrite.h"
#include "passes/estimate.h"
#include "passes/schedule/contraction.h"
#include "passes/schedule/cost/cost.h"
#include "passes/schedule/cutoffs.h"
#include "passes/schedule/products/products.h"

enum { FEW_TERMS = 4, SMALL_WINDOW = 9, MOST_COPIES = 8, BUSY_STATES = 8 };

static bool runs_along_terms(const Product *product, const Expr *load) {
  FOR_EACH (axis, product->stage->reduced)
    if (is_contiguous(load->indices[0], axis))
      return true;
  return false;
}

// A load can be taken from where it lies if it is broadcast, or if it runs along the lanes. That is
// the guess on the left if it runs along the terms. On the right it is for a window, which slides
// along the same elements as the columns, so that a pack would repeat each.
static bool needs_pack(const Product *product, const Expr *part) {
  if (part->kind == EXPR_LOAD && tensor_is_local(part->tensor))
    return false;
  bool is_right = axes_contain(part->axes, product->columns);
  if (!is_plain_load(part) || is_large_const(part) ||
      (is_right && (is_const_load(part) || !is_contiguous(part->indices[0], product->columns))))
    return true;
  Choice choice = is_right ? CHOICE_PACK_RIGHT : CHOICE_PACK_LEFT;
  return pick(part->ir, choice, options_between(choice, 0, 1), !runs_along_terms(product, part));
}

void pack_operands(Product *product) {
  Rewriter rewriter = rewriter_create(product->rows->end->ir, NULL, NULL);
  Exprs parts = contraction_parts(product->stage, product->rows, product->columns);
  const Expr *cutoff = find_cutoff(product->stage);
  FOR_EACH (part, parts) {
    if (!needs_pack(product, part))
      continue;
    pack_part(product, &rewriter, part, axes_among(stage_domain(product->stage), part->axes));
    // The tiles of rows past a length are still skipped.
    if (cutoff && cutoff_axis(cutoff) == product->rows &&
        !axes_without(cutoff->axes, part->axes).count)
      map_put(&rewriter.done, part, expr_guard(map_get(&rewriter.done, part), cutoff));
  }

  rewrite_stage(&rewriter, product->stage);
}

bool pack_kernel(Kernel *kernel, const Target *target) {
  if (count_packs(kernel))
    return false;
  Product product = product_of(kernel, target);
  pack_operands(&product);
  kernel->stages = stages_joined(stages_joined(product.right, product.left), kernel->stages);
  return product.right.count + product.left.count > 0;
}

// The last tile repeats its last row, so fewer copies may waste less. Too few wait on themselves.
static int fit_copies(const Var *rows, int most, int vectors) {
  double extent = typical_extent(rows);
  if (!index_as_constant(axis_extent(rows), &(int64_t){0}) && extent > most)
    return most;
  int best = most;
  double least = INFINITY;
  for (int copies = most; copies >= 1; copies--) {
    double each = fmax(copies, (double)BUSY_STATES / vectors) + 0.4 + 0.01 * copies;
    double cost = ceil(extent / copies) * each;
    best = cost < least ? copies : best;
    least = fmin(cost, least);
  }
  return best;
}

// The registers that an update needs, besides its state and the right operand.
static int temporaries_of(const Expr *update) {
  if (update->kind == EXPR_PRIM && matrix_unit_of_dot(update->prim, update->type))
    return 2;
  return expr_is_prim(update, PRIM_FMA) ? 1 : 4;
}

static int vectors_in_panel(const Target *target) {
  return target->vector_registers >= 32 ? 4 : 2;
}

Tiling vector_tile(const Product *product, int widest) {
  const Target *target = product->target;
  Tiling tile = {.lane = product->columns,
                 .lanes = count_lanes(stages_of(product->stage), target),
                 .jam = product->rows};
  double most = fmin(2 * (double)axis_extent(tile.lane)->range.high - 1, widest) / tile.lanes;
  Options options = options_between(CHOICE_TILE_VECTORS, 1, (int)most);
  int guess = (int)fmin(vectors_in_panel(target), LAST(options));
  // A large const has one width of panels, whatever the sizes.
  FOR_EACH (pack, product->right)
    options = large_const_of(pack) ? (Options){{guess}, 1} : options;
  tile.vectors = pick(product->rows->end->ir, CHOICE_TILE_VECTORS, options, guess);
  return tile;
}

// The guess is that the states fill the registers that the operands leave free.
Tiling register_tile(const Product *product, int widest) {
  const Target *target = product->target;
  Tiling tile = vector_tile(product, widest);
  const Field *field = &product->stage->fields[0];
  int spare = tile.vectors + temporaries_of(field->value);
  int registers = (tile.lanes * type_bytes(field->tensor->type) + target->vector_bytes - 1) /
                  target->vector_bytes;
  int states = product->stage->field_count > 1 ? 3 * registers : registers;
  int most = (target->vector_registers - spare) / (tile.vectors * states);
  most = most > MOST_COPIES ? MOST_COPIES : most < 2 ? 2 : most;
  double rows = fmin((double)axis_extent(tile.jam)->range.high, 2 * MOST_COPIES);
  tile.copies =
      pick(tile.jam->end->ir, CHOICE_TILE_ROWS, options_between(CHOICE_TILE_ROWS, 1, (int)rows),
           fit_copies(tile.jam, most, tile.vectors));
  return tile;
}

Tiling tile_lanes(const Product *product) {
  Tiling tile = product->tile;
  return (Tiling){.lane = tile.lane, .lanes = tile.lanes, .vectors = tile.vectors};
}

// Memory that runs along another axis is transposed a strip of columns at a time.
static Nest *add_strips(Nest *parent, Stages stages, Axes axes, Tiling tiling) {
  Axes lane = axes_of(tiling.lane);
  Axes others = order_loops(stages, axes_without(axes, lane), tiling);
  Axes order = tiling.jam ? axes_joined(lane, others) : axes_joined(others, lane);
  return add_tile(add_loops(parent, stages, order, tiling, 0), stages, tiling);
}

Nest *add_along_columns(Nest *parent, const Product *product, Stages stages, Axes axes) {
  return add_cheapest_nest(
      parent, (TileSpace){stages, product->target, .jams = axes, .fixed = tile_lanes(product)},
      add_strips);
}

// A large const has the same panels on the left as on the right, so a library holds it once.
void add_pack(Nest *parent, const Product *product, Stage *pack, Axes points) {
  Axes axes = axes_without(pack->axes, points);
  if (!axes_contain(pack->axes, product->columns) && is_large_const(pack->fields[0].value)) {
    int lanes = count_lanes(stages_of(product->stage), product->target);
    Tiling tiling = {product->rows, lanes, .vectors = vectors_in_panel(product->target)};
    add_strips(parent, stages_of(pack), axes, tiling)->body.items[0].compute->local =
        (Local){MEMORY_PRIVATE, LOCAL_PANELS, tile_extent(tiling, product->rows)};
    return;
  }
  if (!axes_contain(pack->axes, product->columns)) {
    add_nest(parent, stages_of(pack), axes, product->target);
    return;
  }
  // That of a const is made at compile time, so its loops are not worth a search.
  Nest *lanes = is_const_load(pack->fields[0].value)
                    ? add_strips(parent, stages_of(pack), axes, tile_lanes(product))
                    : add_along_columns(parent, product, stages_of(pack), axes);
  lanes->body.items[0].compute->local =
      (Local){MEMORY_PRIVATE, LOCAL_PANELS, tile_extent(product->tile, product->columns)};
}

Nest *add_copies(Nest *parent, const Var *axis, int count, Tail tail) {
  Nest *loop = add_step(parent, axis, 1, ROLE_UNROLLED);
  loop->count = count;
  loop->tail = tail;
  return loop;
}

// How many of the innermost reduced axes have at most so many points together, as a window has.
static int count_short_axes(Axes reduced, int most) {
  int count = 0;
  for (int64_t extent = 0; count + 1 < reduced.count; count++, most /= (int)extent)
    if (!index_as_constant(axis_extent(reduced.items[reduced.count - 1 - count]), &extent) ||
        extent < 1 || extent > most)
      break;
  return count;
}

// The last tile of rows repeats its last row, which spares a slow copy of the loops for the rest.
Nest *add_terms(Nest *parent, const Product *product) {
  Stages main = stages_of(product->stage);
  Axes reduced = product->stage->reduced;
  Options options = {{1}, 1};
  for (int most = FEW_TERMS, before = 0; most <= SMALL_WINDOW; most += SMALL_WINDOW - FEW_TERMS)
    if (count_short_axes(reduced, most) > before) {
      options_add(&options, most);
      before = count_short_axes(reduced, most);
    }
  Axes looped = reduced;
  looped.count -= count_short_axes(
      reduced, pick(LAST(reduced)->end->ir, CHOICE_TILE_TERMS, options, LAST(options)));
  Nest *nest = add_loops(parent, main, looped, product->tile, 0);
  for (int i = looped.count; i < reduced.count; i++)
    nest = add_copies(nest, reduced.items[i], (int)estimate_extent(reduced.items[i]), TAIL_AUTO);
  add_tile(add_copies(nest, product->rows, product->tile.copies, TAIL_CLAMP), main,
           tile_lanes(product));
  return LAST(parent->body).loop;
}

void add_tile_epilogue(Nest *parent, const Product *product, Stages stages) {
  add_tile(add_copies(parent, product->rows, product->tile.copies, TAIL_AUTO), stages,
           tile_lanes(product));
}
