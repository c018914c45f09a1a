// Grouped products, as in MegaBlocks. Where data picks each row's right operand, no two rows can
// share a tile:
//
//     y[t, n] = sum(x[t, k] * w[e[t], k, n] for k)
//
// So the rows are sorted by that key, and distributed over blocks that each have one. Then
//
//     z[b, r, n] = sum(x[row[b, r], k] * w[key[b], k, n] for k)     y[t, n] = z[block[t], at[t], n]
//
// is a batch of plain products. A key's last block is partly used, and the rest of it is skipped.
#include "ir/tensor/conditions.h"
#include "passes/guards/logic.h"
#include "passes/schedule/contraction.h"
#include "passes/tensor/tensor.h"

enum { BLOCK_ROWS = 96, ROWS_FOR_A_KEY = 4, POINTS_FOR_A_ROW = 4096, FEWEST_COLUMNS = 8 };

typedef struct Router {
  Ir *ir;
  const Stage *product;
  const Index *key, *keys; // the subscript from data, and its dimension
  const Expr *is_read;     // the part of its load's guard that varies with the rows
  Axes rows;               // those that the key depends on
  const Index *row_count, *block_count;
  const Expr *only_if;
  Stages added;
  const Index *block_key; // while the product is rewritten
  const Expr *is_used;
} Router;

// For each slot of each block its row, for each row its slot, and for each block its key and
// length.
typedef struct Routes {
  Tensor *row, *slot, *key, *used;
} Routes;

static bool is_keyed(const Router *router, const Expr *load, int dimension) {
  return load->indices[dimension] == router->key &&
         prove_equal(NULL, load->tensor->shape[dimension], router->keys);
}

// The parts of a guard that use the rows, or those that do not.
static const Expr *guard_parts(const Router *router, const Expr *load, bool uses_rows) {
  Exprs parts = load_guard(load) ? parts_of(load_guard(load), PRIM_AND) : (Exprs){0};
  FOR_EACH (part, parts)
    parts.items[part_at] = axes_meet(part->axes, router->rows) == uses_rows ? part : NULL;
  return all_of(parts);
}

// An operand whose only link to the rows is one subscript from data.
static bool find_key(Router *router, const Expr *load) {
  const Stage *stage = router->product;
  for (int i = 0; axes_meet(load->axes, stage->reduced) && i < load->index_count; i++) {
    router->key = load->indices[i];
    router->keys = load->tensor->shape[i];
    router->rows = axes_among(stage->axes, router->key->axes);
    router->is_read = guard_parts(router, load, true);
    bool is_alone = router->key->has_values && router->rows.count &&
                    router->rows.count == router->key->axes.count &&
                    !(router->is_read && axes_without(router->is_read->axes, router->rows).count);
    for (int j = 0; j < load->index_count; j++)
      is_alone &= j == i || !axes_meet(load->indices[j]->axes, router->rows);
    if (is_alone)
      return true;
  }
  return false;
}

static Stage *add_stage(Router *router, StageKind kind, Axes axes, Axes reduced) {
  PUSH(router->ir->arena, router->added, stage_create(router->ir, kind, axes, reduced));
  LAST(router->added)->only_if = router->only_if;
  return LAST(router->added);
}

static Tensor *add_map(Router *router, const char *name, Axes axes, const Expr *value) {
  return stage_add_field(add_stage(router, STAGE_MAP, axes, (Axes){0}), name, value, NULL, NULL);
}

static const Index *entry(Tensor *table, const Index *at) {
  return expr_to_subscript(expr_load(table, &at, NULL));
}

// A table of zeros, in which each point of `axis` stores a value.
static Tensor *add_table(Router *router, const char *name, const Index *size, const Var *axis,
                         const Index *at, const Expr *value) {
  Tensor *zeros =
      add_map(router, name, axes_of(axis_create("i", size)), expr_int(router->ir, TYPE_I64, 0));
  Stage *scatter = add_stage(router, STAGE_SCATTER, axes_of(axis), (Axes){0});
  scatter->base = zeros;
  scatter->subscripts[0] = at;
  return stage_add_field(scatter, name, value, NULL, NULL);
}

// For each key, the sum of the counts up to its own, each rounded up to a multiple of `unit`.
static Tensor *add_ends(Router *router, Tensor *counts, int unit) {
  Ir *ir = router->ir;
  Axes key = axes_of(axis_create("key", router->keys));
  const Expr *state = expr_state(ir, TYPE_I64, 0);
  const Index *count = entry(counts, key.items[0]->index);
  const Expr *rounded =
      expr_index(index_times(index_ceil_div(count, index_constant(ir, unit)), unit));
  return stage_add_field(add_stage(router, STAGE_SCAN, key, key), "ends",
                         expr_binary(PRIM_ADD, state, rounded), expr_int(ir, TYPE_I64, 0),
                         expr_binary(PRIM_ADD, state, expr_other(ir, TYPE_I64, 0)));
}

