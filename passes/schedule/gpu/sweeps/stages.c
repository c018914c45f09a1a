// The stages of a sweep, over padded axes. A pack has zeros past the end of its operand. Any other
// stage repeats the last query or key there, and a reduction leaves those keys out.
#include <math.h>

#include "passes/schedule/gpu/sweeps/sweep.h"
#include "passes/tensor/math/math.h"

typedef struct SweepWriter {
  Ir *ir;
  GpuCase chosen;
  const Sweep *sweep;
  const SweepPlan *plan;
  SweepStages stages;
  OnlineSoftmax *running;
  Band band;
  Map widths;         // by its end, the padded axis of a width
  Map ends;           // of the real points of each padded axis
  Map packs;          // by value
  Rewriter key_packs; // has their loads in place of the keys' values
} SweepWriter;

static const Index *number(const SweepWriter *writer, int64_t value) {
  return index_constant(writer->ir, value);
}

static const Var *pad_axis(SweepWriter *writer, const Var *old, const Index *begin,
                           const Index *extent) {
  const Var *axis = axis_between(old->name, begin, index_add(begin, extent));
  map_put(&writer->ends, axis, old->end);
  map_put(&writer->running->renamer.vars, old, axis->index);
  return axis;
}

// Widths with one end share an axis, so that a head and a tail can share a pack.
static void pad_width(SweepWriter *writer, const Var *old) {
  const Var *panel = writer->stages.panel;
  const Var *axis = map_get(&writer->widths, old->end);
  if (axis)
    map_put(&writer->running->renamer.vars, old, axis->index);
  else if (panel)
    axis = pad_axis(writer, old, index_times(panel->index, PANEL_FEATURES),
                    number(writer, PANEL_FEATURES));
  else
    axis = pad_axis(writer, old, old->begin,
                    number(writer, padded_width(writer->sweep, writer->plan, old)));
  map_put(&writer->widths, old->end, axis);
}

static void cut_widths(SweepWriter *writer) {
  const Sweep *sweep = writer->sweep;
  const Index *panels = number(writer, 1);
  FOR_EACH (tail, sweep->tails)
    panels = index_max(panels, index_ceil_div(tail.width->end, number(writer, PANEL_FEATURES)));
  writer->stages.panel = writer->plan->widest ? NULL : axis_create("panel", panels);
  FOR_EACH (tail, sweep->tails)
    pad_width(writer, tail.width);
  FOR_EACH (head, sweep->heads)
    if (writer->plan->widest)
      pad_width(writer, head.width);
    else
      pad_axis(
          writer, head.width, head.width->begin,
          index_times(index_ceil_div(head.width->end, number(writer, SLICE_TERMS)), SLICE_TERMS));
}

// Where later queries see more keys they go first, so that the longest items do not end last.
static Span cut_queries(SweepWriter *writer) {
  const Chain *chain = &writer->sweep->chain;
  const Index *height = number(writer, writer->plan->queries);
  const Var *chunk = axis_create("chunk", index_ceil_div(chain->query->end, height));
  const Index *begins[] = {index_mul(index_sub(index_plus(chunk->end, -1), chunk->index), height),
                           index_mul(chunk->index, height)};
  Span span = {0};
  for (int i = 0; i < COUNT_OF(begins) && (!i || !index_uses(span.end, chunk)); i++) {
    writer->band = (Band){chain->key, chain->query, {begins[i], index_add(begins[i], height)}};
    span = visited_keys(writer->sweep, writer->plan, writer->band);
  }
  writer->stages.chunk = chunk;
  writer->stages.query = pad_axis(writer, chain->query, writer->band.queries.begin, height);
  return span;
}

