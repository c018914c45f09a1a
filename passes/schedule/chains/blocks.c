// The planner for chains. An item is a block of queries, and it sweeps over the keys in blocks. The
// lanes run along the queries throughout: then the other operands are only broadcast, and no lanes
// need merging. This is `relu(x @ a) @ b`:
//
//   parallel i step 64
//     packed = x[i, d]
//     serial j step 128
//       serial i step 16
//         tiles of s[i, j] += packed[i, d] * a[d, j], then h[i, j] = max(s[i, j], 0)
//         tiles of y[i, f] += h[i, j] * b[j, f]
//     store y[i, f]
//
// A fold is complete only when its sweep ends, so what reads it belongs to the next sweep. What two
// sweeps share then lives in the item, as whole rows of its queries.
#include "passes/schedule/chains/blocks.h"

#include "ir/schedule/choices.h"
#include "passes/estimate.h"
#include "passes/schedule/phases.h"
#include "passes/schedule/products/products.h"

enum { BLOCK_QUERIES = 64, BLOCK_KEYS = 128, WIDEST_QUERIES = 32 };
enum { LIGHT_STAGES = 12 }; // the cost of what a head's tile goes on to, while it is in registers
enum { HEAVY_STAGES = 96, TRANSPOSED_KEYS = 4 };

static bool is_head(const Blocking *blocking, const Stage *stage) {
  return stage->kind == STAGE_REDUCE && axes_contain(stage->axes, blocking->key);
}

static Axes features_of(const Blocking *blocking, const Stage *stage) {
  return axes_without(axes_without(stage->axes, blocking->batch), axes_of(blocking->query));
}

static bool is_tail(const Blocking *blocking, const Stage *stage) {
  return axes_contain(stage->reduced, blocking->key) && features_of(blocking, stage).count;
}

static Product tiled_product(const Blocking *blocking, Stage *stage) {
  Axes others = features_of(blocking, stage);
  Product product = {stage, LAST(others), blocking->query, .target = blocking->target};
  product.tile = register_tile(&product, WIDEST_QUERIES);
  if (blocking->lanes.lane) {
    product.tile.lanes = blocking->lanes.lanes;
    product.tile.vectors = blocking->lanes.vectors;
    product.tile.unroll_factor =
        is_head(blocking, stage) ? blocking->head_copies : product.tile.unroll_factor;
  }
  return product;
}

// The widest data sets the lanes. A block of keys is whole tiles of the heads.
Blocking choose_blocking(const Chain *chain, const Target *target) {
  Ir *ir = chain->key->end->ir;
  Blocking blocking = {target, axes_without(chain->rows, axes_of(chain->query)), chain->query,
                       .key = chain->key};
  Tiling lanes = {0};
  int copies = 1;
  FOR_EACH_REVERSED (stage, chain->stages) {
    if (!is_head(&blocking, stage) && !is_tail(&blocking, stage))
      continue;
    Product product = tiled_product(&blocking, stage);
    lanes = !lanes.lane || product.tile.lanes < lanes.lanes ? tile_lanes(&product) : lanes;
    copies = is_head(&blocking, stage) ? product.tile.unroll_factor : copies;
  }
  int64_t width = tile_extent(lanes, chain->query);
  int64_t queries = tuned(ir, CHOICE_BLOCK_COLUMNS, BLOCK_QUERIES);
  int64_t keys = tuned(ir, CHOICE_BLOCK_TERMS, BLOCK_KEYS);
  blocking.lanes = lanes;
  blocking.head_copies = copies;
  blocking.queries = queries < width ? width : queries;
  blocking.keys = (keys + copies - 1) / copies * copies;
  return blocking;
}

Nest *start_items(Kernel *kernel, const Blocking *blocking) {
  kernel->work = estimate_work(kernel->stages, blocking->lanes.lanes);
  Nest *item = kernel->root = NEW(stages_context(kernel->stages)->arena, Nest);
  FOR_EACH (axis, blocking->batch)
    item = add_step(item, axis, 1, ROLE_PARALLEL);
  return item;
}

// A const lies in panels, so that `pack-consts` can make its pack at compile time.
static void add_broadcast_packs(Nest *block, const Blocking *blocking, const Product *product) {
  FOR_EACH (copy, product->left) {
    Stages stages = stages_of(copy);
    Axes axes = axes_without(copy->axes, blocking->batch);
    if (!is_packed_at_compile_time(copy) || !axes_contain(axes, product->rows)) {
      add_nest(block, stages, axes, blocking->target);
      continue;
    }
    Tiling tiling = {product->rows, count_lanes(stages, blocking->target), .vectors = 1};
    Nest *lanes = add_tile(add_loops(block, stages, order_loops(stages, axes, tiling), tiling, 0),
                           stages, tiling);
    lanes->body.items[0].compute->local = (Local){MEMORY_PRIVATE, LOCAL_PANELS, tiling.lanes};
  }
}

