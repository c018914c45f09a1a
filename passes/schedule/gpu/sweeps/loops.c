// The loops of a sweep. Each stage gets a nest of its own, and all of them give a thread the same
// queries, and the same keys or features. With a matrix unit those are the unit's. Without one, 8
// neighbours share a few rows, and pass their weights to each other through shared memory.
#include "passes/schedule/gpu/sweeps/sweep.h"

enum { UNROLLED_TERMS = 8, WIDEST_LANES = 4 };

typedef struct FragmentLayout {
  GpuCase chosen;
  const SweepStages *stages;
  const MatrixUnit *unit;
  const Var *key;
  int lanes; // along the features, without a unit
} FragmentLayout;

static int extent_of(const Var *axis) {
  return (int)axis_extent(axis)->range.low;
}

static Nest *add_queries(Nest *parent, const FragmentLayout *layout) {
  enum { WARPS = SWEEP_THREADS / WARP_THREADS, ROW_THREADS = SWEEP_THREADS / COLUMN_THREADS };
  const Var *query = layout->stages->query;
  if (!layout->unit)
    return add_share(
        parent, (Share){query, extent_of(query) / ROW_THREADS, ROW_THREADS, 1, COLUMN_THREADS});
  int height = extent_of(query) / WARPS;
  parent = add_share(parent, (Share){query, 1, WARPS, height, WARP_THREADS});
  return add_share(parent, owned_share(query, height, layout->unit->rows));
}

static Share column_share(const FragmentLayout *layout, const Var *axis, int extent) {
  int lanes = axis == layout->key ? 1 : layout->lanes;
  if (!axis)
    return (Share){0};
  return layout->unit ? owned_share(axis, extent, layout->unit->columns)
                      : (Share){axis, extent / COLUMN_THREADS / lanes, COLUMN_THREADS, lanes, 1};
}

// Over the queries, and `extent` points of a column axis if there is one. No loop has a tail, but
// a matrix loop wants to be told so of itself and of the left factors that threads hold.
static Compute *add_points(Nest *parent, const FragmentLayout *layout, Stage *stage,
                           const Var *column, int extent) {
  Share share = column_share(layout, column, extent);
  bool overruns = layout->unit && column && stage_may_overrun(stage, column) &&
                  stage_may_overrun(stage, layout->stages->query);
  Nest *nest = overrun(add_share(add_queries(parent, layout), share), parent, overruns);
  return add_stages(nest, share, stages_of(stage));
}

static Nest *add_terms(Nest *parent, const FragmentLayout *layout, const Var *terms, int extent) {
  if (!layout->unit)
    return add_share(add_step(parent, terms, UNROLLED_TERMS, ROLE_SERIAL),
                     (Share){terms, UNROLLED_TERMS, 1, 1, 0});
  int step = layout->unit->k;
  Nest *matrix = add_step(add_share(parent, (Share){terms, extent / step, 1, step, 0}), terms, step,
                          ROLE_MATRIX);
  matrix->unit = layout->unit;
  return matrix;
}

static void add_pack(Nest *parent, const FragmentLayout *layout, Stage *pack, const Var *sliced) {
  const Var *inner = LAST(pack->axes);
  if (axes_without(pack->axes, layout->stages->running.rows).count == 1 && inner == layout->key) {
    Share keys = {inner, 1, extent_of(inner), 1, 1};
    add_stages(add_share(parent, keys), keys, stages_of(pack))->local.space = MEMORY_SHARED;
    return;
  }
  const Var *outer = pack->axes.items[pack->axes.count - 2];
  add_shared_pack(layout->chosen, parent, pack, outer == sliced ? SLICE_TERMS : extent_of(outer),
                  inner == sliced ? SLICE_TERMS : extent_of(inner));
}

// The one of its axes that is neither a row nor the block's, or NULL.
static const Var *column_of(const FragmentLayout *layout, const Stage *stage) {
  const SweepStages *stages = layout->stages;
  Axes domain = axes_without(stage_domain(stage), stages->running.rows);
  FOR_EACH (axis, domain)
    if (axis != stages->running.block && axis != stages->split && axis != stages->panel)
      return axis;
  return NULL;
}

