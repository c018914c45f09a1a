// The micro-kernel and packing of Goto's algorithm (Goto and van de Geijn; BLIS). A tile of a
// contraction's result stays in registers while it runs along the reduction dimension. Each part of
// the update that depends on only one of the two axes is first copied into a packed local, which
// covers layouts, conversions, padding and any other prologue alike:
//
//   y[i, j] += x[i, k] * f32(w[j, k])   becomes   packed[k, j] = f32(w[j, k]), in panels of 16
//   columns
//                                                 for each 6 rows by 16 columns, for k:
//                                                   y[i, j] += x[i, k] * packed[k, j]
#include <math.h>

#include "ir/schedule/choices.h"
#include "ir/tensor/rewrite.h"
#include "passes/estimate.h"
#include "passes/schedule/contraction.h"
#include "passes/schedule/cost/cost.h"
#include "passes/schedule/cutoffs.h"
#include "passes/schedule/products/panels.h"
#include "passes/schedule/products/products.h"

enum { FEW_TERMS = 4, SMALL_WINDOW = 9, MOST_COPIES = 8, BUSY_STATES = 8, MANY_ROWS = 24 };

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
  part = expr_is_prim(part, PRIM_BITCAST) ? part->operands[0] : part;
  if (part->kind == EXPR_LOAD && tensor_is_local(part->tensor))
    return false;
  bool is_right = axes_contain(part->axes, product->columns);
  if (!is_plain_load(part) || (is_right && !is_contiguous(part->indices[0], product->columns)))
    return true;
  Choice choice = is_right ? CHOICE_PACK_RIGHT : CHOICE_PACK_LEFT;
  return pick(part->ir, choice, options_between(choice, 0, 1), !runs_along_terms(product, part));
}

// Panels of narrow numbers may be decoded at each use, which suits few rows, or once for a block.
static bool needs_decoding_ahead(const Product *product, const Expr *part) {
  Exprs nodes = expr_nodes(part);
  FOR_EACH (node, nodes)
    if (node->kind == EXPR_LOAD && !tensor_is_local(node->tensor) &&
        axes_contain(node->axes, product->columns) &&
        !is_contiguous(node->indices[0], product->columns))
      return true;
  return axes_contain(part->axes, product->rows) ||
         pick(part->ir, CHOICE_PACK_RIGHT, options_between(CHOICE_PACK_RIGHT, 0, 1),
              typical_extent(product->rows) >= MANY_ROWS);
}

static Axes pack_axes(const Product *product, const Expr *part) {
  return axes_among(product_domain(product), part->axes);
}

static bool takes_words_apart(const Expr *part) {
  const Var *last = part->axes.count ? LAST(part->axes) : NULL;
  Exprs nodes = last && axis_is_called(last, WORD_PARTS) ? expr_nodes(part) : (Exprs){0};
  FOR_EACH (node, nodes)
    if (node->kind == EXPR_LOAD && is_large_const(node->tensor) && !axes_contain(node->axes, last))
      return true;
  return false;
}

// Has the rewriter replace the parts that are packed at compile time: the largest that take no
// more memory than their consts. A small load that is only broadcast stays where it is.
static void pack_consts_in(Product *product, Rewriter *rewriter, Statics *statics,
                           const Expr *part) {
  bool is_right = axes_contain(part->axes, product->columns);
  if (!part->has_loads || map_get(&rewriter->done, part) ||
      (!is_right && !axes_contain(part->axes, product->rows)))
    return;
  Stage probe = {STAGE_MAP, .axes = pack_axes(product, part), .field_count = 1,
                 .fields = {{.value = part}}};
  double points = count_static_points(part->axes);
  if (is_packed_at_compile_time(&probe) && !takes_words_apart(part) &&
      is_pack_of_modest_size(part, probe.axes) &&
      (part->kind == EXPR_LOAD
           ? is_right || is_large_const(part->tensor)
           : points < LARGE_CONST / 4.0 ||
                 is_compact(points * type_bytes(part->type), source_bytes(statics, part)))) {
    pack_part(product, rewriter, part, probe.axes);
    return;
  }
  Exprs nodes = expr_nodes(part);
  bool has_large = false;
  FOR_EACH (node, nodes)
    has_large |= node->kind == EXPR_LOAD && is_large_const(node->tensor);
  for (int i = 0;
       part->kind == EXPR_PRIM && (has_large || is_static(statics, part)) && i < part->count; i++)
    pack_consts_in(product, rewriter, statics, part->operands[i]);
}

static bool reads_a_pack(const Expr *part, Stages packs) {
  Exprs nodes = expr_nodes(part);
  FOR_EACH (node, nodes)
    FOR_EACH (pack, packs)
      if (node->kind == EXPR_LOAD && node->tensor->stage == pack)
        return true;
  return false;
}

static void rewrite_product(Rewriter *rewriter, const Product *product) {
  if (product->inner)
    rewrite_stage(rewriter, product->inner);
  rewrite_stage(rewriter, product->stage);
}

