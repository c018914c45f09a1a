// The planner for a sum that is weighted by a softmax. The keys are taken a block at a time, each
// shifted by the largest term so far, and the sums are rescaled when that grows. The lanes run
// along the queries throughout: then keys and values are only broadcast, and no lanes need merging.
#include <float.h>

#include "ir/schedule/choices.h"
#include "ir/tensor/conditions.h"
#include "passes/estimate.h"
#include "passes/schedule/chunks.h"
#include "passes/schedule/contraction.h"
#include "passes/schedule/copies.h"
#include "passes/schedule/phases.h"
#include "passes/schedule/products/products.h"
#include "passes/schedule/products/spans.h"

enum { BLOCK_QUERIES = 64, BLOCK_KEYS = 128, WIDEST_QUERIES = 32, FEW_QUERIES = 4 };
enum { LONGEST_SCORE = 8 * CONTRACTION_CHAIN, MOST_FEATURES = 1 << 15, STEPS_AFTER_SCORES = 5 };

// The stages that the `online` pass makes, and those that are added to them here.
typedef struct Chain {
  Stage *scores; // may be NULL
  Stage *term, *top, *weight, *total, *sum;
  Stage *running, *running_total, *running_sum;
  Stages after;
  MathMode math;
  Axes skipped;        // the ranges of keys that a chunk of queries does not visit
  Stages skipped_sums; // one for each
  const Var *query, *key, *feature, *chunk, *block;
  Axes batch;
} Chain;

static const Expr *result_of(const Stage *stage) {
  return tensor_at(stage->fields[0].tensor, stage->axes);
}

static bool has_form(const Stage *stage, Axes axes, Axes reduced) {
  return stage->kind == (reduced.count ? STAGE_REDUCE : STAGE_MAP) && stage->field_count == 1 &&
         axes_same(stage->axes, axes) && axes_same(stage->reduced, reduced);
}

static bool find_axes(Chain *chain, Axes rows) {
  Axes features = axes_without(chain->sum->axes, rows);
  if (chain->sum->reduced.count != 1 || !features.count ||
      !axes_are_plain(stage_domain(chain->sum)))
    return false;
  chain->key = chain->sum->reduced.items[0];
  chain->feature = LAST(features);
  FOR_EACH (row, rows)
    if (splits_operands(chain->sum, chain->feature, row) &&
        (!chain->scores || splits_operands(chain->scores, chain->key, row)) &&
        (!chain->query || estimate_extent(row) >= estimate_extent(chain->query)))
      chain->query = row;
  chain->batch = axes_without(rows, axes_of(chain->query));
  return chain->query != NULL;
}

// Later passes may have split the axes.
static bool find_chain(const Kernel *kernel, MathMode math, Chain *chain) {
  Stage **stages = kernel->stages.items;
  int count = 0;
  while (count < kernel->stages.count && stages[count]->is_online)
    count++;
  int first = count - STEPS_AFTER_SCORES;
  if (first != 0 && first != 1)
    return false;
  *chain = (Chain){first ? stages[0] : NULL,
                   stages[first],
                   stages[first + 1],
                   stages[first + 2],
                   stages[first + 3],
                   stages[first + 4],
                   .after = {stages + count, kernel->stages.count - count, 0},
                   .math = math};
  if (!find_axes(chain, kernel->rows))
    return false;
  Axes key = axes_of(chain->key);
  Axes points = stage_domain(chain->top);
  return has_form(chain->top, kernel->rows, key) && has_form(chain->total, kernel->rows, key) &&
         has_form(chain->term, points, (Axes){0}) && has_form(chain->weight, points, (Axes){0}) &&
         (!first || has_form(chain->scores, points, chain->scores->reduced));
}

