// What the body requires becomes the loop's own checks, which are made when a round starts,
// unless they can be made around the loop.
#include "ir/numpy/loops.h"

#include <stdlib.h>

#include "ir/numpy/late_checks.h"
#include "ir/numpy/lengths.h"
#include "ir/numpy/movement.h"
#include "ir/numpy/outputs.h"
#include "ir/numpy/promotion.h"
#include "ir/numpy/weak.h"
#include "ir/tensor/conditions.h"
#include "ir/tensor/print.h"
#include "ir/tensor/repeat.h"
#include "ir/tensor/rewrite.h"

// A frontend builds a round at least twice to find what it carries, so each level doubles its time.
enum { DEEPEST_LOOP = 10, MOST_LOOPS = 10000 };

static const Expr *zero_unless(const Expr *condition, const Expr *count) {
  return condition ? expr_select(condition, count, expr_int(count->ir, TYPE_I64, 0)) : count;
}

// The most rounds, as far as that is known on entry.
static const Index *bound_of(const Builder *builder, const Index *count) {
  bool may_overflow = false; // as the product of two numbers from data would
  for (int i = 0; count && count->has_values && i < count->count; i++)
    may_overflow |= count->items[i].degree > 1 || llabs(count->items[i].coefficient) > 1;
  if (!count || may_overflow)
    return index_constant(builder->ir, MAX_DIMENSION);
  if (count->has_values)
    count = index_largest_in_any_round(NULL, count);
  return index_has_length(count) ? size_largest(builder, count) : count;
}

// Adds what the host knows of a condition that holds.
static const Facts *assume_on_entry(const Facts *facts, const Expr *condition) {
  if (!condition || is_known_on_entry(condition))
    return facts_assume(facts, condition, true);
  for (int i = 0; i < 2 && expr_is_prim(condition, PRIM_AND); i++)
    facts = assume_on_entry(facts, condition->operands[i]);
  return facts;
}

Looping loop_begin(Builder *builder, const char *counter, const Index *count) {
  Ir *ir = builder->ir;
  Path path = builder->path;
  if (path.loop_depth == DEEPEST_LOOP)
    builder_fail(builder, "loops may nest only %d deep", DEEPEST_LOOP);
  if (++builder->loop_count > MOST_LOOPS)
    builder_fail(builder, "an op may have only %d loops, with its calls written out", MOST_LOOPS);
  const Index *bound = bound_of(builder, count);
  const Var *var = counter_create(counter, bound);
  Looping looping = {builder, repeat_create(var, zero_unless(path.on_entry, expr_index(bound))),
                     .counter = var->index};
  if ((count && count != bound) || path.uniform != path.on_entry) {
    const Expr *limit = zero_unless(path.uniform, expr_index(count ? count : bound));
    looping.limit = value_map(builder, "rounds", (Axes){0}, value_of_expr(limit), UNTRUSTED).tensor;
  }
  looping.start = builder_milestone(builder);
  looping.facts = assume_on_entry(ir->facts, path.uniform);
  looping.facts = facts_add(looping.facts, index_plus(bound, -1));
  if (count && index_has_length(count) && !count->has_values)
    looping.facts = facts_add_at_most(looping.facts, var->index, count, 1);
  loop_restart(&looping);
  return looping;
}

Carried loop_carry(const Looping *looping, const char *name, DType type, DType stored,
                   const Shape *shape) {
  const Tensor *like =
      tensor_create(looping->builder->ir, name, stored, shape->items, shape->count);
  return (Carried){.current = {type, .tensor = repeat_param(PARAM_INOUT, name, like)->tensor}};
}

void loop_restart(Looping *looping) {
  builder_return_to(looping->builder, looping->start);
  looping->builder->path = (Path){.loop_depth = looping->start.path.loop_depth + 1};
  looping->builder->ir->facts = looping->facts;
}

// Those since `outer` that the host can state.
static const Facts *own_facts(const Facts *facts, const Facts *outer) {
  if (facts == outer)
    return NULL;
  const Facts *earlier = own_facts(facts->next, outer);
  const Index *fact = facts->nonnegative;
  if (fact->has_values || index_has_length(fact))
    return earlier;
  return arena_copy(fact->ir->arena, &(Facts){fact, earlier}, sizeof(Facts));
}

static void refuse_endless_growth(const Builder *builder, const Repeat *repeat) {
  Stages all = stages_and_bodies(builder->ir->arena, repeat->stages);
  FOR_EACH (stage, all)
    for (int i = 0; !stage->repeat && i < stage->fields[0].tensor->rank; i++) {
      const Index *size = stage->fields[0].tensor->shape[i];
      if (index_innermost_counter(size) == repeat->counter &&
          index_largest_in_any_round(repeat->facts, size)->range.low >= MAX_DIMENSION / 1024)
        fail(builder->ir->diagnostics, stage->position,
             "the size %s grows with each round, and the data decides how many there are; bound "
             "the range, as in 'range(min(n, N))'",
             index_text(size));
    }
}

static void cut_body(Looping *looping) {
  Builder *builder = looping->builder;
  Function *function = builder->function;
  Repeat *repeat = looping->stage->repeat;
  keep_late_checks(builder, looping->start.stage_count);
  for (int i = looping->start.stage_count; i < function->stages.count; i++)
    PUSH(builder->ir->arena, repeat->stages, function->stages.items[i]);
  for (int i = looping->start.checkpoint.check_count; i < function->checks.count; i++)
    PUSH(builder->ir->arena, repeat->checks, function->checks.items[i]);
  repeat->facts = own_facts(builder->ir->facts, looping->start.checkpoint.facts);
  settle_lengths_since(builder, looping->start.length_count, &repeat->stages);
  builder_return_to(looping->builder, looping->start);
  refuse_endless_growth(builder, repeat);
}