// Puts the digits of a row's number for the axes of the rows.
static Rewriter at_row(const Router *router, const Index *number) {
  Rewriter rewriter = rewriter_create(router->ir, NULL, NULL);
  FOR_EACH_REVERSED (axis, router->rows) {
    const Index *extent = index_max(axis->end, index_constant(router->ir, 1));
    map_put(&rewriter.vars, axis, axis_at ? index_mod(number, extent) : number);
    number = index_div(number, extent);
  }
  return rewriter;
}

static const Var *new_row(const Router *router) {
  return axis_create("row", router->row_count);
}

// A row that reads no operand goes with the first.
static Tensor *add_keys(Router *router) {
  const Var *row = new_row(router);
  Rewriter rewriter = at_row(router, row->index);
  const Expr *key = expr_index(router->key);
  if (router->is_read)
    key = expr_select(router->is_read, key, expr_int(router->ir, TYPE_I64, 0));
  return add_map(router, "keys", axes_of(row), rewrite_expr(&rewriter, key));
}

static Tensor *add_slots(Router *router, Tensor *keys) {
  Ir *ir = router->ir;
  const Var *row = new_row(router);
  Tensor *order =
      stage_add_field(add_stage(router, STAGE_SORT, axes_of(new_row(router)), axes_of(row)),
                      "order", tensor_at(keys, axes_of(row)), NULL, NULL);
  row = new_row(router);
  Tensor *counts =
      add_table(router, "counts", router->keys, row, entry(keys, row->index),
                expr_binary(PRIM_ADD, expr_state(ir, TYPE_I64, 0), expr_int(ir, TYPE_I64, 1)));
  Tensor *tight = add_ends(router, counts, 1);
  Tensor *padded = add_ends(router, counts, BLOCK_ROWS);
  row = new_row(router);
  const Index *own = entry(order, row->index);
  const Index *key = entry(keys, own);
  const Index *padding =
      index_mod(index_times(entry(counts, key), -1), index_constant(ir, BLOCK_ROWS));
  const Index *shift = index_sub(index_sub(entry(padded, key), entry(tight, key)), padding);
  return add_table(router, "slots", router->row_count, row, own,
                   expr_index(index_add(row->index, shift)));
}

static Routes add_routes(Router *router) {
  Ir *ir = router->ir;
  const Index *size = index_constant(ir, BLOCK_ROWS);
  Tensor *keys = add_keys(router);
  Routes routes = {.slot = add_slots(router, keys)};
  const Var *row = new_row(router);
  routes.row = add_table(router, "rows", index_mul(router->block_count, size), row,
                         entry(routes.slot, row->index), expr_index(row->index));
  row = new_row(router);
  routes.key =
      add_table(router, "block_keys", router->block_count, row,
                index_div(entry(routes.slot, row->index), size), tensor_at(keys, axes_of(row)));
  row = new_row(router);
  routes.used = add_table(
      router, "used", router->block_count, row, index_div(entry(routes.slot, row->index), size),
      expr_binary(PRIM_ADD, expr_state(ir, TYPE_I64, 0), expr_int(ir, TYPE_I64, 1)));
  return routes;
}

static const Expr *read_by_block(Rewriter *rewriter, const Expr *load) {
  const Router *router = rewriter->state;
  if (load->kind != EXPR_LOAD || !axes_meet(load->axes, router->product->reduced) ||
      !axes_meet(load->axes, router->rows))
    return load;
  const Index *subscripts[MAX_RANK];
  bool has_key = false;
  for (int i = 0; i < load->index_count; i++) {
    has_key |= is_keyed(router, load, i);
    subscripts[i] = is_keyed(router, load, i) ? router->block_key : load->indices[i];
  }
  bool is_shared = has_key && guard_parts(router, load, true) == router->is_read;
  return is_shared
             ? expr_load(load->tensor, subscripts, guard_parts(router, load, false))
             : expr_load(load->tensor, load->indices, expr_both(load_guard(load), router->is_used));
}

// NULL if its blocks would be no contraction either.
static Tensor *add_blocks(Router *router, Routes routes) {
  const Stage *product = router->product;
  const Var *block = axis_create("block", router->block_count);
  const Var *at = axis_create("row", index_constant(router->ir, BLOCK_ROWS));
  Axes axes = axes_joined(axes_joined(axes_of(block), axes_of(at)),
                          axes_without(product->axes, router->rows));
  router->block_key = entry(routes.key, block->index);
  router->is_used =
      expr_binary(PRIM_LT, expr_index(at->index), tensor_at(routes.used, axes_of(block)));
  Rewriter sharer = rewriter_create(router->ir, read_by_block, router);
  Rewriter mover = at_row(
      router, entry(routes.row, index_add(index_times(block->index, BLOCK_ROWS), at->index)));
  Field field = product->fields[0];
  Stage *stage = add_stage(router, STAGE_REDUCE, axes, product->reduced);
  Tensor *blocks = stage_add_field(stage, field.tensor->name,
                                   rewrite_expr(&mover, rewrite_expr(&sharer, field.value)),
                                   field.initial, field.merge);
  return splits_operands(stage, at, LAST(axes)) ? blocks : NULL;
}