// The shift so far, and the factor that brings earlier weights down to it. The shift starts finite,
// so that blocks which are all -inf get weights of 0.
static Stage *make_running_shift(const Chain *chain, const Expr *old_weight) {
  Ir *ir = old_weight->ir;
  DType type = old_weight->type;
  const Expr *term = result_of(chain->term);
  const Expr *top = result_of(chain->top);
  const Expr *shift = expr_replace(chain->top->fields[0].value, term, top);
  Rewriter rescaler = rewriter_create(ir, NULL, NULL);
  map_put(&rescaler.done, term, expr_state(ir, type, 0));
  map_put(&rescaler.done, top, shift);
  Stage *scan = stage_create(ir, STAGE_SCAN, axes_joined(chain->top->axes, axes_of(chain->block)),
                             axes_of(chain->block));
  stage_add_field(scan, "shift", shift,
                  expr_float(ir, type, type == TYPE_F32 ? -FLT_MAX : -DBL_MAX), NULL);
  stage_add_field(scan, "rescale", rewrite_expr(&rescaler, old_weight), expr_int(ir, type, 0),
                  NULL);
  return scan;
}

static Stage *make_running_sum(const Chain *chain, const Stage *part, const Target *target) {
  const Field *field = &part->fields[0];
  Ir *ir = field->value->ir;
  const Expr *state = expr_state(ir, field->tensor->type, 0);
  const Expr *rescale = tensor_at(chain->running->fields[1].tensor, chain->running->axes);
  Stage *stage = stage_create(ir, STAGE_REDUCE, part->axes, axes_of(chain->block));
  stage_add_field(stage, field->tensor->name,
                  target->has_fma ? expr_ternary(PRIM_FMA, state, rescale, result_of(part))
                                  : expr_binary(PRIM_ADD, expr_binary(PRIM_MUL, state, rescale),
                                                result_of(part)),
                  field->initial, NULL);
  return stage;
}

static void skip_keys(Chain *chain, const Index *begin, const Index *end) {
  if (chain->math != MATH_FAST && !prove_at_most(NULL, end, begin))
    PUSH(end->ir->arena, chain->skipped, axis_between(chain->key->name, begin, end));
}

// Each chunk of queries visits only the blocks of keys that its mask leaves.
static void cut_axes(Chain *chain, Rewriter *renamer, int64_t queries, int64_t keys) {
  Ir *ir = renamer->ir;
  Split split = cut_axis(chain->query, index_constant(ir, queries));
  Span span = unmasked_span(chain->term->fields[0].value, chain->key, chain->query,
                            (Span){split.within->begin, index_plus(split.within->begin, queries)},
                            chain->math);
  skip_keys(chain, chain->key->begin, index_min(span.begin, chain->key->end));
  skip_keys(chain, index_max(span.end, chain->key->begin), chain->key->end);
  const Index *length = index_constant(ir, keys);
  const Index *count = index_max(index_sub(span.end, span.begin), index_constant(ir, 0));
  chain->chunk = split.chunk;
  chain->block = axis_create("block", index_ceil_div(count, length));
  const Index *begin = index_add(span.begin, index_mul(chain->block->index, length));
  const Var *key = axis_between(chain->key->name, begin,
                                index_add(begin, index_min(length, index_sub(span.end, begin))));
  map_put(&renamer->vars, chain->query, split.within->index);
  map_put(&renamer->vars, chain->key, key->index);
  chain->query = split.within;
  chain->key = key;
}

// A skipped key has the weight 0, which still makes NaN of a value that is not finite. That is the
// same for all the queries of a chunk, so it is summed once for them.
static Stage *make_skipped_sum(const Chain *chain, const Var *keys) {
  Field field = chain->sum->fields[0];
  const Expr *weight = result_of(chain->weight);
  const Expr *update = expr_replace(field.value, weight, expr_int(weight->ir, weight->type, 0));
  update = expr_substitute(update, axes_of(chain->key), &keys->index);
  Stage *stage = stage_create(update->ir, STAGE_REDUCE, axes_among(chain->sum->axes, update->axes),
                              axes_of(keys));
  stage_add_field(stage, "skipped", update, field.initial, field.merge);
  return stage;
}

