// Stores whose points may meet. In order, they would take one thread. Additions commute, so they
// are made atomically instead. Where the last write wins, the points first vote for the last.
#include "passes/schedule/scatters.h"
#include "passes/schedule/gpu/gpu.h"

static void drop_order(Kernel *kernel, Stage *store) {
  store->reduced = kernel->rows = (Axes){0};
  FOR_EACH (axis, store->axes)
    if (!axis_is_ragged(axis))
      PUSH(axis->end->ir->arena, kernel->rows, axis);
}

static void plan_atomic(GpuCase chosen, Kernel *kernel) {
  drop_order(kernel, kernel->stages.items[0]);
  chosen.access = ACCESS_ATOMIC;
  chosen.lanes = 1;
  plan_for_gpu(chosen, kernel);
}

// Only the ballots that are used get cleared, so the cost follows the points and not the buffer.
static void plan_by_vote(GpuCase chosen, Kernel *kernel) {
  Ir *ir = chosen.ir;
  Stage *store = kernel->stages.items[0];
  Destination to = scatter_destination(store);
  // One ballot serves a whole row, unless its elements are written under different conditions.
  if (store->condition && axes_meet(store->condition->axes, to.along))
    to = (Destination){store->subscripts[0], store->fields[0].tensor->shape[0], {0}};
  const Index *ballot = to.row;
  Tensor *winners = tensor_create(ir, "winners", TYPE_I64, &to.row_count, 1);
  PUSH(ir->arena, chosen.variant->schedule->temporaries, winners);
  const Index *turn = point_number(ir, store->reduced);
  Axes voters = {0};
  FOR_EACH (axis, store->axes)
    if (axes_contain(store->reduced, axis) || index_uses(ballot, axis) ||
        (store->condition && axes_contain(store->condition->axes, axis)))
      PUSH(ir->arena, voters, axis);
  const Expr *votes[] = {expr_int(ir, TYPE_I64, 0),
                         expr_binary(PRIM_MAX, expr_state(ir, TYPE_I64, 0), expr_index(turn))};
  for (int i = 0; i < COUNT_OF(votes); i++) {
    Stage *vote = store_create(winners, voters, ballot, votes[i]);
    vote->condition = store->condition;
    GpuCase voting = chosen;
    voting.lanes = 1;
    voting.access = votes[i]->has_state ? ACCESS_ATOMIC : ACCESS_PLAIN;
    plan_if(&voting, NULL, plan_for_gpu, &(Kernel){.stages = stages_of(vote), .rows = voters});
  }
  store->condition = expr_both(
      store->condition,
      expr_binary(PRIM_EQ, expr_load(winners, &ballot, store->condition), expr_index(turn)));
  drop_order(kernel, store);
  plan_for_gpu(chosen, kernel);
}

bool plan_unordered_scatter(GpuCase *rest, const Kernel *kernel) {
  enum { FEW_POINTS = 16 }; // which are quicker in order than in three kernels
  const Stage *store = lone_scatter(kernel);
  if (!store)
    return true;
  if (store->fields[0].value->has_state)
    return !atomic_update(store) || plan_if(rest, NULL, plan_atomic, kernel);
  if (!axes_are_plain(store->axes))
    return true;
  const Expr *has_many =
      condition_less(index_constant(rest->ir, FEW_POINTS), count_points(rest->ir, store->reduced));
  // The vote reads subscripts that are safe only if the store has points at all.
  FOR_EACH (row, kernel->rows)
    has_many = expr_both(has_many, condition_less(row->begin, row->end));
  return plan_if(rest, has_many, plan_by_vote, kernel);
}
