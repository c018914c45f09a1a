// Lets a store into part of a tensor read the rest of that tensor as it goes. In
//
//     step[i] = y[t - 1, i] + y[t - 1, i - 1]
//     y[t, i] = step[i]
//
// `step` must be complete before any of `y` changes, unless no element that it reads is written.
// Where that is proved, the scatter takes over its expression and loads its own result.
//
// A stencil in a loop, `u[1:-1] = u[:-2] + u[2:]`, does read what it writes. But it writes the same
// part in every round, so two buffers that agree in the rest can take turns. That scatter takes
// over the expression too, and goes on reading its base, which makes `fuse` give it a second
// buffer.
#include "ir/tensor/conditions.h"
#include "ir/tensor/repeat.h"
#include "passes/estimate.h"
#include "passes/tensor/tensor.h"

static bool has_distinct_places(const Stage *scatter) {
  FOR_EACH (axis, scatter->axes) {
    bool separates = false;
    for (int i = 0; i < scatter->base->rank; i++) {
      const Index *subscript = scatter->subscripts[i];
      const Index *stride = subscript->axes.count == 1 ? index_stride(subscript, axis) : NULL;
      separates |= stride && (stride->range.low > 0 || stride->range.high < 0);
    }
    if (!separates || !axis_is_plain(axis))
      return false;
  }
  return true;
}

static bool is_never_written(const Stage *scatter, const Expr *load) {
  const Facts *facts = facts_assume(NULL, load_guard(load), true);
  for (int i = 0; i < load->index_count; i++) {
    const Index *stored = scatter->subscripts[i];
    const Index *lowest = index_extreme(stored, scatter->axes, SIDE_LOWEST);
    const Index *highest = index_extreme(stored, scatter->axes, SIDE_HIGHEST);
    if ((lowest && prove_less(facts, load->indices[i], lowest)) ||
        (highest && prove_less(facts, highest, load->indices[i])))
      return true;
  }
  return false;
}

static bool is_replaced_element(const Stage *scatter, const Expr *load) {
  for (int i = 0; i < load->index_count; i++)
    if (load->indices[i] != scatter->subscripts[i])
      return false;
  return !load_guard(load) || !load_guard(load)->has_checks;
}

typedef struct InPlaceAttempt {
  const Stage *scatter;
  const Map *read_counts;
  bool keeps_base; // as what it reads
  bool reads_base, is_refused;
} InPlaceAttempt;

static const Expr *read_in_place(Rewriter *rewriter, const Expr *expr) {
  InPlaceAttempt *attempt = rewriter->state;
  const Stage *scatter = attempt->scatter;
  if (expr->kind != EXPR_LOAD)
    return expr;
  const Stage *map = load_producer(expr, STAGE_MAP);
  if (expr->tensor != scatter->base) {
    const int *reads = map_get(attempt->read_counts, expr->tensor);
    bool is_own = map && !expr->tensor->param && *reads == 1 && !expr->has_checks &&
                  axes_same(expr->axes, scatter->axes) && expr->index_count == scatter->axes.count;
    return is_own ? rewrite_expr(rewriter, load_inlined(expr)) : expr;
  }
  attempt->reads_base = true;
  if (attempt->keeps_base)
    return expr;
  if (is_replaced_element(scatter, expr))
    return expr_state(expr->ir, expr->type, 0);
  attempt->is_refused |= !is_never_written(scatter, expr);
  return expr_load(scatter->fields[0].tensor, expr->indices, load_guard(expr));
}

// What is inlined must not come to read something that has been overwritten since.
static bool reads_too_late(const Expr *value, const Map *overwritten) {
  Exprs nodes = expr_nodes(value);
  FOR_EACH (node, nodes) {
    if (node->kind == EXPR_LOAD && map_get(overwritten, node->tensor))
      return true;
    for (int i = 0; i < node->index_count; i++)
      if (node->has_state)
        return true;
  }
  return false;
}

static bool try_reading(Stage *scatter, InPlaceAttempt attempt, const Map *overwritten) {
  Rewriter rewriter = rewriter_create(scatter->base->ir, read_in_place, &attempt);
  const Expr *value = rewrite_expr(&rewriter, scatter->fields[0].value);
  if (!attempt.reads_base || attempt.is_refused || reads_too_late(value, overwritten))
    return false;
  scatter->fields[0].value = value;
  scatter->is_injective = true;
  return true;
}

// Whether it is all that a round does to an inout, and stores to much of that.
static bool may_take_turns(const Repeat *repeat, const Stage *scatter) {
  const Tensor *base = scatter->base;
  if (!repeat || repeat_is_once(repeat) || base->stage || !repeat_stores_alike(repeat, scatter) ||
      4 * estimate_points(scatter->axes) < estimate_index(tensor_size(base)))
    return false;
  const Tensor *next = repeat_next(repeat, base->param);
  return next->stage &&
         (next->stage == scatter || copied_tensor(next->stage) == scatter->fields[0].tensor);
}

static bool try_in_place(const Function *function, Stage *scatter, const Map *read_counts,
                         const Map *overwritten) {
  if (scatter->only_if || stage_self_loads(scatter).count || !has_distinct_places(scatter))
    return false;
  return try_reading(scatter, (InPlaceAttempt){scatter, .read_counts = read_counts}, overwritten) ||
         (may_take_turns(function->repeat, scatter) &&
          try_reading(scatter, (InPlaceAttempt){scatter, read_counts, .keeps_base = true},
                      overwritten));
}

bool store_in_place(Function *function) {
  Map read_counts = {.arena = function->ir->arena};
  Map overwritten = read_counts;
  FOR_EACH (stage, function->stages) {
    Exprs nodes = stage_nodes(stage);
    FOR_EACH (node, nodes)
      if (node->kind == EXPR_LOAD)
        ++*MAP_RECORD(&read_counts, node->tensor, int);
    Tensors operands = stage_operands(stage);
    FOR_EACH (operand, operands)
      ++*MAP_RECORD(&read_counts, operand, int);
  }
  bool changed = false;
  FOR_EACH (stage, function->stages) {
    changed |= stage->base && try_in_place(function, stage, &read_counts, &overwritten);
    Updates updates = stage_updates(stage);
    FOR_EACH (update, updates)
      map_add(&overwritten, *update.base);
  }
  if (changed)
    remove_dead_stages(function);
  return changed;
}