// A head's packs of the queries serve all the blocks, and the other packs all the tiles of queries.
static Product *pack_for_sweep(Nest *item, const Blocking *blocking, Stages stages) {
  Product *products = NEW_ARRAY(stages_context(stages)->arena, Product, stages.count);
  FOR_EACH (stage, stages) {
    if (!is_head(blocking, stage) && !is_tail(blocking, stage))
      continue;
    products[stage_at] = tiled_product(blocking, stage);
    pack_operands(&products[stage_at]);
    if (is_head(blocking, stage))
      FOR_EACH (pack, products[stage_at].right)
        add_pack(item, &products[stage_at], pack, blocking->batch);
  }
  return products;
}

static Stages stages_from(Stages stages, int first, int count) {
  return (Stages){stages.items + first, count, 0};
}

static bool goes_along_keys(const Blocking *blocking, const Stage *stage) {
  return axes_contain(stage_domain(stage), blocking->key) && !is_head(blocking, stage) &&
         !is_tail(blocking, stage);
}

// Two keys at once keep a long formula from waiting on itself, unless it needs all the registers.
static void add_key_loop(Nest *tile, const Blocking *blocking, Stages stages) {
  Axes key = axes_of(blocking->key);
  Tiling tiling = blocking->lanes;
  bool is_heavy = body_cost(stages) > HEAVY_STAGES;
  tiling.transposes = needs_transposes(accesses_of(stages), blocking->query, blocking->key);
  tiling.vectors = is_heavy ? 1 : tiling.vectors;
  bool is_crowded = blocking->target->costs->reload > 0 && tiling.vectors > 2; // by its constants
  tiling.unroll_factor = tiling.transposes ? TRANSPOSED_KEYS : is_heavy || is_crowded ? 1 : 2;
  tiling.jam = blocking->key;
  if (tiling.vectors < blocking->lanes.vectors)
    tile = add_step(tile, blocking->query, tiling.lanes, ROLE_SERIAL);
  Nest *loop = add_loops(tile, stages, key, tiling, axis_is_plain(blocking->key) ? SUM_CHAIN : 0);
  if (loop->accumulator == ACCUMULATOR_OUTER)
    loop->accumulator = ACCUMULATOR_PARTIAL;
  add_tile(loop, stages, tiling);
}

// Each of these takes the first of the stages and some that follow, and returns how many in all.

// Sums are left to a loop that can keep them accurate.
static int add_head(Nest *tile, const Blocking *blocking, const Product *head, Stages stages) {
  int count = 1;
  while (count < stages.count && goes_along_keys(blocking, stages.items[count]) &&
         !stage_has_f32_sum(stages.items[count]) &&
         body_cost(stages_from(stages, 1, count)) <= LIGHT_STAGES)
    count++;
  Nest *keys = add_row_tiles(tile, head);
  keys->accumulator = count > 1 ? ACCUMULATOR_PARTIAL : ACCUMULATOR_OUTER;
  add_terms(keys, head);
  if (count > 1)
    add_tile_epilogue(keys, head, stages_from(stages, 1, count - 1));
  return count;
}

static int add_tail(Nest *tile, const Blocking *blocking, const Product *tail, Stages stages) {
  bool is_added_up = stages.count > 1 && !is_tail(blocking, stages.items[1]) &&
                     axes_same(stages.items[1]->axes, tail->stage->axes);
  Axes others = axes_without(features_of(blocking, tail->stage), axes_of(tail->rows));
  Nest *outer = add_loops(tile, stages_of(tail->stage), others, blocking->lanes, 0);
  if (tail->right.count)
    add_key_loop(outer, blocking, tail->right);
  Nest *features = add_row_tiles(outer, tail);
  add_terms(features, tail)->accumulator = ACCUMULATOR_PARTIAL;
  if (is_added_up)
    add_tile_epilogue(features, tail, stages_from(stages, 1, 1));
  return 1 + is_added_up;
}

static int add_along_keys(Nest *tile, const Blocking *blocking, Stages stages) {
  int count = 1;
  while (count < stages.count && goes_along_keys(blocking, stages.items[count]))
    count++;
  stages.count = count;
  add_key_loop(tile, blocking, stages);
  return count;
}

