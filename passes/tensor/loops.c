// Passes that take work out of loops: full unrolling, loop-invariant code motion, and padding.
#include "ir/numpy/padding.h"
#include "ir/tensor/conditions.h"
#include "ir/tensor/repeat.h"
#include "passes/tensor/tensor.h"

enum { MOST_UNROLLED_NODES = 1000 };

// A few rounds of maps may fuse into one kernel, and keep their values in registers. Anything else
// gains nothing from being written out.
static int64_t rounds_to_unroll(const Stage *loop) {
  const Repeat *repeat = loop->repeat;
  const Expr *count = loop->fields[0].value;
  if (count->kind != EXPR_CONSTANT || repeat->limit || repeat->stop || repeat->checks.count ||
      loop->only_if)
    return -1;
  int64_t rounds = (int64_t)count->constant.bits;
  int64_t nodes = 1;
  FOR_EACH (stage, repeat->stages)
    nodes += stage->kind == STAGE_MAP ? stage_nodes(stage).count : MOST_UNROLLED_NODES;
  return rounds <= 0 ? 0 : rounds == 1 || rounds <= MOST_UNROLLED_NODES / nodes ? rounds : -1;
}

static Tensor **first_values(Links links, Arena *arena) {
  Tensor **values = NEW_ARRAY(arena, Tensor *, links.count);
  FOR_EACH (link, links)
    values[link_at] = link.given;
  return values;
}

static Stages append_round(Function *function, const Repeat *repeat, const Index *round,
                           Tensor **values) {
  Rewriter rewriter = rewriter_create(function->ir, NULL, NULL);
  map_put(&rewriter.vars, repeat->counter, round);
  Stages copies = repeat_write_round(&rewriter, repeat, values);
  FOR_EACH (copy, copies)
    PUSH(function->ir->arena, function->stages, copy);
  return copies;
}

static void append_results(Function *function, const Stage *loop, Tensor *const *values) {
  function->ir->position = loop->position;
  FOR_EACH (link, loop->repeat->links) {
    if (!link.result)
      continue;
    PUSH(function->ir->arena, function->stages, link.result->stage = stage_copy(values[link_at]));
    link.result->stage->fields[0].tensor = link.result;
  }
}

static void unroll(Function *function, const Stage *loop, int64_t rounds) {
  Tensor **values = first_values(loop->repeat->links, function->ir->arena);
  for (int64_t round = 0; round < rounds; round++)
    append_round(function, loop->repeat, index_constant(function->ir, round), values);
  append_results(function, loop, values);
}

static bool unroll_in(Function *function, void *state) {
  bool changed = visit_bodies(function, unroll_in, state);
  Stages all = function->stages;
  function->stages = (Stages){0};
  FOR_EACH (stage, all) {
    int64_t rounds = stage->repeat ? rounds_to_unroll(stage) : -1;
    changed |= rounds >= 0;
    if (rounds >= 0)
      unroll(function, stage, rounds);
    else
      PUSH(function->ir->arena, function->stages, stage);
  }
  return changed;
}

bool unroll_loops(Function *function) {
  return unroll_in(function, NULL);
}

// It will run even if the loop has no rounds, where the body's checks and facts do not protect it.
static bool is_safe_outside(const Stage *stage, const Var *counter) {
  Axes domain = stage_domain(stage);
  FOR_EACH (axis, domain)
    if (!axis_is_plain(axis) || index_mentions(axis->end, counter))
      return false;
  Exprs nodes = stage_nodes(stage);
  FOR_EACH (node, nodes) {
    for (int i = 0; i < node->index_count; i++)
      if (index_mentions(node->indices[i], counter))
        return false;
    if (node->has_checks ||
        (node->kind == EXPR_LOAD && ((!node->tensor->stage && node->tensor->param->present) ||
                                     !prove_in_bounds(facts_assume(NULL, load_guard(node), true),
                                                      node->tensor, node->indices))))
      return false;
  }
  return true;
}

// `outside` has the tensor around the loop for each one of the body that never changes.
static bool is_invariant(const Stage *stage, const Repeat *repeat, const Map *outside,
                         const Map *updated) {
  if (stage->base || stage->repeat || stage->only_if)
    return false;
  Tensors results = stage_results(stage);
  FOR_EACH (result, results)
    if (result->param || map_get(updated, result))
      return false;
  Tensors inputs = stage_inputs(stage);
  FOR_EACH (input, inputs)
    if (!map_get(outside, input))
      return false;
  return is_safe_outside(stage, repeat->counter);
}

static bool hoist_from(Function *function, Stage *loop) {
  Repeat *repeat = loop->repeat;
  Map outside = {.arena = function->ir->arena};
  Map updated = outside;
  FOR_EACH (link, repeat->links)
    map_put(&outside, link.param->tensor, link.result ? NULL : link.given);
  Stages all = repeat->stages;
  FOR_EACH (stage, all) {
    Updates updates = stage_updates(stage);
    FOR_EACH (update, updates)
      map_add(&updated, *update.base);
  }
  repeat->stages = (Stages){0};
  FOR_EACH (stage, all) {
    bool moves = is_invariant(stage, repeat, &outside, &updated);
    PUSH(outside.arena, *(moves ? &function->stages : &repeat->stages), stage);
    for (int i = 0; moves && i < stage->field_count; i++)
      map_put(&outside, stage->fields[i].tensor, stage->fields[i].tensor);
    Rewriter rewriter = rewriter_create(function->ir, NULL, NULL);
    rewriter.tensors = outside;
    if (moves)
      rewrite_stage(&rewriter, stage);
  }
  repeat_close(loop);
  return repeat->stages.count < all.count;
}

static bool hoist_in(Function *function, void *state) {
  bool changed = visit_bodies(function, hoist_in, state);
  Stages all = function->stages;
  function->stages = (Stages){0};
  FOR_EACH (stage, all) {
    changed |= stage->repeat && !repeat_is_once(stage->repeat) && hoist_from(function, stage);
    PUSH(function->ir->arena, function->stages, stage);
  }
  return changed;
}

bool hoist_invariants(Function *function) {
  return hoist_in(function, NULL);
}

static void pad(Function *function, const Stage *loop) {
  const Repeat *repeat = loop->repeat;
  const Var *length =
      length_symbol_create(repeat->counter->name, index_plus(repeat->counter->end, -1));
  Tensor **values = first_values(repeat->links, function->ir->arena);
  pad_to_largest(append_round(function, repeat, length->index, values), length,
                 repeat_find(repeat, repeat->limit)->given);
  append_results(function, loop, values);
}

static bool pad_in(Function *function, void *state) {
  bool changed = visit_bodies(function, pad_in, state);
  Stages all = function->stages;
  function->stages = (Stages){0};
  FOR_EACH (stage, all) {
    const Repeat *repeat = stage->repeat;
    bool pads = repeat && repeat_is_once(repeat) && !repeat->checks.count && !repeat->facts &&
                !repeat->stop && !stage->only_if;
    changed |= pads;
    if (pads)
      pad(function, stage);
    else
      PUSH(function->ir->arena, function->stages, stage);
  }
  return changed;
}

// The host would have to wait for a GPU to learn a length.
bool pad_lengths(Variant *variant) {
  return variant->target.is_gpu && pad_in(variant->body, NULL);
}
