// The online softmax of Milakov and Gimelshein, a block of keys at a time as in FlashAttention. A
// chain that would need a sweep for its maximum and another for its sums takes only one. Each
// block is shifted by the largest term so far, and the sums are rescaled when that grows:
//
//   for each block:
//     shift'  = max(shift, max(t[j] for j in the block))
//     partial = partial * exp(shift - shift') + sum(exp(t[j] - shift') * v[j] for j in the block)
//   sum = partial * exp(shift - u) * r
//
// The last line puts back what `weights.c` took out, so each reduction ends with its true value,
// for whatever reads it. The stages depend on the sizes of the blocks, so they get their loops here
// too.
#include <float.h>

#include "ir/tensor/conditions.h"
#include "passes/schedule/chains/blocks.h"
#include "passes/schedule/chains/spans.h"
#include "passes/schedule/chains/weights.h"
#include "passes/schedule/chunks.h"
#include "passes/schedule/copies.h"
#include "passes/schedule/loops.h"

typedef struct Online {
  Ir *ir;
  MathMode math;
  const Chain *chain;
  Weighting weighting;
  Blocking blocking; // with the queries of one chunk, and the keys of one block
  const Var *chunk, *block;
  Axes rows;
  Axes skipped; // the ranges of keys that a chunk does not visit, but whose values count
  Rewriter renamer;
  const Expr *weight, *rescale;
  Map partials;                        // of each reduction, its result over all the blocks
  Stages steps, skipped_sums, closing; // for each block; then once for the chunk
} Online;

static const Expr *add_stage(Stages *stages, StageKind kind, Axes axes, Axes reduced,
                             const char *name, Field like) {
  Stage *stage = stage_create(like.value->ir, kind, axes, reduced);
  PUSH(like.value->ir->arena, *stages, stage);
  return tensor_at(stage_add_field(stage, name, like.value, like.initial, like.merge), axes);
}

static const Expr *add_map(Stages *stages, Axes axes, const char *name, const Expr *value) {
  return add_stage(stages, STAGE_MAP, axes, (Axes){0}, name, (Field){.value = value});
}

static Axes renamed_axes(Online *online, Axes axes) {
  Axes renamed = {0};
  FOR_EACH (axis, axes)
    PUSH(online->ir->arena, renamed, rewrite_axis(&online->renamer, axis));
  return renamed;
}

static const Expr *with_weight(const Online *online, const KeySum *sum, const Expr *weight) {
  return expr_replace(sum->update, online->weighting.weight, weight);
}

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
  const Var *key = blocking->key;
  Split split = cut_axis(blocking->query, index_constant(ir, blocking->queries));
  Span queries = {split.within->begin, index_plus(split.within->begin, blocking->queries)};
  Span span = may_skip_keys(online) ? unmasked_span(online->weighting.term, key, blocking->query,
                                                    queries, online->math)
                                    : (Span){key->begin, key->end};
  skip_keys(online, key->begin, index_min(span.begin, key->end));
  skip_keys(online, index_max(span.end, key->begin), key->end);
  const Index *length = index_constant(ir, blocking->keys);
  const Index *count = index_max(index_sub(span.end, span.begin), index_constant(ir, 0));
  online->chunk = split.chunk;
  online->block = axis_create("block", index_ceil_div(count, length));
  const Index *begin = index_add(span.begin, index_mul(online->block->index, length));
  blocking->key = axis_between(key->name, begin,
                               index_add(begin, index_min(length, index_sub(span.end, begin))));
  map_put(&online->renamer.vars, blocking->query, split.within->index);
  map_put(&online->renamer.vars, key, blocking->key->index);
  blocking->query = blocking->lanes.lane = split.within;
  online->rows = renamed_axes(online, online->chain->rows);
}

// Then no exponent is positive, not even that of an infinite term.
static bool subtracts_only_maximum(const Weighting *weighting) {
  const Stage *maximum = weighting->maximum;
  FOR_EACH (sum, weighting->sums)
    if (sum.subtracted && sum.subtracted != tensor_at(maximum->fields[0].tensor, maximum->axes))
      return false;
  return true;
}

