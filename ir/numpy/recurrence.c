// A recurrence takes one of three forms. If it reads only a few steps back along one axis, it is a
// scan without a merge, which keeps those steps in registers and fuses as any scan does. If a step
// has work for vectors and threads, it is a loop over the steps. Any other is a scatter that reads
// its own result, one element after another.
//
//   h[t] = a[t] * h[t - 1] + b[t]                          a scan
//   h[t, j] = tanh(sum(w[j, k] * h[t - 1, k] for k))       a loop over t
//   d[i, j] = min(d[i - 1, j], d[i, j - 1]) + c[i, j]      a scatter
#include "ir/numpy/recurrence.h"

#include "ir/numpy/elementwise.h"
#include "ir/numpy/indexing.h"
#include "ir/numpy/loops.h"
#include "ir/numpy/movement.h"
#include "ir/tensor/bounds.h"
#include "ir/tensor/conditions.h"
#include "ir/tensor/print.h"
#include "ir/tensor/rewrite.h"

typedef struct OrderSolver {
  Builder *builder;
  Tensor *self;
  Axes axes;
  Stage *stage;    // a scatter of the element, which becomes the result's stage
  const Expr *sum; // the element's load of a reduction over `self`, or NULL
  const Var *term; // the axis of that reduction
  Field reduction; // in terms of `axes` and `term`
  bool is_wide;    // the elements are held in f64, since each gathers a long f32 sum
  Axes order;      // the axes that put each read after its write, outermost first
  AxisSet backward;
} OrderSolver;

static Exprs loads_among(Exprs nodes, const Tensor *tensor) {
  Exprs loads = {0};
  FOR_EACH (node, nodes)
    if (node->kind == EXPR_LOAD && node->tensor == tensor)
      PUSH(node->ir->arena, loads, node);
  return loads;
}

// Takes the reduction that reads `self` out of the function, since it cannot run before the result.
static const Stage *take_reduction(const OrderSolver *solver, int first) {
  Stages *stages = &solver->builder->function->stages;
  const Stage *taken = NULL;
  int kept = first;
  for (int i = first; i < stages->count; i++) {
    Stage *stage = stages->items[i];
    Exprs nodes = stage_nodes(stage);
    if (!loads_among(nodes, solver->self).count &&
        !(taken && loads_among(nodes, taken->fields[0].tensor).count)) {
      stages->items[kept++] = stage;
      continue;
    }
    solver->builder->ir->position = stage->position;
    if (taken || stage->kind != STAGE_REDUCE || stage->field_count > 1 ||
        stage->reduced.count > 1 || axis_is_from_data(stage->reduced.items[0]))
      builder_fail(solver->builder,
                   "a recurrence may read '%s' in one sum, prod, mean, max or min, with one 'for' "
                   "whose range is not from data; merge the terms, or call a kernel for each step",
                   solver->self->name);
    if (stage->fields[0].tensor->type != solver->self->type)
      builder_fail(
          solver->builder, "this reduction over '%s' is in %s; declare '%s' with that type",
          solver->self->name, type_name(stage->fields[0].tensor->type), solver->self->name);
    taken = stage;
  }
  stages->count = kept;
  return taken;
}

static void adopt_reduction(OrderSolver *solver, const Stage *reduction) {
  Exprs loads = loads_among(stage_nodes(solver->stage), reduction->fields[0].tensor);
  if (!loads.count)
    return;
  solver->sum = loads.items[0];
  Rewriter rewriter = rewriter_create(solver->builder->ir, NULL, NULL);
  FOR_EACH (axis, reduction->axes)
    map_put(&rewriter.vars, axis, solver->sum->indices[axis_at]);
  solver->term = rewrite_axis(&rewriter, reduction->reduced.items[0]);
  solver->reduction = reduction->fields[0];
  solver->reduction.value = rewrite_expr(&rewriter, solver->reduction.value);
  solver->is_wide =
      field_is_f32_sum(&solver->reduction) &&
      !prove_at_most(NULL, axis_extent(solver->term), index_constant(rewriter.ir, SUM_CHAIN));
}

static Exprs reads_of_self(const OrderSolver *solver) {
  ExprWalk walk = expr_walk(solver->builder->ir);
  walk_expr(&walk, solver->stage->fields[0].value);
  if (solver->term && !prove_at_most(NULL, solver->term->end, solver->term->begin))
    walk_expr(&walk, solver->reduction.value);
  return loads_among(walk.order, solver->self);
}