void add_sweep(Nest *item, const Blocking *blocking, const Var *axis, int64_t step, Stages stages) {
  const Product *products = pack_for_sweep(item, blocking, stages);
  Nest *block = add_step(item, axis, step, ROLE_SERIAL);
  for (int at = 0; at < stages.count; at++)
    add_broadcast_packs(block, blocking, &products[at]);
  Nest *tile =
      add_step(block, blocking->query, tile_extent(blocking->lanes, blocking->query), ROLE_SERIAL);
  tile->tail = TAIL_PREDICATE;
  for (int at = 0; at < stages.count;) {
    Stages rest = stages_from(stages, at, stages.count - at);
    const Stage *stage = stages.items[at];
    if (is_head(blocking, stage))
      at += add_head(tile, blocking, &products[at], rest);
    else if (is_tail(blocking, stage))
      at += add_tail(tile, blocking, &products[at], rest);
    else if (goes_along_keys(blocking, stage))
      at += add_along_keys(tile, blocking, rest);
    else
      add_tile(tile, stages_from(stages, at++, 1), blocking->lanes);
  }
}

void add_row_stages(Nest *item, const Blocking *blocking, Stages stages) {
  Product along = {.rows = blocking->key,
                   .columns = blocking->query,
                   .target = blocking->target,
                   .tile = blocking->lanes};
  Phases phases = stages.count ? find_phases(stages, blocking->batch) : (Phases){0};
  FOR_EACH (phase, phases)
    add_along_columns(item, &along, phase.stages, phase.axes);
}

void finish_items(Kernel *kernel) {
  Computes leaves = nest_computes(kernel->root);
  kernel->stages = (Stages){0};
  FOR_EACH (leaf, leaves)
    PUSH(stage_context(leaf->stage)->arena, kernel->stages, (Stage *)leaf->stage);
}

// A reduction runs as early as it can, and what is by rows and keys as late, so that it is kept for
// less long. Returns the number of sweeps.
static int number_sweeps(const Chain *chain, Map *sweeps) {
  int count = 0;
  FOR_EACH (stage, chain->stages) {
    int sweep = 0;
    Tensors inputs = stage_inputs(stage);
    FOR_EACH (input, inputs)
      if (input->stage) {
        int ready = *MAP_RECORD(sweeps, input->stage, int) +
                    axes_contain(input->stage->reduced, chain->key);
        sweep = ready > sweep ? ready : sweep;
      }
    *MAP_RECORD(sweeps, stage, int) = sweep;
    count = axes_contain(stage->reduced, chain->key) && sweep >= count ? sweep + 1 : count;
  }
  Map needed = {.arena = sweeps->arena};
  FOR_EACH_REVERSED (stage, chain->stages) {
    if (is_by_keys(part_of(chain, stage)) && map_get(&needed, stage))
      map_put(sweeps, stage, map_get(&needed, stage));
    const int *sweep = map_get(sweeps, stage);
    Tensors inputs = stage_inputs(stage);
    FOR_EACH (input, inputs) {
      const int *earliest = map_get(&needed, input->stage);
      if (!earliest || *sweep < *earliest)
        map_put(&needed, input->stage, sweep);
    }
  }
  return count;
}

// Stores wait for the end, since they may overwrite what a sweep reads.
bool plan_chain(Kernel *kernel, const Target *target) {
  Chain chain;
  if (!is_taken_in_blocks(kernel, &chain))
    return false;
  Ir *ir = chain.key->end->ir;
  ir->position = kernel->stages.items[0]->position;
  Map sweeps = {.arena = ir->arena};
  int count = number_sweeps(&chain, &sweeps);
  Stages(*parts)[PART_NONE] = arena_alloc(ir->arena, (size_t)(count + 1) * sizeof *parts);
  FOR_EACH (stage, chain.stages) {
    ChainPart part = part_of(&chain, stage);
    int sweep = *MAP_RECORD(&sweeps, stage, int);
    if (part == PART_FINISH || stage_is_store(stage) || sweep >= count)
      PUSH(ir->arena, parts[count][PART_ROW], stage);
    else
      PUSH(ir->arena, parts[sweep][part == PART_FOLD ? PART_MAP : part], stage);
  }
  Blocking blocking = choose_blocking(&chain, target);
  Nest *item =
      add_step(start_items(kernel, &blocking), chain.query, blocking.queries, ROLE_PARALLEL);
  for (int sweep = 0; sweep < count; sweep++) {
    const Stages *own = parts[sweep];
    add_row_stages(item, &blocking, own[PART_ROW]);
    add_sweep(item, &blocking, chain.key, blocking.keys,
              stages_joined(stages_joined(own[PART_HEAD], own[PART_MAP]), own[PART_TAIL]));
  }
  add_row_stages(item, &blocking, parts[count][PART_ROW]);
  finish_items(kernel);
  return true;
}