static const Expr *largest_finite(const Expr *like, double sign) {
  return expr_float(like->ir, like->type, sign * (like->type == TYPE_F32 ? FLT_MAX : DBL_MAX));
}

// A shift is never -inf, so that blocks which are all -inf get weights of 0. Nor is it +inf where
// the sum of an infinite term must be that, as for a logsumexp.
static const Expr *shift_for(const Online *online, const Expr *earlier, const Expr *top) {
  const Expr *shift = expr_binary(PRIM_MAX, earlier, top);
  return subtracts_only_maximum(&online->weighting)
             ? shift
             : expr_binary(PRIM_MIN, shift, largest_finite(top, 1));
}

static const Expr *decay(const Online *online, const Expr *value, const Expr *shift) {
  const Expr *power = apply_curve(&online->weighting, expr_binary(PRIM_SUB, value, shift));
  return expr_is_prim(power, PRIM_EXP) && subtracts_only_maximum(&online->weighting)
             ? expr_unary(PRIM_EXP_NONPOSITIVE, power->operands[0])
             : power;
}

// A reduction of one block's keys.
static const Expr *add_part(Online *online, const Stage *whole, const Expr *update) {
  Field field = whole->fields[0];
  field.value = update;
  return add_stage(&online->steps, STAGE_REDUCE, renamed_axes(online, whole->axes),
                   axes_of(online->blocking.key), stage_name(whole), field);
}

// The blocks of an f32 fold are added in f64, as those of any long sum are.
static void add_partial(Online *online, const Stage *whole, const Expr *part, bool is_rescaled) {
  Ir *ir = online->ir;
  Field field = whole->fields[0];
  bool is_wide = field_is_f32_sum(&field) && part_of(online->chain, whole) == PART_FOLD;
  DType type = is_wide ? TYPE_F64 : part->type;
  const Expr *state = expr_state(ir, type, 0);
  const Expr *own = expr_as_type(type, part);
  const Expr *rescale = is_rescaled ? expr_as_type(type, online->rescale) : NULL;
  const Expr *update = rescale && online->blocking.target->has_fma
                           ? expr_ternary(PRIM_FMA, state, rescale, own)
                       : rescale ? expr_binary(PRIM_ADD, expr_binary(PRIM_MUL, state, rescale), own)
                       : is_wide ? expr_binary(PRIM_ADD, state, own)
                                 : expr_replace(field.merge, expr_other(ir, type, 0), own);
  const Expr *initial =
      is_wide ? expr_float(ir, type, scalar_to_double(field.initial->constant)) : field.initial;
  const Expr *partial =
      add_stage(&online->steps, STAGE_REDUCE, part->tensor->stage->axes, axes_of(online->block),
                stage_name(whole), (Field){.value = update, .initial = initial});
  map_put(&online->partials, whole, expr_as_type(part->type, partial));
}

static void add_weights(Online *online) {
  Ir *ir = online->ir;
  const Stage *maximum = online->weighting.maximum;
  Axes points = axes_joined(online->rows, axes_of(online->blocking.key));
  const Expr *term = add_map(&online->steps, points, "term",
                             rewrite_expr(&online->renamer, online->weighting.term));
  const Expr *state = expr_state(ir, term->type, 0);
  const Expr *top = add_part(online, maximum, expr_binary(PRIM_MAX, state, term));
  add_partial(online, maximum, top, false);
  Axes blocks = axes_joined(online->rows, axes_of(online->block));
  Field scan = {.value = shift_for(online, state, top), .initial = largest_finite(top, -1)};
  const Expr *shift =
      add_stage(&online->steps, STAGE_SCAN, blocks, axes_of(online->block), "shift", scan);
  online->rescale =
      tensor_at(stage_add_field(LAST(online->steps), "rescale", decay(online, state, scan.value),
                                expr_int(ir, term->type, 0), NULL),
                blocks);
  online->weight = add_map(&online->steps, points, "weight", decay(online, term, shift));
}

static const Expr *add_sum_part(Online *online, const KeySum *sum) {
  const Expr *update = rewrite_expr(&online->renamer, sum->update);
  return add_part(online, sum->stage,
                  expr_replace(update, online->weighting.weight, online->weight));
}