void pack_operands(Product *product) {
  Ir *ir = product->rows->end->ir;
  Rewriter rewriter = rewriter_create(ir, NULL, NULL);
  Statics statics = statics_create(ir->scratch);
  Exprs parts = product_parts(product);
  FOR_EACH (part, parts)
    pack_consts_in(product, &rewriter, &statics, part);
  Stages ahead = stages_joined(product->right, product->left);
  if (ahead.count) {
    rewrite_product(&rewriter, product);
    rewriter = rewriter_create(ir, NULL, NULL);
    parts = product_parts(product);
  }
  const Expr *cutoff = find_cutoff(product->stage);
  FOR_EACH (part, parts) {
    if (!needs_pack(product, part) ||
        (reads_a_pack(part, ahead) && !needs_decoding_ahead(product, part)))
      continue;
    pack_part(product, &rewriter, part, pack_axes(product, part));
    // The tiles of rows past a length are still skipped.
    if (cutoff && cutoff_axis(cutoff) == product->rows &&
        !axes_without(cutoff->axes, part->axes).count)
      map_put(&rewriter.done, part, expr_guard(map_get(&rewriter.done, part), cutoff));
  }
  rewrite_product(&rewriter, product);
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

static int usual_vectors(const Target *target) {
  return target->vector_registers >= 32 ? 4 : 2;
}

Tiling vector_tile(const Product *product, int widest) {
  const Target *target = product->target;
  Tiling tile = {.lane = product->columns,
                 .lanes = count_lanes(stages_of(product->stage), target),
                 .jam = product->rows};

  double most = fmin(2 * (double)axis_extent(tile.lane)->range.high - 1, widest) / tile.lanes;
  Options options = options_between(CHOICE_TILE_VECTORS, 1, (int)most);
  int guess = (int)fmin(usual_vectors(target), LAST(options));

  tile.vectors = pick(product->rows->end->ir, CHOICE_TILE_VECTORS, options, guess);
  return tile;
}

// The guess is that the states fill the registers that the operands leave free.
Tiling register_tile(const Product *product, int widest) {
  const Target *target = product->target;
  Tiling tile = vector_tile(product, widest);
  const Field *field = &(product->inner ? product->inner : product->stage)->fields[0];
  int spare = tile.vectors + temporaries_of(field->value);
  int registers = (tile.lanes * type_bytes(field->tensor->type) + target->vector_bytes - 1) /
                  target->vector_bytes;
  int states = product->stage->field_count > 1 ? 3 * registers : registers;
  int most = (target->vector_registers - spare) / (tile.vectors * states);
  most = most > MOST_COPIES ? MOST_COPIES : most < 2 ? 2 : most;
  double rows = fmin((double)axis_extent(tile.jam)->range.high, 2 * MOST_COPIES);
  tile.unroll_factor =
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
  bool is_ahead = is_packed_at_compile_time(pack);
  if (!axes_contain(pack->axes, product->columns) && is_ahead) {
    Tiling tiling = {product->rows, count_lanes(stages_of(product->stage), product->target),
                     .vectors = 1};
    add_strips(parent, stages_of(pack), axes, tiling)->body.items[0].compute->local =
        (Local){MEMORY_PRIVATE, LOCAL_PANELS, tile_extent(tiling, product->rows)};
    return;
  }
  if (!axes_contain(pack->axes, product->columns)) {
    add_nest(parent, stages_of(pack), axes, product->target);
    return;
  }
  // That of a const is made at compile time, so its loops are not worth a search.
  Nest *lanes = is_ahead ? add_strips(parent, stages_of(pack), axes, tile_lanes(product))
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

// The loops over a stage's reduced axes. The last is always unrolled if a word's parts lie along
// it.
static Nest *add_reduced_loops(Nest *parent, const Product *product, Stage *stage) {
  Axes reduced = stage->reduced;
  bool has_parts = axis_is_called(LAST(reduced), WORD_PARTS);
  Options options = {{1}, 1};
  for (int most = FEW_TERMS, before = has_parts; most <= SMALL_WINDOW;
       most += SMALL_WINDOW - FEW_TERMS)
    if (count_short_axes(reduced, most) > before) {
      options_add(&options, most);
      before = count_short_axes(reduced, most);
    }
  int unrolled = count_short_axes(
      reduced, pick(LAST(reduced)->end->ir, CHOICE_TILE_TERMS, options, LAST(options)));
  Axes looped = reduced;
  looped.count -= unrolled ? unrolled : has_parts && count_short_axes(reduced, SMALL_WINDOW);
  Nest *nest = add_loops(parent, stages_of(stage), looped, product->tile, 0);
  for (int i = looped.count; i < reduced.count; i++)
    nest = add_copies(nest, reduced.items[i], (int)estimate_extent(reduced.items[i]), TAIL_AUTO);
  return nest;
}

// The last tile of rows repeats its last row, which spares a slow copy of the loops for the rest.
static void add_update(Nest *parent, const Product *product, Stage *stage) {
  add_tile(add_copies(parent, product->rows, product->tile.unroll_factor, TAIL_CLAMP),
           stages_of(stage), tile_lanes(product));
}

Nest *add_terms(Nest *parent, const Product *product) {
  Stage *stage = product->stage;
  Nest *nest = product->inner
                   ? add_loops(parent, stages_of(stage), stage->reduced, product->tile, 0)
                   : add_reduced_loops(parent, product, stage);
  if (product->inner)
    add_update(add_reduced_loops(nest, product, product->inner), product, product->inner);
  add_update(nest, product, stage);
  return LAST(parent->body).loop;
}

void add_tile_epilogue(Nest *parent, const Product *product, Stages stages) {
  add_tile(add_copies(parent, product->rows, product->tile.unroll_factor, TAIL_AUTO), stages,
           tile_lanes(product));
}