// Gives the tensor that holds the whole sum.
static Tensor *include_skipped_keys(Chain *chain) {
  Ir *ir = stage_context(chain->sum);
  const Expr *sum = result_of(chain->running_sum);
  if (!chain->skipped.count)
    return sum->tensor;
  FOR_EACH (keys, chain->skipped) {
    PUSH(ir->arena, chain->skipped_sums, make_skipped_sum(chain, keys));
    sum = expr_binary(PRIM_ADD, sum, result_of(LAST(chain->skipped_sums)));
  }
  PUSH(ir->arena, chain->after, stage_create(ir, STAGE_MAP, chain->sum->axes, (Axes){0}));
  return stage_add_field(LAST(chain->after), stage_name(chain->sum), sum, NULL, NULL);
}

static void cut_stages(Chain *chain, Rewriter *renamer, const Target *target) {
  const Tensor *total = chain->total->fields[0].tensor;
  const Tensor *sum = chain->sum->fields[0].tensor;
  Stage **stages[] = {&chain->scores, &chain->term,  &chain->top,
                      &chain->weight, &chain->total, &chain->sum};
  for (int i = !chain->scores; i < COUNT_OF(stages); i++) {
    *stages[i] = stage_rewrite(renamer, *stages[i]);
    (*stages[i])->is_online = false;
  }
  const Expr **weight = &chain->weight->fields[0].value;
  chain->running = make_running_shift(chain, *weight);
  *weight = expr_replace(*weight, result_of(chain->top), result_of(chain->running));
  chain->running_total = make_running_sum(chain, chain->total, target);
  chain->running_sum = make_running_sum(chain, chain->sum, target);
  Stages after = chain->after;
  chain->after = (Stages){0};
  map_put(&renamer->tensors, total, chain->running_total->fields[0].tensor);
  map_put(&renamer->tensors, sum, include_skipped_keys(chain));
  FOR_EACH (stage, after)
    PUSH(renamer->ir->arena, chain->after, stage_rewrite(renamer, stage));
}

static void list_stages(const Nest *nest, Stages *stages) {
  Computes leaves = nest_computes(nest);
  FOR_EACH (leaf, leaves)
    PUSH(stage_context(leaf->stage)->arena, *stages, (Stage *)leaf->stage);
}

static Stages pair(Stage *first, Stage *second) {
  return stages_joined(stages_of(first), stages_of(second));
}

// One block of keys, for one tile of queries.
static void add_steps(Nest *tile, const Chain *chain, const Product *scores, const Product *sum) {
  Tiling lanes = tile_lanes(sum);
  Axes key = axes_of(chain->key);
  Stages terms = pair(chain->term, chain->top);
  if (chain->scores) {
    Nest *keys = add_row_tiles(tile, scores);
    add_terms(keys, scores);
    add_tile_epilogue(keys, scores, terms);
  } else {
    add_tile(add_loops(tile, terms, key, lanes, 0), terms, lanes);
  }
  add_tile(tile, stages_of(chain->running), lanes);
  Stages weights = pair(chain->weight, chain->total);
  Tiling jammed = {lanes.lane, lanes.lanes, lanes.vectors, .jam = chain->key, .copies = 2};
  add_tile(add_loops(tile, weights, key, jammed, 0), weights, jammed);
  add_tile(tile, stages_of(chain->running_total), lanes);
  Axes others =
      axes_without(chain->sum->axes, axes_joined(chain->top->axes, axes_of(chain->feature)));
  Nest *features = add_row_tiles(add_loops(tile, weights, others, lanes, 0), sum);
  add_terms(features, sum);
  add_tile_epilogue(features, sum, stages_of(chain->running_sum));
}

// Its terms are 0 or NaN, so it needs no blocks to stay accurate.
static void add_skipped_sum(Nest *item, const Chain *chain, Stage *stage, const Target *target) {
  Stages stages = stages_of(stage);
  Axes axes = axes_without(stage_domain(stage), chain->batch);
  Tiling tiling = choose_tiling(stages, cheapest_lane(stages, axes, count_lanes(stages, target)),
                                (Axes){0}, target);
  add_tile(add_loops(item, stages, order_loops(stages, axes, tiling), tiling, 0), stages, tiling);
}