static void cut_keys(SweepWriter *writer, Span span) {
  const Index *length = number(writer, writer->plan->keys);
  const Index *zero = number(writer, 0);
  const Index *first = index_div(index_max(span.begin, zero), length);
  const Index *last = index_ceil_div(index_max(span.end, zero), length);
  if (writer->plan->partials.count) {
    const Index *splits = count_key_splits(writer->chosen, writer->sweep);
    const Index *each = index_ceil_div(index_max(index_sub(last, first), zero), splits);
    writer->stages.split = axis_create("split", splits);
    first = index_add(first, index_mul(writer->stages.split->index, each));
    last = index_min(last, index_add(first, each));
  }
  const Var *block = writer->running->block = axis_between("block", first, last);
  writer->running->key =
      pad_axis(writer, writer->sweep->chain.key, index_mul(block->index, length), length);
}

// NULL if all its points are real.
static const Expr *is_real(const SweepWriter *writer, const Var *axis) {
  const Index *end = map_get(&writer->ends, axis);
  const Index *extent = axis_extent(axis);
  bool is_cut = axis == writer->stages.query || axis == writer->running->key;
  if (!end || (is_cut ? index_exact_div(end, extent) != NULL : prove_at_most(NULL, axis->end, end)))
    return NULL;
  return lies_before(axis->index, end, is_cut ? 1 : writer->chosen.lanes);
}

typedef struct Limits {
  const SweepWriter *writer;
  Axes clamped;
  const Expr *guard; // of what uses `guarded`
  const Var *guarded;
} Limits;

static const Expr *keep_within(Rewriter *rewriter, const Expr *node) {
  const Limits *limits = rewriter->state;
  if (node->kind == EXPR_LOAD && tensor_is_local(node->tensor))
    return node;
  if (expr_is_prim(node, PRIM_EXP_NONPOSITIVE) && limits->writer->chosen.target->is_preview)
    return rough_exponential(node);
  FOR_EACH (axis, limits->clamped) {
    if (node->index_count != 1 || !is_real(limits->writer, axis))
      continue;
    const Index *last = index_plus(map_get(&limits->writer->ends, axis), -1);
    last = index_max(last, number(limits->writer, 0));
    const Index *index = index_substitute(node->indices[0], axis, index_min(axis->index, last));
    node = expr_rebuild(node, node->operands, &index);
  }
  Rewriter guard = {.state = (void *)limits->guard};
  return limits->guard && axes_contain(node->axes, limits->guarded) ? guard_rule(&guard, node)
                                                                    : node;
}

static const Expr *renamed(SweepWriter *writer, const Expr *expr) {
  OnlineSoftmax *running = writer->running;
  expr = rewrite_expr(&running->renamer, rewrite_expr(&writer->key_packs, expr));
  return running->weight ? expr_replace(expr, running->weighting->weight, running->weight) : expr;
}

static const Expr *limited(SweepWriter *writer, const Expr *expr, Limits limits) {
  Rewriter rewriter = rewriter_create(writer->ir, keep_within, &limits);
  return rewrite_expr(&rewriter, renamed(writer, expr));
}

// At any query and key of the tile. It is `padding` past the last key, unless that is NULL.
static const Expr *at_any_key(SweepWriter *writer, const Expr *expr, const Expr *padding) {
  const Var *key = writer->running->key;
  const Expr *real = is_real(writer, key);
  Axes both = axes_joined(axes_of(writer->stages.query), axes_of(key));
  expr = limited(writer, expr, (Limits){writer, .clamped = both});
  return real && padding ? expr_select(real, expr, padding) : expr;
}

// The same, with a shorter formula for the blocks that are whole and that no mask cuts.
static const Expr *by_blocks(SweepWriter *writer, const Expr *expr, const Expr *padding) {
  const Var *key = writer->running->key;
  const Expr *edge = at_any_key(writer, expr, padding);
  const Expr *is_inner =
      is_real(writer, key) ? condition_at_most(key->end, map_get(&writer->ends, key)) : NULL;
  expr = without_masks(writer->band, (Span){key->begin, key->end}, expr, &is_inner);
  if (!writer->plan->widest || !is_inner)
    return edge;
  const Expr *inner =
      limited(writer, expr, (Limits){writer, axes_of(writer->stages.query), is_inner, key});
  return inner == edge ? edge : expr_select(is_inner, inner, edge);
}

