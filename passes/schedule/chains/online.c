// A CPU's plan for a chain with an online softmax (Milakov and Gimelshein), as in FlashAttention.
// It takes one sweep over the keys, where it would need one for the maximum and another for the
// sums:
//
//   m = max(s[j] for j)                          for each block of keys
//   t = sum(exp(s[j] - m) for j)      becomes      n = max(m, the block's s); r = exp(m - n); m = n
//   y = sum(exp(s[j] - m) * v[j]) / t              t = t * r + sum(exp(s[j] - n))
//                                                  y = y * r + sum(exp(s[j] - n) * v[j])
//                                                y = y / t
//
// The stages depend on the sizes of the blocks, so they get their loops here too.
#include "ir/tensor/conditions.h"
#include "passes/schedule/chains/blocks.h"
#include "passes/schedule/chains/running.h"
#include "passes/schedule/chains/spans.h"
#include "passes/schedule/chunks.h"
#include "passes/schedule/copies.h"
#include "passes/schedule/loops.h"

typedef struct Online {
  Ir *ir;
  MathMode math;
  const Chain *chain;
  Weighting weighting;
  Blocking blocking; // with the queries of one chunk, and the keys of one block
  const Var *chunk;
  Axes skipped; // the ranges of keys that a chunk does not visit, but whose values count
  OnlineSoftmax running;
  Stages skipped_sums; // once for the chunk
} Online;

// A key that a mask hides has the weight 0, which still makes NaN of a value that is not finite.
// Skipping pays only if that is the same for all queries, and so can be summed once for a chunk.
static bool may_skip_keys(const Online *online) {
  FOR_EACH (sum, online->weighting.sums)
    if (!sum.subtracted ||
        (online->math != MATH_FAST && axes_contain(sum.update->axes, online->chain->query)))
      return false;
  return true;
}

static void skip_keys(Online *online, const Index *begin, const Index *end) {
  if (online->math != MATH_FAST && !prove_at_most(NULL, end, begin))
    PUSH(online->ir->arena, online->skipped, axis_between(online->chain->key->name, begin, end));
}

// Each chunk of queries visits only the blocks of keys that its mask leaves.
static void cut_axes(Online *online) {
  Ir *ir = online->ir;
  Blocking *blocking = &online->blocking;
  OnlineSoftmax *running = &online->running;
  const Var *key = blocking->key;
  Split split = cut_axis(blocking->query, index_constant(ir, blocking->queries));
  Span queries = {split.within->begin, index_plus(split.within->begin, blocking->queries)};
  Span span = may_skip_keys(online) ? unmasked_span((Band){key, blocking->query, queries},
                                                    online->weighting.term, online->math)
                                    : (Span){key->begin, key->end};
  skip_keys(online, key->begin, index_min(span.begin, key->end));
  skip_keys(online, index_max(span.end, key->begin), key->end);
  const Index *length = index_constant(ir, blocking->keys);
  const Index *count = index_max(index_sub(span.end, span.begin), index_constant(ir, 0));
  online->chunk = split.chunk;
  running->block = axis_create("block", index_ceil_div(count, length));
  const Index *begin = index_add(span.begin, index_mul(running->block->index, length));
  blocking->key = axis_between(key->name, begin,
                               index_add(begin, index_min(length, index_sub(span.end, begin))));
  map_put(&running->renamer.vars, blocking->query, split.within->index);
  map_put(&running->renamer.vars, key, blocking->key->index);
  blocking->query = blocking->lanes.lane = split.within;
  running->key = blocking->key;
  running->rows = renamed_axes(running, online->chain->rows);
}

static const Expr *add_sum_part(OnlineSoftmax *running, const KeySum *sum) {
  const Expr *update = rewrite_expr(&running->renamer, sum->update);
  return add_part(running, sum->stage,
                  expr_replace(update, running->weighting->weight, running->weight));
}

// The folds share the loop that makes the weights, so they come first.
static void add_steps(OnlineSoftmax *running) {
  const Chain *chain = running->chain;
  Arena *arena = running->renamer.ir->arena;
  FOR_EACH (stage, chain->stages)
    if (part_of(chain, stage) == PART_HEAD)
      PUSH(arena, running->steps, stage_rewrite(&running->renamer, stage));
  follow_maximum(running, rewrite_expr(&running->renamer, running->weighting->term));
  Map parts = {.arena = arena};
  FOR_EACH (sum, running->weighting->sums)
    if (part_of(chain, sum.stage) == PART_FOLD)
      map_put(&parts, sum.stage, add_sum_part(running, &sum));
  FOR_EACH (sum, running->weighting->sums) {
    const Expr *part = map_get(&parts, sum.stage);
    add_partial(running, &sum, part ? part : add_sum_part(running, &sum));
  }
}

static void add_skipped_keys(Online *online, const KeySum *sum) {
  Field field = sum->stage->fields[0];
  const Expr *partial = map_get(&online->running.partials, sum->stage);
  const Expr *update =
      expr_replace(sum->update, online->weighting.weight, expr_int(online->ir, partial->type, 0));
  for (int i = 0; update->axes.count && i < online->skipped.count; i++) {
    const Var *keys = online->skipped.items[i];
    field.value = expr_substitute(update, axes_of(online->chain->key), &keys->index);
    Axes axes = axes_among(sum->stage->axes, field.value->axes);
    partial = expr_binary(PRIM_ADD, partial,
                          append_reduction(&online->skipped_sums, axes, keys, "skipped", field));
  }
  map_put(&online->running.partials, sum->stage, partial);
}

// The terms of the skipped keys are 0 or NaN, so their sum needs no blocks to stay accurate.
static Nest *add_unblocked_sum(Nest *parent, Stages stages, Axes axes, Tiling tiling) {
  return add_tile(add_loops(parent, stages, order_loops(stages, axes, tiling), tiling, 0), stages,
                  tiling);
}

static TileSpace skipped_space(const Blocking *blocking, Stage *stage) {
  Axes axes = axes_without(stage_domain(stage), blocking->batch);
  return (TileSpace){stages_of(stage), blocking->target, axes, .jams = axes, .is_compact = true};
}

static void add_loop_tree(const Online *online, Kernel *kernel) {
  const Blocking *blocking = &online->blocking;
  Nest *item = add_step(start_items(kernel, blocking), online->chunk, 1, ROLE_PARALLEL);
  item = add_step(item, blocking->query, blocking->queries, ROLE_SERIAL);
  add_sweep(item, blocking, online->running.block, 1, online->running.steps);
  FOR_EACH (stage, online->skipped_sums)
    add_cheapest_nest(item, skipped_space(blocking, stage), add_unblocked_sum);
  add_row_stages(item, blocking, online->running.closing);
  kernel->rows = online->running.rows;
  finish_items(kernel);
}

bool plan_online_softmax(Kernel *kernel, const Target *target, MathMode math) {
  Ir *ir = stages_context(kernel->stages);
  Chain chain;
  Online online = {ir, math, .chain = &chain};
  if (math == MATH_STRICT || !is_taken_in_blocks(kernel, &chain) ||
      !find_weighting(&chain, &online.weighting))
    return false;
  ir->position = online.weighting.maximum->position;
  online.running = start_running(&chain, &online.weighting, target);
  online.blocking = choose_blocking(&chain, target);
  cut_axes(&online);
  add_steps(&online.running);
  FOR_EACH (sum, online.weighting.sums)
    add_skipped_keys(&online, &sum);
  add_closing(&online.running);
  add_loop_tree(&online, kernel);
  return true;
}