// Whether a read lies at least `margin` steps behind the element along one dimension.
static bool lags(const OrderSolver *solver, const Expr *read, int dimension, bool is_backward,
                 int margin) {
  const Index *lead = index_sub(solver->axes.items[dimension]->index, read->indices[dimension]);
  return prove_nonnegative(facts_assume(NULL, load_guard(read), true),
                           index_plus(index_times(lead, is_backward ? -1 : 1), -margin));
}

// Takes the dimension as the next in the order, if no read is ahead along it and some are behind.
static bool try_dimension(OrderSolver *solver, Exprs *reads, int dimension, bool is_backward) {
  Arena *arena = solver->builder->ir->arena;
  Exprs level = {0};
  FOR_EACH (read, *reads) {
    if (!lags(solver, read, dimension, is_backward, 0))
      return false;
    if (!lags(solver, read, dimension, is_backward, 1))
      PUSH(arena, level, read);
  }
  if (level.count == reads->count)
    return false;
  *reads = level;
  PUSH(arena, solver->order, solver->axes.items[dimension]);
  solver->backward |= (AxisSet)is_backward << dimension;
  return true;
}

static void find_order(OrderSolver *solver, Exprs reads) {
  for (int before = -1; reads.count && before != reads.count;) {
    before = reads.count;
    FOR_EACH (axis, solver->axes)
      if (!axes_contain(solver->order, axis) && !try_dimension(solver, &reads, axis_at, false))
        try_dimension(solver, &reads, axis_at, true);
  }
  if (!reads.count)
    return;
  solver->builder->ir->position = reads.items[0]->position;
  builder_fail(solver->builder,
               "this element of '%s' may not be computed yet; a recurrence reads only earlier "
               "steps, as in '%s[t - 1] if t > 0 else 0', or only later ones",
               solver->self->name, solver->self->name);
}

// How many steps back a read lies along the one ordered axis, if it differs in nothing else; or 0.
static int64_t lag_of(const OrderSolver *solver, const Expr *read) {
  int64_t lag = 0;
  FOR_EACH (axis, solver->axes)
    if (axes_contain(solver->order, axis)
            ? !index_as_constant(index_sub(axis->index, read->indices[axis_at]), &lag)
            : read->indices[axis_at] != axis->index)
      return 0;
  return solver->backward ? -lag : lag;
}

// The number of steps that a scan would have to remember, or 0 if it cannot be one.
static int history_of(const OrderSolver *solver, Exprs reads) {
  Exprs nodes = stage_nodes(solver->stage);
  ExprWalk subscripts = expr_walk(solver->builder->ir);
  FOR_EACH (node, nodes)
    for (int i = 0; i < node->index_count; i++)
      walk_index(&subscripts, node->indices[i]);
  if (solver->order.count != 1 || solver->sum || solver->stage->condition ||
      loads_among(subscripts.order, solver->self).count)
    return 0;
  int most = builder_is_for_gradient(solver->builder) ? 1 : MAX_FIELDS;
  int history = 0;
  FOR_EACH (read, reads) {
    int64_t lag = lag_of(solver, read);
    if (lag < 1 || lag > most || (load_guard(read) && load_guard(read)->has_checks))
      return 0;
    history = lag > history ? (int)lag : history;
  }
  return history;
}

// Makes each axis that should run backward count from its end.
static Rewriter reverser(OrderSolver *solver, Rule *rule) {
  Rewriter rewriter = rewriter_create(solver->builder->ir, rule, solver);
  FOR_EACH (axis, solver->axes)
    if (axis_set_has(solver->backward, axis_at))
      map_put(&rewriter.vars, axis, index_sub(index_plus(axis->end, -1), axis->index));
  return rewriter;
}

static const Expr *read_state(Rewriter *rewriter, const Expr *expr) {
  const OrderSolver *solver = rewriter->state;
  bool is_self = expr->kind == EXPR_LOAD && expr->tensor == solver->self;
  return is_self ? expr_state(expr->ir, expr->type, (int)lag_of(solver, expr) - 1) : expr;
}