static const Expr *add_by_keys(SweepWriter *writer, const char *name, const Expr *value) {
  OnlineSoftmax *running = writer->running;
  if (value == running->weight)
    return value;
  return append_local(&running->steps, axes_joined(running->rows, axes_of(running->key)), name,
                      value);
}

// Of 0 past the last key, as the weights are.
static const Expr *add_term(SweepWriter *writer, const Expr *term) {
  return term == writer->running->weighting->weight
             ? writer->running->weight
             : add_by_keys(writer, "term",
                           by_blocks(writer, term, expr_int(writer->ir, term->type, 0)));
}

static const Expr *add_pack(SweepWriter *writer, Stages *list, const Expr *factor, const Var *own,
                            const Var *width) {
  Rewriter *renamer = &writer->running->renamer;
  const Var *inner = packed_axis(factor, own, width);
  Axes sides = axes_joined(axes_of(rewrite_axis(renamer, inner == own ? width : own)),
                           axes_of(rewrite_axis(renamer, inner)));
  const Expr *value = rewrite_expr(renamer, writer->sweep->unit ? as_half(factor) : factor);
  const Expr *real = NULL;
  FOR_EACH (side, sides)
    if (is_real(writer, side))
      real = expr_both(real, lies_before(side->index, map_get(&writer->ends, side),
                                         side_at ? writer->chosen.lanes : 1));
  if (real)
    value = expr_select(real, expr_guard(value, real), expr_int(writer->ir, value->type, 0));
  if (!map_get(&writer->packs, value))
    map_put(
        &writer->packs, value,
        append_local(list, axes_joined(axes_without(value->axes, sides), sides), "packed", value));
  return expr_as_type(factor->type, map_get(&writer->packs, value));
}

static const Expr *multiply_add(Factors factors, const Expr *left, const Expr *right,
                                const Expr *sum) {
  sum = sum ? sum : expr_state(left->ir, left->type, 0);
  return factors.is_fused || expr_is_prim(sum, PRIM_FMA)
             ? expr_ternary(PRIM_FMA, left, right, sum)
             : expr_binary(PRIM_ADD, sum, expr_binary(PRIM_MUL, left, right));
}

static void add_head(SweepWriter *writer, Factors head) {
  OnlineSoftmax *running = writer->running;
  const Chain *chain = running->chain;
  // In slices, the head's own loop makes its packs.
  Stages *left = writer->plan->widest ? &writer->stages.resident : &running->steps;
  Stages *right = writer->plan->widest ? &writer->stages.streamed : &running->steps;
  Field field = head.stage->fields[0];
  const Expr *queries = add_pack(writer, left, head.left, chain->query, head.width);
  field.value = multiply_add(head, queries,
                             add_pack(writer, right, head.right, chain->key, head.width), NULL);
  Axes axes = renamed_axes(running, head.stage->axes);
  const Expr *scores =
      append_reduction(&running->steps, axes, rewrite_axis(&running->renamer, head.width),
                       stage_name(head.stage), field);
  if (head.scale)
    scores =
        append_local(&running->steps, axes, "scaled", expr_binary(PRIM_MUL, scores, head.scale));
  map_put(&running->renamer.tensors, field.tensor, scores->tensor);
}

// The leading bits of an f32 that a half holds. They are a little less than all of it, so that the
// rest has its sign and is not 0: then both times an infinity add up to that.
static const Expr *leading_bits(const Expr *value, DType half) {
  Ir *ir = value->ir;
  const Expr *less = expr_binary(PRIM_MUL, value, expr_float(ir, TYPE_F32, 1 - 0x1p-24));
  const Expr *mask = expr_int(ir, TYPE_U32, half == TYPE_BF16 ? 0xffff0000 : 0xffffe000);
  return expr_bitcast(TYPE_F32, expr_binary(PRIM_AND, expr_bitcast(TYPE_U32, less), mask));
}