static bool uses_counter(const Expr *expr, const Var *counter) {
  Exprs nodes = expr_nodes(expr);
  FOR_EACH (node, nodes)
    if (node->kind == EXPR_INDEX && index_innermost_counter(node->indices[0]) == counter)
      return true;
  return false;
}

// Whether a condition that holds in the first round and in the last holds in all between.
static bool is_convex(const Expr *condition, const Var *counter) {
  Comparison comparison;
  if (!uses_counter(condition, counter))
    return true;
  if (expr_as_comparison(condition, &comparison))
    return comparison.prim != PRIM_NE && index_stride(comparison.left, counter) &&
           index_stride(comparison.right, counter);
  const Expr *const *parts = condition->operands;
  bool is_either = expr_is_prim(condition, PRIM_OR) &&
                   !(uses_counter(parts[0], counter) && uses_counter(parts[1], counter));
  return (is_either || expr_is_prim(condition, PRIM_AND)) && is_convex(parts[0], counter) &&
         is_convex(parts[1], counter);
}

// If every round is sure to run, most checks can be made before the first.
static void hoist_checks(Builder *builder, Repeat *repeat) {
  const Var *counter = repeat->counter;
  const Index *last = index_plus(counter->end, -1);
  const Expr *runs =
      expr_both(builder->path.on_entry, condition_less(counter->begin, counter->end));
  Checks all = repeat->checks;
  repeat->checks = (Checks){0};
  FOR_EACH (check, all) {
    if (!is_convex(check.condition, counter)) {
      PUSH(builder->ir->arena, repeat->checks, check);
      continue;
    }
    builder->ir->position = check.position;
    const Expr *at_first = expr_substitute(check.condition, axes_of(counter), &counter->begin);
    const Expr *at_last = expr_substitute(check.condition, axes_of(counter), &last);
    const Expr *holds = at_first == at_last ? at_first : expr_both(at_first, at_last);
    if (decide(NULL, runs) != ALWAYS)
      holds = expr_binary(PRIM_OR, expr_unary(PRIM_NOT, runs), holds);
    function_require(builder->function, holds, check.status, check.reason);
  }
}

static Tensor *first_value(Builder *builder, Value initial, const Tensor *like) {
  Tensor *tensor = initial.tensor;
  bool serves = tensor && tensor->type == like->type && tensor->rank == like->rank &&
                (tensor->stage || !tensor->param->present);
  for (int i = 0; serves && i < like->rank; i++)
    serves = tensor->shape[i] == like->shape[i];
  if (serves)
    return tensor;
  Axes axes = tensor_axes(like);
  const Expr *element = value_convert(builder, value_at(initial, axes), like->type);
  return value_map(builder, like->name, axes, value_of_expr(element), value_trust(initial)).tensor;
}

void loop_end(Looping *looping, Carried *carried, int count, const Carried *stop) {
  Builder *builder = looping->builder;
  Stage *loop = looping->stage;
  builder->ir->position = loop->position;
  for (const Carried *each = carried; each < carried + count; each++)
    if (each->next.tensor != each->current.tensor)
      store_output(builder, each->current.tensor->param, each->next);
  cut_body(looping);
  if (!stop && !looping->limit)
    hoist_checks(builder, loop->repeat);
  builder->ir->position = loop->position;
  for (Carried *each = carried; each < carried + count; each++) {
    const Tensor *inside = each->current.tensor;
    Tensor *given = first_value(builder, each->initial, inside);
    each->result =
        (Value){each->current.type, .tensor = repeat_link(loop, (Param *)inside->param, given)};
  }
  loop->repeat->stop = stop ? stop->current.tensor->param : NULL;
  loop->repeat->limit = looping->limit ? repeat_input(loop, looping->limit)->param : NULL;
  repeat_close(loop);
  builder_append(builder, loop, TRUSTED);
}

Value value_as_python_float(Builder *builder, Value carried) {
  Axes axes = tensor_axes(carried.tensor);
  Value element = value_of_expr(expr_cast(TYPE_F32, value_at(carried, axes).expr));
  Value weak = value_map(builder, carried.tensor->name, axes, element, TRUSTED);
  weak_note_python_float(builder->function, weak.tensor);
  return weak;
}

bool may_change_with_round(const Expr *expr) {
  Exprs nodes = expr_nodes(expr);
  FOR_EACH (node, nodes)
    if (node->kind == EXPR_INDEX && index_innermost_counter(node->indices[0]))
      return true;
  return expr->has_loads;
}

static bool reaches_loop(const Expr *expr, int *effort) {
  Exprs nodes = expr_nodes(expr);
  FOR_EACH (node, nodes) {
    const Stage *stage =
        node->kind == EXPR_LOAD && !node->tensor->rank ? node->tensor->stage : NULL;
    if (stage && (stage->repeat || (stage->kind == STAGE_MAP && --*effort > 0 &&
                                    reaches_loop(stage->fields[0].value, effort))))
      return true;
  }
  return false;
}

bool reads_number_from_loop(const Expr *expr) {
  enum { MOST_MAPS = 64 };
  return reaches_loop(expr, &(int){MOST_MAPS});
}

bool loop_runs_only_if(const Tensor *result, const Expr *condition) {
  const Repeat *repeat = result->stage->repeat;
  if (!repeat)
    return false;
  const Stage *counting =
      repeat->limit ? repeat_find(repeat, repeat->limit)->given->stage : result->stage;
  const Expr *count = counting->fields[0].value;
  return expr_is_prim(count, PRIM_SELECT) && expr_is_number(count->operands[2], 0) &&
         includes_condition(count->operands[0], condition);
}
