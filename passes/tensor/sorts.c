// A GPU has no routine to call, so there a sort becomes a merge sort in ordinary stages:
//   1. Each key counts those that come before it in its run of 64, which gives its place there.
//   2. Each round of a loop merges pairs of runs. Every element of the result finds its own source
//      by a binary search along its diagonal of the merge path (Green, McColl and Bader).
// That is n log^2 n work in log n rounds. Places beyond the wanted ones are skipped in each run.
#include "ir/tensor/conditions.h"
#include "ir/tensor/repeat.h"
#include "ir/tensor/search.h"
#include "passes/tensor/tensor.h"

enum { RUN_BITS = 6, RUN = 1 << RUN_BITS, LONGEST_LONE_RUN = 256 };

// Keys that rise within each run, and where they were. The last axis is the sorted one.
typedef struct Runs {
  Tensor *keys, *positions;
} Runs;

static Tensor *append_map(Stages *stages, const char *name, Axes axes, const Expr *value) {
  PUSH(value->ir->arena, *stages, stage_create(value->ir, STAGE_MAP, axes, (Axes){0}));
  return stage_add_field(LAST(*stages), name, value, NULL, NULL);
}

// The element at `place` of the row that `axes` are in.
static const Expr *in_row(Tensor *tensor, Axes axes, const Index *place, const Expr *guard) {
  const Index *subscripts[MAX_RANK];
  axes_as_subscripts(axes, subscripts);
  subscripts[axes.count - 1] = place;
  return expr_load(tensor, subscripts, guard);
}

static const Index *run_start(const Var *axis, const Index *run) {
  return run == axis->end ? axis->begin : index_mul(index_div(axis->index, run), run);
}

static Tensor *rank_in_runs(Stages *stages, Tensor *keys, const Index *run) {
  Ir *ir = keys->ir;
  Axes axes = tensor_axes(keys);
  const Var *along = LAST(axes);
  const Var *other = axis_create("other", run);
  const Index *place = index_add(run_start(along, run), other->index);
  const Expr *exists = condition_less(place, along->end);
  const Expr *key = in_row(keys, axes, place, exists);
  const Expr *own = tensor_at(keys, axes);
  const Expr *precedes =
      expr_select(condition_less(place, along->index), expr_binary(PRIM_LE, key, own),
                  expr_both(exists, expr_binary(PRIM_LT, key, own)));
  const Expr *state = expr_state(ir, TYPE_I32, 0);
  PUSH(ir->arena, *stages, stage_create(ir, STAGE_REDUCE, axes, axes_of(other)));
  return stage_add_field(
      LAST(*stages), "rank", expr_binary(PRIM_ADD, state, expr_cast(TYPE_I32, precedes)),
      expr_int(ir, TYPE_I32, 0), expr_binary(PRIM_ADD, state, expr_other(ir, TYPE_I32, 0)));
}

// Gives the positions.
static Tensor *sort_runs(Stages *stages, Tensor *keys, const Index *run) {
  Ir *ir = keys->ir;
  Tensor *base = append_map(stages, "positions", tensor_axes(keys), expr_int(ir, TYPE_I64, 0));
  Tensor *ranks = rank_in_runs(stages, keys, run);
  Axes axes = tensor_axes(keys);
  Stage *scatter = stage_create(ir, STAGE_SCATTER, axes, (Axes){0});
  scatter->base = base;
  scatter->is_injective = true;
  axes_as_subscripts(axes, scatter->subscripts);
  scatter->subscripts[axes.count - 1] =
      index_add(run_start(LAST(axes), run), expr_as_opaque(tensor_at(ranks, axes)));
  PUSH(ir->arena, *stages, scatter);
  return stage_add_field(scatter, "positions", expr_index(LAST(axes)->index), NULL, NULL);
}

// A point of the merge of two runs, in i64 numbers. The second run follows the first.
typedef struct MergeRound {
  Tensor *keys;
  Axes axes;
  const Expr *start, *middle, *end;
  const Expr *is_wanted;
} MergeRound;

static MergeRound merge_at(Tensor *keys, const Var *round, const Index *wanted) {
  Ir *ir = keys->ir;
  MergeRound merge = {keys, .axes = tensor_axes(keys)};
  const Expr *place = expr_index(LAST(merge.axes)->index);
  const Expr *count = expr_index(LAST(merge.axes)->end);
  const Expr *run = expr_binary(PRIM_SHL, expr_int(ir, TYPE_I64, RUN), expr_index(round->index));
  const Expr *pair = expr_binary(PRIM_ADD, run, run);
  merge.start = expr_binary(PRIM_AND, place, expr_unary(PRIM_NEG, pair));
  merge.middle = expr_binary(PRIM_MIN, expr_binary(PRIM_ADD, merge.start, run), count);
  merge.end = expr_binary(PRIM_MIN, expr_binary(PRIM_ADD, merge.start, pair), count);
  if (!prove_at_most(NULL, LAST(merge.axes)->end, wanted))
    merge.is_wanted =
        expr_binary(PRIM_LT, expr_binary(PRIM_SUB, place, merge.start), expr_index(wanted));
  return merge;
}

