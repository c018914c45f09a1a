// Models often join batch and heads for a product, and part them for a mask. The stages then have
// different rows, and are no chain:
//
//   p[b, h, i, j] = ...                      becomes   p[n, i, j] = ... at b = n // H, h = n % H
//   y[n, i, f] += p[n // H, n % H, i, j] * v[n, j, f]             y[n, i, f] += p[n, i, j] * ...
//
// So all that leads up to the tail is written again over its axes, if nothing else needs it.
#include "passes/schedule/chains/realign.h"

#include "ir/index/prove.h"
#include "ir/tensor/dead.h"
#include "ir/tensor/rewrite.h"
#include "passes/schedule/contraction.h"
#include "passes/schedule/profile.h"

enum { MOST_STAGES = 16, LARGEST_GENERATOR = 400 };

typedef struct Aligner {
  Axes rows;
  const Var *key;
  Stages old, fresh;
  bool is_reshaped, has_exponential;
} Aligner;

static bool covers_once(const Expr *load, Axes axes) {
  for (int i = 0; i < load->index_count; i++)
    if (load->indices[i]->has_values)
      return false;
  return !load_guard(load) && axes_same(axes, load->axes) &&
         prove_equal(NULL, tensor_size(load->tensor), count_points(load->ir, axes));
}

static const Expr *align_load(Rewriter *rewriter, const Expr *load) {
  Aligner *aligner = rewriter->state;
  aligner->has_exponential |= exponentiated_difference(load) != NULL;
  Stage *old = load_producer(load, STAGE_MAP);
  old = old ? old : load_producer(load, STAGE_REDUCE);
  bool has_key = axes_contain(load->axes, aligner->key);
  Axes axes = axes_joined(aligner->rows, axes_of(has_key ? aligner->key : NULL));
  if (!old || old->only_if || load->tensor->param || aligner->old.count >= MOST_STAGES ||
      !axes_are_plain(stage_domain(old)) || !covers_once(load, axes))
    return load;
  Field field = old->fields[0];
  Axes reduced = old->reduced;
  const Expr *value = load_inlined(load);
  if (reduced.count && !has_key) {
    if (reduced.count > 1 || reduced.items[0]->end != aligner->key->end)
      return load;
    value = expr_substitute(value, reduced, &aligner->key->index);
    reduced = axes_of(aligner->key);
  } else if (axes_meet(reduced, axes)) {
    return load;
  }
  PUSH(load->ir->arena, aligner->old, old);
  for (int i = 0; i < load->index_count; i++)
    aligner->is_reshaped |= load->indices[i]->axes.count && !index_as_var(load->indices[i]);
  value = reduced.count && has_key ? value : rewrite_expr(rewriter, value);
  Stage *stage = stage_create(load->ir, old->kind, axes, reduced);
  stage->position = old->position;
  PUSH(load->ir->arena, aligner->fresh, stage);
  return tensor_at(stage_add_field(stage, field.tensor->name, value, field.initial, field.merge),
                   axes);
}

static bool lists(Stages stages, const Stage *stage) {
  FOR_EACH (each, stages)
    if (each == stage)
      return true;
  return false;
}

static bool is_read_elsewhere(const Function *function, const Stage *tail, Stages old) {
  FOR_EACH (stage, function->stages) {
    Tensors inputs = stage == tail || lists(old, stage) ? (Tensors){0} : stage_inputs(stage);
    FOR_EACH (input, inputs)
      if (lists(old, input->stage))
        return true;
  }
  return false;
}

// Returns the stages that must now come before it.
static Stages realign_tail(const Function *function, Stage *tail) {
  bool may_be_tail = tail->reduced.count == 1 && tail->field_count == 1 && !tail->only_if &&
                     !tail->directives.count && axes_are_plain(stage_domain(tail)) &&
                     stage_is_contraction(tail);
  Exprs nodes = may_be_tail ? stage_nodes(tail) : (Exprs){0};
  FOR_EACH (node, nodes) {
    if (!load_producer(node, STAGE_MAP))
      continue;
    Aligner aligner = {axes_among(tail->axes, node->axes), .key = tail->reduced.items[0]};
    Rewriter rewriter = rewriter_create(function->ir, align_load, &aligner);
    const Expr *aligned = rewrite_expr(&rewriter, node);
    if (aligner.is_reshaped && aligner.has_exponential &&
        !is_read_elsewhere(function, tail, aligner.old)) {
      tail->fields[0].value = expr_replace(tail->fields[0].value, node, aligned);
      return aligner.fresh;
    }
  }
  return (Stages){0};
}

bool realign_softmaxes(Function *function) {
  Stages stages = {0};
  FOR_EACH (stage, function->stages) {
    Stages before = realign_tail(function, stage);
    FOR_EACH (fresh, before)
      PUSH(function->ir->arena, stages, fresh);
    PUSH(function->ir->arena, stages, stage);
  }
  if (stages.count == function->stages.count)
    return false;
  function->stages = stages;
  remove_dead_stages(function);
  return true;
}

// Whether a map reads nothing but other such maps. `seen` has the nodes so far.
static bool is_generator(const Stage *map, Map *seen) {
  if (!map || map->kind != STAGE_MAP || map->only_if || map->directives.count ||
      map->fields[0].tensor->param)
    return false;
  Exprs nodes = map_add(seen, map) ? stage_nodes(map) : (Exprs){0};
  FOR_EACH (node, nodes)
    if (map_add(seen, node) &&
        (seen->count > LARGEST_GENERATOR ||
         (node->kind == EXPR_LOAD && !is_generator(node->tensor->stage, seen))))
      return false;
  return true;
}

static const Expr *inline_all(Rewriter *rewriter, const Expr *expr) {
  return expr->kind == EXPR_LOAD && map_get(rewriter->state, expr->tensor->stage)
             ? rewrite_expr(rewriter, load_inlined(expr))
             : expr;
}

// One that has all the rows would be as large as the scores.
bool inline_generators(const Linked *linked) {
  bool changed = false;
  FOR_EACH (stage, linked->stages) {
    const Stage *copy = linked->chain.stages.items[stage_at];
    Axes points = axes_joined(linked->chain.rows, axes_of(linked->chain.key));
    Ir *ir = stage_context(stage);
    Map generators = {.arena = ir->arena};
    Exprs nodes = part_of(&linked->chain, copy) == PART_MAP ? stage_nodes(copy) : (Exprs){0};
    bool are_generators = true;
    FOR_EACH (node, nodes)
      if (node->kind == EXPR_LOAD && node->tensor->stage && axes_same(node->axes, points) &&
          !map_get(&linked->axes, node->tensor->stage))
        are_generators = are_generators && is_generator(node->tensor->stage, &generators);
    Rewriter inliner = rewriter_create(ir, inline_all, &generators);
    changed |= are_generators && generators.count && rewrite_stage(&inliner, stage);
  }
  return changed;
}