static const Expr *add_half(SweepWriter *writer, const Expr *value, DType half) {
  return expr_cast(TYPE_F32, add_by_keys(writer, "factor", expr_cast(half, value)));
}

// A weight goes to the unit as a sum of halves. Each keeps 8 more bits of it, or 11 in f16.
static const Expr *update_by_unit(SweepWriter *writer, Factors tail, const Expr *left,
                                  const Expr *right) {
  DType half = right->operands[0]->type;
  bool is_half = as_half(tail.left) && as_half(tail.left)->type == half;
  int pieces = (writer->sweep->weight_bits - 1) / type_info(half)->precision + 1;
  const Expr *rest = left;
  const Expr *sum = NULL;
  tail.is_fused = true;
  for (int i = 1; !is_half && i < pieces && i < (half == TYPE_F16 ? 2 : 3); i++) {
    const Expr *high = leading_bits(rest, half);
    const Expr *low = expr_binary(PRIM_SUB, rest, high);
    sum = multiply_add(tail, add_half(writer, high, half), right, sum);
    rest = left == writer->running->weight
               ? low
               : expr_select(expr_binary(PRIM_EQ, rest, high), rest, low);
  }
  return multiply_add(tail, add_half(writer, rest, half), right, sum);
}

static const Expr *add_shared(SweepWriter *writer, const Expr *value) {
  OnlineSoftmax *running = writer->running;
  value = append_local(&running->steps, axes_joined(running->rows, axes_of(running->key)), "factor",
                       value);
  map_add(&writer->stages.shared, LAST(running->steps));
  return value;
}

// A fast kernel gives a term that is left out the weight 0.
static const Expr *tail_update(SweepWriter *writer, Factors tail) {
  const Expr *right = add_pack(writer, &writer->stages.streamed, tail.right,
                               writer->running->chain->key, tail.width);
  bool selects = tail.taken && !writer->plan->widest;
  const Expr *left =
      add_term(writer, tail.taken && !selects ? expr_select(tail.taken, tail.left,
                                                            expr_int(writer->ir, right->type, 0))
                                              : tail.left);
  if (writer->sweep->unit)
    return update_by_unit(writer, tail, left, right);
  const Expr *update = multiply_add(tail, add_shared(writer, left), right, NULL);
  return selects ? expr_select(add_shared(writer, at_any_key(writer, tail.taken, NULL)), update,
                               expr_state(writer->ir, update->type, 0))
                 : update;
}

static const Expr *fold_update(SweepWriter *writer, const Expr *update) {
  const Expr *state = expr_state(writer->ir, update->type, 0);
  const Expr *term = summed_term(update);
  return term ? expr_binary(PRIM_ADD, state, add_term(writer, term))
              : at_any_key(writer, update, state);
}

// They are fetched ahead with the keys, so that no block waits for them.
static void add_key_packs(SweepWriter *writer) {
  const Var *key = writer->running->key;
  Rewriter loads = rewriter_create(writer->ir, NULL, NULL);
  FOR_EACH (own, writer->sweep->key_values) {
    const Expr *value = at_any_key(writer, own, NULL);
    Axes axes = axes_joined(axes_without(value->axes, axes_of(key)), axes_of(key));
    map_put(&loads.done, own, append_local(&writer->stages.streamed, axes, "packed", value));
  }
  writer->key_packs = loads;
}