// The folds share the loop that makes the weights, so they come first.
static void add_steps(Online *online) {
  const Chain *chain = online->chain;
  FOR_EACH (stage, chain->stages)
    if (part_of(chain, stage) == PART_HEAD)
      PUSH(online->ir->arena, online->steps, stage_rewrite(&online->renamer, stage));
  add_weights(online);
  Map parts = {.arena = online->ir->arena};
  FOR_EACH (sum, online->weighting.sums)
    if (part_of(chain, sum.stage) == PART_FOLD)
      map_put(&parts, sum.stage, add_sum_part(online, &sum));
  FOR_EACH (sum, online->weighting.sums) {
    const Expr *part = map_get(&parts, sum.stage);
    add_partial(online, sum.stage, part ? part : add_sum_part(online, &sum),
                sum.subtracted != NULL);
  }
}

static const Expr *add_skipped_keys(Online *online, const KeySum *sum, const Expr *partial) {
  Field field = sum->stage->fields[0];
  const Expr *update = with_weight(online, sum, expr_int(online->ir, partial->type, 0));
  for (int i = 0; update->axes.count && i < online->skipped.count; i++) {
    const Var *keys = online->skipped.items[i];
    field.value = expr_substitute(update, axes_of(online->chain->key), &keys->index);
    Axes axes = axes_among(sum->stage->axes, field.value->axes);
    partial = expr_binary(
        PRIM_ADD, partial,
        add_stage(&online->skipped_sums, STAGE_REDUCE, axes, axes_of(keys), "skipped", field));
  }
  return partial;
}

// A sum over no keys is 0, whatever was taken out of it.
static const Expr *true_value(Online *online, const KeySum *sum, const Expr *partial) {
  const Var *key = online->chain->key;
  const Expr *top = map_get(&online->partials, online->weighting.maximum);
  const Expr *shift = shift_for(online, largest_finite(top, -1), top);
  const Expr *subtracted = rewrite_expr(&online->renamer, sum->subtracted);
  const Expr *scale = apply_curve(&online->weighting, expr_binary(PRIM_SUB, shift, subtracted));
  if (sum->factor)
    scale = expr_binary(PRIM_MUL, scale, rewrite_expr(&online->renamer, sum->factor));
  if (!prove_less(NULL, key->begin, key->end))
    scale = expr_select(condition_less(key->begin, key->end), scale,
                        expr_int(online->ir, scale->type, 1));
  return expr_binary(PRIM_MUL, add_skipped_keys(online, sum, partial),
                     add_map(&online->closing, online->rows, "scale", scale));
}

static void add_closing(Online *online) {
  FOR_EACH (stage, online->chain->stages) {
    const Expr *value = map_get(&online->partials, stage);
    FOR_EACH (sum, online->weighting.sums)
      if (sum.stage == stage && sum.subtracted)
        value = true_value(online, &sum, value);
    if (value)
      map_put(&online->renamer.tensors, stage->fields[0].tensor,
              add_map(&online->closing, renamed_axes(online, stage->axes), stage_name(stage), value)
                  ->tensor);
    else if (!is_by_keys(part_of(online->chain, stage)))
      PUSH(online->ir->arena, online->closing, stage_rewrite(&online->renamer, stage));
  }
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
  add_sweep(item, blocking, online->block, 1, online->steps);
  FOR_EACH (stage, online->skipped_sums)
    add_cheapest_nest(item, skipped_space(blocking, stage), add_unblocked_sum);
  add_row_stages(item, blocking, online->closing);
  kernel->rows = online->rows;
  finish_items(kernel);
}

bool plan_online_softmax(Kernel *kernel, const Target *target, MathMode math) {
  Ir *ir = stages_context(kernel->stages);
  Chain chain;
  Online online = {ir, math, &chain, .partials = {.arena = ir->arena}};
  if (math == MATH_STRICT || !is_taken_in_blocks(kernel, &chain) ||
      !find_weighting(&chain, &online.weighting))
    return false;
  ir->position = online.weighting.maximum->position;
  online.renamer = rewriter_create(ir, NULL, NULL);
  online.blocking = choose_blocking(&chain, target);
  cut_axes(&online);
  add_steps(&online);
  add_closing(&online);
  add_loop_tree(&online, kernel);
  return true;
}
