// Flash-Decoding (Dao and others). Where the tiles of queries are too few to fill the GPU, several
// items share the keys of each. They store their maximum and their sums, and another kernel merges
// those. The number of splits follows from the sizes at run time, and is 1 for most calls.
#include "passes/schedule/gpu/sweeps/sweep.h"

enum { MOST_SPLITS = 32, FEWEST_KEYS = 256, USUAL_QUERIES = 64, BUSY_BLOCK = 512, UNROLLED = 8 };

// The merge has a thread for each feature, so there must be one. A check in what finishes the sums
// would fail on a part of them.
static bool may_split(const Sweep *sweep) {
  FOR_EACH (tail, sweep->tails)
    if (tail.width != sweep->tails.items[0].width)
      return false;
  FOR_EACH (stage, sweep->chain.stages) {
    Exprs nodes =
        axes_contain(stage_domain(stage), sweep->chain.key) ? (Exprs){0} : stage_nodes(stage);
    FOR_EACH (node, nodes)
      if (node->has_checks)
        return false;
  }
  return sweep->weighting.maximum && sweep->tails.count;
}

const Index *count_key_splits(GpuCase chosen, const Sweep *sweep) {
  Ir *ir = chosen.ir;
  const Index *one = index_constant(ir, 1);
  const Index *tiles =
      index_times_size(count_points(ir, sweep->batch),
                       index_ceil_div(sweep->chain.query->end, index_constant(ir, USUAL_QUERIES)));
  const Index *limits[] = {index_div(index_constant(ir, chosen.target->busy_threads / BUSY_BLOCK),
                                     index_max(tiles, one)),
                           index_div(sweep->chain.key->end, index_constant(ir, FEWEST_KEYS)),
                           index_times(sweep->tails.items[0].width->end, MOST_SPLITS)};
  const Index *splits = index_constant(ir, MOST_SPLITS);
  for (int i = 0; i < COUNT_OF(limits); i++)
    splits = index_min(splits, limits[i]);
  return index_max(splits, one);
}

static const Stage *reduction_at(const Sweep *sweep, int position) {
  return position ? sweep->weighting.sums.items[position - 1].stage : sweep->weighting.maximum;
}

// They take no room unless the keys are split.
Tensors create_partials(GpuCase chosen, const Sweep *sweep) {
  Tensors buffers = {0};
  const Index *one = index_constant(chosen.ir, 1);
  const Index *splits = may_split(sweep) ? count_key_splits(chosen, sweep) : one;
  for (int i = 0; !prove_at_most(NULL, splits, one) && i <= sweep->weighting.sums.count; i++) {
    Tensor *buffer = buffer_create(reduction_at(sweep, i)->fields[0].tensor, NULL);
    buffer->shape[0] = index_times_size(buffer->shape[0],
                                        index_min(splits, index_times(index_sub(splits, one), 2)));
    PUSH(chosen.ir->arena, buffers, buffer);
    PUSH(chosen.ir->arena, chosen.variant->schedule->temporaries, buffer);
  }
  return buffers;
}

static const Index *partial_offset(const Sweep *sweep, const Stage *stage, const Var *split) {
  Axes rows = axes_joined(sweep->batch, axes_of(sweep->chain.query));
  Axes axes = axes_joined(axes_joined(axes_of(split), rows), axes_without(stage->axes, rows));
  const Index *offset = index_constant(split->end->ir, 0);
  FOR_EACH (axis, axes)
    offset = index_add(index_mul(offset, axis->end), axis->index);
  return offset;
}

Stage *store_partial(GpuCase chosen, const Sweep *sweep, int position, const Var *split) {
  const Stage *stage = reduction_at(sweep, position);
  return store_create(chosen.sweep->partials.items[position],
                      axes_joined(stage->axes, axes_of(split)), partial_offset(sweep, stage, split),
                      tensor_at(stage->fields[0].tensor, stage->axes));
}

static void plan_merge_kernel(GpuCase chosen, Kernel *kernel) {
  Sweep sweep;
  read_sweep(chosen, kernel, &sweep);
  const Var *feature = sweep.tails.items[0].width;
  OnlineSoftmax running = start_running(&sweep.chain, &sweep.weighting, chosen.target);
  running.block = axis_create("split", count_key_splits(chosen, &sweep));
  Map given = {.arena = chosen.ir->arena};
  FOR_EACH (buffer, chosen.sweep->partials) {
    const Stage *stage = reduction_at(&sweep, buffer_at);
    const Index *offset = partial_offset(&sweep, stage, running.block);
    map_put(&given, stage, expr_load(buffer, &offset, NULL));
  }
  merge_partials(&running, &given);
  add_closing(&running);
  kernel->stages = stages_joined(running.steps, running.closing);
  Nest *point = add_kernel(chosen, kernel);
  Axes axes = axes_joined(kernel->rows, axes_of(feature));
  FOR_EACH (axis, axes)
    point = add_step(point, axis, 1, ROLE_PARALLEL);
  FOR_EACH (stage, kernel->stages) {
    Nest *parent = point;
    if (stage->kind == STAGE_REDUCE)
      parent = add_share(add_step(point, running.block, UNROLLED, ROLE_SERIAL),
                         (Share){running.block, UNROLLED, 1, 1, 0});
    if (stage_is_store(stage) && !axes_contain(stage->axes, feature)) {
      stage->axes = axes_joined(stage->axes, axes_of(feature));
      stage->condition =
          expr_both(stage->condition, condition_equal(feature->index, feature->begin));
    }
    nest_add_stage(parent, stage);
  }
}

void plan_merge_of_splits(GpuCase chosen, const Sweep *sweep) {
  const Facts *facts = chosen.ir->facts;
  plan_if(&chosen, condition_less(index_constant(chosen.ir, 1), count_key_splits(chosen, sweep)),
          plan_merge_kernel, &(Kernel){.stages = sweep->chain.stages, .rows = sweep->chain.rows});
  chosen.ir->facts = facts;
}