// Field k has the element from k steps back.
static Tensor *as_scan(OrderSolver *solver, int history) {
  Builder *builder = solver->builder;
  Rewriter reader = rewriter_create(builder->ir, read_state, solver);
  Rewriter rewriter = reverser(solver, NULL);
  const Expr *value =
      rewrite_expr(&rewriter, rewrite_expr(&reader, solver->stage->fields[0].value));
  Stage *scan = stage_create(builder->ir, STAGE_SCAN, solver->axes, solver->order);
  for (int i = 0; i < history; i++)
    stage_add_field(scan, solver->self->name,
                    i ? expr_state(builder->ir, value->type, i - 1) : value,
                    expr_int(builder->ir, value->type, 0), NULL);
  Tensor *steps = scan->fields[0].tensor;
  builder_append(builder, scan, TRUSTED);
  return solver->backward ? value_flip(builder, value_of_tensor(steps), solver->backward).tensor
                          : steps;
}

// What the reduction's next term makes of `so_far`.
static const Expr *updated(const OrderSolver *solver, const Expr *so_far) {
  const Expr *state = expr_state(so_far->ir, solver->self->type, 0);
  if (!solver->is_wide)
    return expr_replace(solver->reduction.value, state, so_far);
  const Expr *term =
      expr_replace(solver->reduction.value, state, expr_float(so_far->ir, TYPE_F32, -0.0));
  return expr_binary(PRIM_ADD, so_far, expr_cast(TYPE_F64, term));
}

// The element gathers the terms of its reduction, and at one further point takes its own value.
static const Var *add_terms(OrderSolver *solver) {
  const Var *term = solver->term;
  const Index *end = index_max(term->begin, term->end);
  const Var *step = axis_between(term->name, term->begin, index_plus(end, 1));
  const Expr *is_term = condition_less(step->index, term->end);
  Field *field = &solver->stage->fields[0];
  DType type = field->tensor->type = solver->is_wide ? TYPE_F64 : solver->self->type;
  const Expr *initial =
      expr_constant(end->ir, scalar_cast(solver->reduction.initial->constant, type));
  const Expr *so_far =
      expr_select(condition_less(term->begin, step->index), expr_state(end->ir, type, 0), initial);
  const Expr *update = expr_substitute(updated(solver, so_far), axes_of(term), &step->index);
  const Expr *own =
      expr_replace(field->value, solver->sum, expr_as_type(solver->self->type, so_far));
  field->value =
      expr_select(is_term, expr_guard(update, is_term),
                  expr_guard(expr_as_type(type, own), condition_at_most(term->end, step->index)));
  return step;
}

static const Expr *read_result(Rewriter *rewriter, const Expr *expr) {
  const OrderSolver *solver = rewriter->state;
  if (expr->kind != EXPR_LOAD || expr->tensor != solver->self)
    return expr;
  return expr_as_type(expr->type,
                      expr_load(solver->stage->fields[0].tensor, expr->indices, load_guard(expr)));
}

static Tensor *as_scatter(OrderSolver *solver) {
  Builder *builder = solver->builder;
  Stage *stage = solver->stage;
  const Var *step = solver->sum ? add_terms(solver) : NULL;
  Tensor *result = stage->fields[0].tensor;
  Rewriter rewriter = reverser(solver, read_result);
  Axes axes = solver->order;
  FOR_EACH (axis, solver->axes)
    if (!axes_contain(axes, axis))
      PUSH(builder->ir->arena, axes, axis);
  if (step)
    PUSH(builder->ir->arena, axes, rewrite_axis(&rewriter, step));
  stage->axes = (Axes){0};
  rewrite_stage(&rewriter, stage);
  stage->axes = (Axes){axes.items, axes.count, 0};
  Shape shape = tensor_shape(solver->self);
  Value zero = value_of_expr(expr_int(builder->ir, result->type, 0));
  stage->base = value_broadcast(builder, zero, &shape).tensor;
  builder_append(builder, stage, TRUSTED);
  return solver->is_wide ? value_cast(builder, value_of_tensor(result), TYPE_F32).tensor : result;
}