// Whether the first run has an element at `first`, which goes before the second's at `second`.
static const Expr *goes_first(MergeRound merge, const Expr *first, const Expr *second,
                              const Expr *guard) {
  const Expr *has_first = expr_both(guard, expr_binary(PRIM_LT, first, merge.middle));
  const Expr *has_second = expr_binary(PRIM_LT, second, merge.end);
  const Expr *has_both = expr_both(has_first, has_second);
  return expr_select(has_both,
                     expr_binary(PRIM_LE,
                                 in_row(merge.keys, merge.axes, expr_as_opaque(first), has_both),
                                 in_row(merge.keys, merge.axes, expr_as_opaque(second), has_both)),
                     has_first);
}

// Where the second run goes on, if the points before this one leave the first at `first`.
static const Expr *second_head(MergeRound merge, const Expr *first) {
  const Expr *taken = expr_binary(PRIM_SUB, expr_index(LAST(merge.axes)->index), first);
  return expr_binary(PRIM_ADD, merge.middle, taken);
}

// For each point, how many of those before it in its merge come from the first run.
static Tensor *search_diagonals(Stages *stages, MergeRound merge, const Index *steps) {
  Search search = search_begin(stages, merge.axes, steps);
  search.stage->condition = merge.is_wanted;
  const Expr *first = expr_binary(PRIM_ADD, merge.start, search.probe);
  const Expr *last = expr_binary(PRIM_SUB, first, expr_int(steps->ir, TYPE_I64, 1));
  const Expr *fits = expr_binary(PRIM_LE, first, expr_index(LAST(merge.axes)->index));
  return search_end(stages, search, goes_first(merge, last, second_head(merge, first), fits));
}

static Tensor *gather(Stages *stages, Tensor *tensor, Tensor *places) {
  Axes axes = tensor_axes(tensor);
  return append_map(stages, tensor->name, axes,
                    in_row(tensor, axes, expr_as_opaque(tensor_at(places, axes)), NULL));
}

static void merge_pairs(Repeat *repeat, Runs runs, const Index *wanted) {
  Stages *stages = &repeat->stages;
  const Index *steps =
      index_min(index_plus(repeat->counter->index, RUN_BITS + 1), search_steps(wanted));
  Tensor *taken = search_diagonals(stages, merge_at(runs.keys, repeat->counter, wanted), steps);
  MergeRound merge = merge_at(runs.keys, repeat->counter, wanted);
  const Expr *first = expr_binary(PRIM_ADD, merge.start, tensor_at(taken, merge.axes));
  const Expr *second = second_head(merge, first);
  const Expr *source =
      expr_select(goes_first(merge, first, second, merge.is_wanted), first, second);
  if (merge.is_wanted)
    source = expr_select(merge.is_wanted, source, expr_index(LAST(merge.axes)->index));
  Tensor *sources = append_map(stages, "source", merge.axes, source);
  gather(stages, runs.keys, sources)->param = runs.keys->param;
  gather(stages, runs.positions, sources)->param = runs.positions->param;
}

// A loop that doubles the runs until one covers `count`.
static Stage *create_loop(const Index *count) {
  Ir *ir = count->ir;
  const Expr *rounds = expr_int(ir, TYPE_I64, 0);
  int most = 0;
  for (int64_t run = RUN; run < count->range.high && run < MAX_DIMENSION; run *= 2, most++)
    rounds = expr_binary(PRIM_ADD, rounds,
                         expr_cast(TYPE_I64, condition_less(index_constant(ir, run), count)));
  return repeat_create(counter_create("round", index_constant(ir, most)), rounds);
}

// Gives the positions.
static Tensor *merge_runs(Stages *stages, Runs runs, const Index *wanted) {
  Stage *loop = create_loop(runs.keys->shape[runs.keys->rank - 1]);
  Param *keys = repeat_param(PARAM_INOUT, "keys", runs.keys);
  Param *positions = repeat_param(PARAM_INOUT, "positions", runs.positions);
  merge_pairs(loop->repeat, (Runs){keys->tensor, positions->tensor}, wanted);
  repeat_link(loop, keys, runs.keys);
  PUSH(wanted->ir->arena, *stages, loop);
  return repeat_link(loop, positions, runs.positions);
}

// The stage itself becomes a copy of the wanted places.
static void expand_sort(Stages *stages, Stage *sort) {
  Ir *ir = stage_context(sort);
  ir->position = sort->position;
  int first = stages->count;
  const Index *count = sort->reduced.items[0]->end;
  const Var *place = LAST(sort->axes);
  Tensor *keys = append_map(stages, "keys", sort_key_axes(sort), sort->fields[0].value);
  bool is_one_run = prove_at_most(NULL, count, index_constant(ir, LONGEST_LONE_RUN));
  Tensor *positions = sort_runs(stages, keys, is_one_run ? count : index_constant(ir, RUN));
  if (!is_one_run)
    positions = merge_runs(stages, (Runs){gather(stages, keys, positions), positions}, place->end);
  for (int i = first; i < stages->count; i++)
    stages->items[i]->only_if = sort->only_if;
  sort->kind = STAGE_MAP;
  sort->reduced = (Axes){0};
  sort->fields[0].value =
      in_row(positions, sort->axes, place->index, condition_less(place->index, count));
}

bool expand_sorts(Variant *variant) {
  if (!variant->target.is_gpu)
    return false;
  Function *function = variant->body;
  Stages all = function->stages;
  function->stages = (Stages){0};
  FOR_EACH (stage, all) {
    if (stage->kind == STAGE_SORT)
      expand_sort(&function->stages, stage);
    PUSH(function->ir->arena, function->stages, stage);
  }
  return function->stages.count > all.count;
}