static const Expr *read_own_slot(const Router *router, Routes routes, Tensor *blocks) {
  const Index *row = index_constant(router->ir, 0);
  FOR_EACH (axis, router->rows)
    row = index_add(index_mul(row, axis->end), axis->index);
  const Index *slot = entry(routes.slot, row);
  const Index *size = index_constant(router->ir, BLOCK_ROWS);
  const Index *subscripts[MAX_RANK] = {index_div(slot, size), index_mod(slot, size)};
  axes_as_subscripts(axes_without(router->product->axes, router->rows), subscripts + 2);
  return expr_load(blocks, subscripts, NULL);
}

static const Index *points_of(Ir *ir, Axes axes) {
  const Index *points = index_constant(ir, 1);
  FOR_EACH (axis, axes)
    points = index_times_size(points, axis->end);
  return points;
}

// Sets the counts, and returns whether grouping pays.
static const Expr *measure(Router *router) {
  Ir *ir = router->ir;
  const Index *one = index_constant(ir, 1);
  const Stage *product = router->product;
  router->row_count = points_of(ir, router->rows);
  const Index *least = index_times(index_max(router->keys, one), ROWS_FOR_A_KEY);
  router->block_count =
      index_add(index_div(router->row_count, index_constant(ir, BLOCK_ROWS)), router->keys);
  const Expr *parts[] = {
      condition_less(index_constant(ir, 0), router->keys),
      condition_at_most(least, router->row_count),
      condition_at_most(index_constant(ir, FEWEST_COLUMNS), LAST(product->axes)->end),
      condition_at_most(index_constant(ir, POINTS_FOR_A_ROW),
                        points_of(ir, axes_without(stage_domain(product), router->rows)))};
  for (int i = 0; i < COUNT_OF(parts); i++)
    parts[i] = decide(NULL, parts[i]) == ALWAYS ? NULL : parts[i];
  const Expr *pays = all_of((Exprs){parts, COUNT_OF(parts), 0});
  return pays ? pays : expr_bool(ir, true);
}

static bool may_route(Router *router) {
  const Stage *stage = router->product;
  if (stage->kind != STAGE_REDUCE || stage->field_count != 1 || stage->directives.count ||
      stage->only_if || stage->axes.count == MAX_RANK || !axes_are_plain(stage_domain(stage)) ||
      find_contraction(stage, &(const Var *){0}, &(const Var *){0}))
    return false;
  Exprs loads = stage_loads(stage);
  FOR_EACH (load, loads)
    if (find_key(router, load) && !axes_contain(router->rows, LAST(stage->axes)))
      return true;
  return false;
}

// Where sizes are open, the product stays for the calls that have too few rows.
static bool route(Function *function, Stage *product) {
  Ir *ir = function->ir;
  Router router = {ir, .product = product};
  ir->position = product->position;
  const Expr *pays = may_route(&router) ? measure(&router) : NULL;
  Verdict verdict = pays ? decide(NULL, pays) : NEVER;
  if (verdict == NEVER)
    return false;
  router.only_if = verdict == ALWAYS ? NULL : pays;
  Routes routes = add_routes(&router);
  Tensor *blocks = add_blocks(&router, routes);
  if (!blocks)
    return false;
  Tensor *result = product->fields[0].tensor;
  Stage *gather = result->stage =
      add_stage(&router, verdict == ALWAYS ? STAGE_MAP : STAGE_SCATTER, product->axes, (Axes){0});
  gather->fields[gather->field_count++] =
      (Field){.tensor = result, read_own_slot(&router, routes, blocks)};
  if (verdict == UNKNOWN) {
    gather->base = product->fields[0].tensor =
        tensor_create(ir, result->name, result->type, result->shape, result->rank);
    gather->base->stage = product;
    gather->is_injective = true;
    axes_as_subscripts(gather->axes, gather->subscripts);
    product->only_if = expr_unary(PRIM_NOT, pays);
    PUSH(ir->arena, function->stages, product);
  }
  FOR_EACH (stage, router.added)
    PUSH(ir->arena, function->stages, stage);
  return true;
}

bool route_rows(Variant *variant) {
  Function *function = variant->body;
  if (variant->target.is_gpu)
    return false;
  Stages all = function->stages;
  function->stages = (Stages){0};
  FOR_EACH (stage, all)
    if (!route(function, stage))
      PUSH(function->ir->arena, function->stages, stage);
  return function->stages.count > all.count;
}