// Whether the elements of a step, or the terms of an element, are many and free of one another,
// though a scatter could not tell.
static bool steps_have_work(const OrderSolver *solver, Exprs reads) {
  enum { FEW = 8 };
  int64_t points = solver->term ? axis_extent(solver->term)->range.high : 0;
  FOR_EACH (axis, solver->axes) {
    if (index_has_length(axis->end))
      return false;
    FOR_EACH (read, reads)
      if (!axes_contain(solver->order, axis) && read->indices[axis_at] != axis->index &&
          axis->end->range.high > points)
        points = axis->end->range.high;
  }
  return reads.count && points > FEW && (solver->sum || solver->order.count == 1);
}

// The rewriter puts the loops' counters for the ordered axes, and what they carry for `self`.
static Tensor *append_step(OrderSolver *solver, Rewriter *rewriter, Tensor *before) {
  Builder *builder = solver->builder;
  Ir *ir = builder->ir;
  Axes free = axes_without(solver->axes, solver->order);
  map_put(&rewriter->tensors, solver->self, before);
  if (solver->sum) {
    const Var *term = rewrite_axis(rewriter, solver->term);
    Field field = solver->reduction;
    field.value = rewrite_expr(rewriter, field.value);
    Axes used = axes_union(ir->arena, field.value->axes,
                           axes_union(ir->arena, term->begin->axes, term->end->axes));
    Stage *reduction = stage_create(ir, STAGE_REDUCE, axes_among(free, used), axes_of(term));
    Tensor *terms =
        stage_add_field(reduction, field.tensor->name, field.value, field.initial, field.merge);
    builder_append(builder, reduction, TRUSTED);
    map_put(&rewriter->done, solver->sum, tensor_at(terms, reduction->axes));
  }
  View view = {free, .guard = rewrite_expr(rewriter, solver->stage->condition), .trust = TRUSTED};
  FOR_EACH (axis, solver->axes)
    view.subscripts[axis_at] = rewrite_index(rewriter, axis->index);
  Value element = value_of_expr(rewrite_expr(rewriter, solver->stage->fields[0].value));
  Tensor *step = value_map(builder, before->name, free, element, TRUSTED).tensor;
  return value_scatter(builder, value_of_tensor(before), &view, tensor_at(step, free)).tensor;
}

// A loop for each ordered axis from the one at `depth` on.
static Tensor *as_loops(OrderSolver *solver, Rewriter *rewriter, int depth, Value before) {
  if (depth == solver->order.count)
    return append_step(solver, rewriter, before.tensor);
  const Var *axis = solver->order.items[depth];
  Shape shape = tensor_shape(solver->self);
  Looping looping = loop_begin(solver->builder, axis->name, axis->end);
  bool is_backward = axis_set_has(solver->backward, axes_find(solver->axes, axis));
  map_put(&rewriter->vars, axis,
          is_backward ? index_sub(index_plus(axis->end, -1), looping.counter) : looping.counter);
  Carried steps =
      loop_carry(&looping, solver->self->name, solver->self->type, solver->self->type, &shape);
  steps.initial = before;
  steps.next = value_of_tensor(as_loops(solver, rewriter, depth + 1, steps.current));
  loop_end(&looping, &steps, 1, NULL);
  return steps.result.tensor;
}

Tensor *solve_recurrence(Builder *builder, Recurrence recurrence, const Expr *element) {
  Position position = builder->ir->position;
  Stage *stage = stage_create(builder->ir, STAGE_SCATTER, recurrence.axes, (Axes){0});
  stage->base = recurrence.self;
  stage->condition = recurrence.guard;
  FOR_EACH (axis, recurrence.axes)
    stage->subscripts[axis_at] = axis->index;
  stage_add_field(stage, recurrence.self->name, element, NULL, NULL);
  stage_secure(builder->function, stage);
  OrderSolver solver = {builder, recurrence.self, recurrence.axes, .stage = stage};
  const Stage *reduction = take_reduction(&solver, recurrence.first_stage);
  if (reduction)
    adopt_reduction(&solver, reduction);
  Exprs reads = reads_of_self(&solver);
  find_order(&solver, reads);
  builder->ir->position = position;
  int history = history_of(&solver, reads);
  if (history)
    return as_scan(&solver, history);
  if (!steps_have_work(&solver, reads))
    return as_scatter(&solver);
  Rewriter rewriter = rewriter_create(builder->ir, NULL, NULL);
  return as_loops(&solver, &rewriter, 0,
                  value_of_expr(expr_int(builder->ir, recurrence.self->type, 0)));
}