static void add_stage(Nest *parent, const FragmentLayout *layout, Stage *stage) {
  const Var *column = column_of(layout, stage);
  Compute *leaf = add_points(parent, layout, stage, column, column ? extent_of(column) : 0);
  if (map_get(&layout->stages->shared, stage))
    leaf->local = (Local){MEMORY_SHARED, LOCAL_PADDED, COLUMN_THREADS};
}

// In the general kernel, the packs of one slice come before it.
static void add_head(Nest *block, const FragmentLayout *layout, Stage *head, Stages packs) {
  const Var *terms = head->reduced.items[0];
  if (packs.count)
    block = add_step(block, terms, SLICE_TERMS, ROLE_SERIAL);
  FOR_EACH (pack, packs)
    add_pack(block, layout, pack, terms);
  add_points(add_terms(block, layout, terms, packs.count ? SLICE_TERMS : extent_of(terms)), layout,
             head, layout->key, extent_of(layout->key));
}

// A few features at a time, so that the sums of one block need few registers beside the whole ones.
static void add_tail(Nest *block, const FragmentLayout *layout, Stage *part, Stage *partial) {
  const Var *feature = column_of(layout, partial);
  int group = layout->unit ? 2 * layout->unit->n : COLUMN_THREADS * layout->lanes;
  Nest *groups = add_share(block, (Share){feature, extent_of(feature) / group, 1, group, 0});
  add_points(add_terms(groups, layout, layout->key, extent_of(layout->key)), layout, part, feature,
             group);
  add_points(groups, layout, partial, feature, group);
}

static void add_steps(Nest *block, const FragmentLayout *layout) {
  Stages steps = layout->stages->running.steps;
  Stages packs = {0};
  for (int at = 0; at < steps.count; at++) {
    Stage *stage = steps.items[at];
    Axes others = axes_without(stage->axes, layout->stages->running.rows);
    bool has_key = axes_contain(others, layout->key);
    if (stage->kind == STAGE_MAP && axes_without(others, axes_of(layout->key)).count) {
      PUSH(layout->chosen.ir->arena, packs, stage);
    } else if (stage->kind == STAGE_REDUCE && has_key) {
      add_head(block, layout, stage, packs);
      packs = (Stages){0};
    } else if (axes_contain(stage->reduced, layout->key) && others.count) {
      add_tail(block, layout, stage, steps.items[++at]);
    } else {
      add_stage(block, layout, stage);
    }
  }
}

static int count_feature_lanes(const Sweep *sweep) {
  int lanes = WIDEST_LANES;
  FOR_EACH (tail, sweep->tails)
    while (lanes * type_bytes(tail.right->type) > PACK_BYTES)
      lanes /= 2;
  return lanes;
}

void add_sweep_loops(GpuCase chosen, const Sweep *sweep, const SweepStages *stages,
                     Kernel *kernel) {
  const OnlineSoftmax *running = &stages->running;
  FragmentLayout layout = {chosen, stages, sweep->unit, running->key, count_feature_lanes(sweep)};
  kernel->rows = running->rows;
  kernel->stages = sweep->chain.stages; // for the estimate of its work
  Nest *item = add_kernel(chosen, kernel);
  kernel->stages = stages_joined(stages_joined(stages->resident, stages->streamed),
                                 stages_joined(running->steps, running->closing));
  Axes items = axes_joined(axes_joined(sweep->batch, axes_of(stages->chunk)),
                           axes_joined(axes_of(stages->split), axes_of(stages->panel)));
  FOR_EACH (axis, items)
    item = add_step(item, axis, 1, ROLE_PARALLEL);
  FOR_EACH (pack, stages->resident)
    add_pack(item, &layout, pack, NULL);
  Nest *block = add_step(item, running->block, 1, ROLE_SERIAL);
  block->pipeline_stages = chosen.sweep->pipeline_stages;
  FOR_EACH (pack, stages->streamed)
    add_pack(block, &layout, pack, NULL);
  add_steps(block, &layout);
  FOR_EACH (stage, running->closing)
    add_stage(item, &layout, stage);
}