static void plan_chain(Kernel *kernel, Chain chain, const Target *target) {
  Ir *ir = chain.key->end->ir;
  Product sum = {chain.sum, chain.feature, chain.query, .target = target};
  Product scores = {chain.scores, chain.key, chain.query, .target = target};
  sum.tile = register_tile(&sum, WIDEST_QUERIES);
  int copies = chain.scores ? register_tile(&scores, WIDEST_QUERIES).copies : 1;
  int64_t width = tile_extent(sum.tile, chain.query);
  int64_t queries = tuned(ir, CHOICE_BLOCK_COLUMNS, BLOCK_QUERIES);
  queries = queries < width ? width : queries;
  kernel->work = estimate_work(kernel->stages, sum.tile.lanes);
  Rewriter renamer = rewriter_create(ir, NULL, NULL);
  int keys = tuned(ir, CHOICE_BLOCK_TERMS, BLOCK_KEYS);
  cut_axes(&chain, &renamer, queries, (int64_t)(keys + copies - 1) / copies * copies);
  cut_stages(&chain, &renamer, target);
  sum.stage = chain.sum;
  sum.tile.lane = sum.columns = chain.query;
  scores = (Product){chain.scores, chain.key, chain.query, target, .tile = sum.tile};
  scores.tile.jam = chain.key;
  scores.tile.copies = copies;
  pack_operands(&sum);
  if (chain.scores)
    pack_operands(&scores);

  Nest *item = kernel->root = NEW(ir->arena, Nest);
  FOR_EACH (axis, chain.batch)
    item = add_step(item, axis, 1, ROLE_PARALLEL);
  item = add_step(add_step(item, chain.chunk, 1, ROLE_PARALLEL), chain.query, queries, ROLE_SERIAL);
  add_right_packs(item, &scores, chain.batch);
  Nest *block = add_step(item, chain.block, 1, ROLE_SERIAL);
  add_left_packs(block, &scores, chain.batch);
  add_left_packs(block, &sum, chain.batch);
  Nest *tile = add_step(block, chain.query, width, ROLE_SERIAL);
  tile->tail = TAIL_PREDICATE;
  add_steps(tile, &chain, &scores, &sum);
  FOR_EACH (stage, chain.skipped_sums)
    add_skipped_sum(item, &chain, stage, target);
  Phases phases = find_phases(chain.after, chain.batch);
  FOR_EACH (phase, phases)
    add_along_columns(item, &sum, phase.stages, phase.axes);
  kernel->rows = chain.top->axes;
  kernel->stages = (Stages){0};
  list_stages(kernel->root, &kernel->stages);
}

// Few queries would leave the lanes idle. Each thread holds all the features of a block's values
// and sums, and a score is summed in one chain.
static const Expr *suits_blocks(const Chain *chain) {
  Ir *ir = chain->key->end->ir;
  Axes features = axes_without(chain->sum->axes, chain->top->axes);
  const Expr *suits =
      expr_both(condition_less(index_constant(ir, FEW_QUERIES), axis_extent(chain->query)),
                condition_at_most(count_points(ir, features), index_constant(ir, MOST_FEATURES)));
  return chain->scores
             ? expr_both(suits, condition_at_most(count_points(ir, chain->scores->reduced),
                                                  index_constant(ir, LONGEST_SCORE)))
             : suits;
}

bool plan_online_softmax(Schedule *schedule, Kernel *kernel, const Target *target, MathMode math) {
  Chain chain;
  const Expr *suits = find_chain(kernel, math, &chain) ? suits_blocks(&chain) : NULL;
  Verdict verdict = suits ? decide(NULL, suits) : NEVER;
  if (verdict == NEVER)
    return false;
  Ir *ir = suits->ir;
  ir->position = chain.sum->position;
  if (verdict == UNKNOWN) {
    Kernel *blocked = arena_copy(ir->arena, kernel, sizeof *kernel);
    blocked->when = suits;
    kernel->when = expr_unary(PRIM_NOT, suits);
    PUSH(ir->arena, schedule->kernels, kernel = blocked);
  }
  plan_chain(kernel, chain, target);
  return verdict == ALWAYS;
}