// A running maximum has the chain's maps written out in its sums.
static void add_steps(SweepWriter *writer) {
  const Sweep *sweep = writer->sweep;
  OnlineSoftmax *running = writer->running;
  const Expr *term = sweep->weighting.term;
  FOR_EACH (head, sweep->heads)
    add_head(writer, head);
  if (term)
    follow_maximum(running, by_blocks(writer, term, expr_float(writer->ir, term->type, -INFINITY)));
  FOR_EACH (stage, sweep->chain.stages)
    if (!term && part_of(&sweep->chain, stage) == PART_MAP)
      map_put(&running->renamer.tensors, stage->fields[0].tensor,
              append_local(&running->steps, renamed_axes(running, stage->axes), stage_name(stage),
                           by_blocks(writer, stage->fields[0].value, NULL))
                  ->tensor);
  int tails = 0;
  FOR_EACH (sum, sweep->weighting.sums) {
    const Expr *update = part_of(&sweep->chain, sum.stage) == PART_TAIL
                             ? tail_update(writer, sweep->tails.items[tails++])
                             : fold_update(writer, sum.update);
    add_partial(running, &sum, add_part(running, sum.stage, update));
  }
}

static void store_only_if(Stage *store, const Var *axis, const Expr *condition) {
  store->axes = axes_joined(store->axes, axes_without(axes_of(axis), store->axes));
  store->condition = expr_both(store->condition, condition);
}

static void confine(SweepWriter *writer, Stage *stage) {
  const SweepStages *stages = &writer->stages;
  Axes others =
      axes_without(axes_without(stage->axes, writer->running->rows), axes_of(stages->split));
  const Var *feature = others.count ? others.items[0] : NULL;
  Limits limits = {writer, axes_of(stages->query), feature ? is_real(writer, feature) : NULL,
                   feature};
  Rewriter rewriter = rewriter_create(writer->ir, keep_within, &limits);
  rewrite_stage(&rewriter, stage);
  if (!stage_is_store(stage))
    return;
  store_only_if(stage, NULL, expr_both(is_real(writer, stages->query), limits.guard));
  if (stages->panel && !feature && !index_is(stages->panel->end, 1))
    store_only_if(stage, stages->panel, condition_equal(stages->panel->index, number(writer, 0)));
}

// With the keys split, only the partial results are stored.
static void add_ending(SweepWriter *writer) {
  OnlineSoftmax *running = writer->running;
  const Var *split = writer->stages.split;
  const Expr *is_split = split ? condition_less(number(writer, 1), split->end) : NULL;
  Stages partials = {0};
  Rewriter storer = running->renamer;
  storer.done = storer.tensors = (Map){.arena = writer->ir->arena};
  for (int i = 0; i < writer->plan->partials.count; i++) {
    Stage *store = store_partial(writer->chosen, writer->sweep, i, split);
    Tensor *whole = store->fields[0].value->tensor;
    map_put(&storer.tensors, whole,
            ((const Expr *)map_get(&running->partials, whole->stage))->tensor);
    PUSH(writer->ir->arena, partials, stage_rewrite(&storer, store));
    store_only_if(LAST(partials), NULL, is_split);
  }
  if (!split || decide(NULL, is_split) != ALWAYS)
    add_closing(running);
  FOR_EACH (stage, running->closing)
    if (split && stage_is_store(stage))
      store_only_if(stage, NULL, expr_unary(PRIM_NOT, is_split));
  running->closing = stages_joined(partials, running->closing);
  FOR_EACH (stage, running->closing)
    confine(writer, stage);
}

SweepStages write_sweep_stages(GpuCase chosen, const Sweep *sweep) {
  Map empty = {.arena = chosen.ir->arena};
  SweepWriter writer = {chosen.ir, chosen, sweep, chosen.sweep, .widths = empty, empty, empty};
  writer.stages = (SweepStages){start_running(&sweep->chain, &sweep->weighting, chosen.target),
                                .shared = empty};
  writer.key_packs = rewriter_create(chosen.ir, NULL, NULL);
  writer.running = &writer.stages.running;
  chosen.ir->position = sweep->chain.stages.items[0]->position;
  cut_widths(&writer);
  cut_keys(&writer, cut_queries(&writer));
  writer.running->rows = renamed_axes(writer.running, sweep->chain.rows);
  add_key_packs(&writer);
  add_steps(&writer);
  add_ending(&writer);
  return writer.stages;
}
