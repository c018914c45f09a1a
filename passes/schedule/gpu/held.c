// Kernels that pass over a row several times, as softmax and the norms do. The thread block loads
// the row once and holds it in its registers, which takes a kernel for each range of lengths. A
// reduction across the rows has its states there too, while the thread block goes through a chunk
// of them.
#include "passes/schedule/gpu/gpu.h"

enum { HELD_REGISTERS = 48, MOST_POINTS = 16, SMALLEST_THREAD_BLOCK = 2, SHORTEST_CHUNK = 4 };

typedef struct HeldRow {
  Stages body, after; // what runs for each row, and what finishes the reductions across rows
  Phases phases;
  Axes crossed;
  const Var *along; // one of the axes inside a row; NULL unless they all have the same range
  int passes;
} HeldRow;

static HeldRow describe_row(const Kernel *kernel) {
  Arena *arena = stages_context(kernel->stages)->arena;
  HeldRow row = {0};
  Axes kept = kernel->rows;
  bool is_uniform = true;
  FOR_EACH (stage, kernel->stages) {
    Axes domain = stage_domain(stage);
    Stages *list = axes_without(kernel->rows, domain).count ? &row.after : &row.body;
    PUSH(arena, *list, stage);
    kept = axes_without(kept, stage->reduced);
    Axes inner = list == &row.body ? axes_without(domain, kernel->rows) : (Axes){0};
    is_uniform &= inner.count <= 1 && (stage->kind == STAGE_REDUCE || !stage->reduced.count);
    FOR_EACH (axis, inner) {
      is_uniform &= !row.along || (axis->begin == row.along->begin && axis->end == row.along->end);
      row.along = axis;
    }
  }
  row.crossed = axes_without(kernel->rows, kept);
  row.phases = find_phases(row.body, kernel->rows);
  FOR_EACH (phase, row.phases)
    row.passes += phase.axes.count;
  row.along = is_uniform ? row.along : NULL;
  return row;
}

// A thread holds only its own points.
static bool keeps_to_own_points(const Kernel *kernel) {
  FOR_EACH (stage, kernel->stages) {
    Exprs nodes = stage_nodes(stage);
    FOR_EACH (node, nodes)
      if (node->kind == EXPR_LOAD && tensor_is_local(node->tensor) &&
          expr_load(node->tensor, node->indices, NULL) !=
              tensor_at(node->tensor, node->tensor->stage->axes))
        return false;
  }
  return true;
}

// The loads that differ from row to row. Those of the first pass are all started before any is
// used.
static Exprs streamed_loads(const Kernel *kernel, HeldRow row) {
  Exprs loads = {0};
  if (kernel->rows.count >= MAX_RANK) // a local for a row would have one axis too many
    return loads;
  Map seen = {.arena = row.along->end->ir->arena};
  FOR_EACH (stage, row.body) {
    Exprs nodes = stage_nodes(stage);
    FOR_EACH (node, nodes)
      if (node->kind == EXPR_LOAD && !tensor_is_local(node->tensor) && !load_guard(node) &&
          !node->indices[0]->has_values && axes_without(node->axes, kernel->rows).count &&
          (axes_meet(node->axes, kernel->rows) || !kernel->rows.count) && map_add(&seen, node))
        PUSH(seen.arena, loads, node);
  }
  return loads;
}

// The points of a row that one thread can hold.
static int points_held(const Kernel *kernel, HeldRow row) {
  Exprs loads = streamed_loads(kernel, row);
  int bytes = 0;
  FOR_EACH (load, loads)
    bytes += type_bytes(load->type);
  FOR_EACH (stage, row.body)
    for (int i = 0; i < stage->field_count && !stage_is_store(stage); i++)
      if (axes_without(stage->axes, kernel->rows).count)
        bytes +=
            type_bytes(stage->fields[i].tensor->type) * (stage->kind == STAGE_REDUCE ? 3 : 1) / 2;
  int points = MOST_POINTS;
  while (points > 1 && points * bytes > 4 * HELD_REGISTERS)
    points /= 2;
  return points;
}

// The largest thread block takes twice its share, which is still better than reading the row again.
static int longest_row(const Target *target, int points) {
  return 2 * target->largest_thread_block * points;
}

static void add_phases(GpuCase chosen, Nest *nest, Phases phases) {
  FOR_EACH (phase, phases) {
    Share share = {phase.axes.count ? phase.axes.items[0] : NULL, chosen.unroll_factor,
                   chosen.thread_block, chosen.lanes, 1};
    add_stages(add_share(nest, share), share, phase.stages);
  }
}

// Returns the stages that load the row, which also go first in the kernel.
static Stages hold_loads(Kernel *kernel, HeldRow row) {
  Ir *ir = row.along->end->ir;
  Rewriter rewriter = rewriter_create(ir, NULL, NULL);
  Exprs loads = streamed_loads(kernel, row);
  Stages packs = {0};
  FOR_EACH (load, loads) {
    Axes axes = {kernel->rows.items, kernel->rows.count, 0};
    PUSH(ir->arena, axes, axes_without(load->axes, kernel->rows).items[0]);
    PUSH(ir->arena, packs, stage_pack(&rewriter, load, axes));
  }
  Stages all = {packs.items, packs.count, 0};
  FOR_EACH (stage, kernel->stages) {
    rewrite_stage(&rewriter, stage);
    PUSH(ir->arena, all, stage);
  }
  kernel->stages = all;
  return packs;
}

static void add_held_rows(GpuCase chosen, Kernel *kernel, const Var *chunk) {
  HeldRow row = describe_row(kernel);
  Axes order = order_loops(row.body, kernel->rows, (Tiling){0});
  Axes items = axes_without(order, row.crossed);
  Stages packs = hold_loads(kernel, row);
  Nest *item = add_kernel(chosen, kernel);
  if (chunk)
    PUSH(chosen.ir->arena, items, chunk);
  FOR_EACH (axis, items)
    item = add_step(item, axis, 1, ROLE_PARALLEL);
  Nest *nest = add_loops(item, row.body, axes_among(order, row.crossed), (Tiling){0},
                         SUM_CHAIN / chosen.unroll_factor);
  if (packs.count)
    add_phases(chosen, nest, find_phases(packs, kernel->rows));
  add_phases(chosen, nest, row.phases);
  if (row.after.count)
    add_phases(chosen, item, find_phases(row.after, items));
}

static void plan_range(GpuCase chosen, Kernel *kernel) {
  HeldRow row = describe_row(kernel);
  if (!row.crossed.count) {
    add_held_rows(chosen, kernel, NULL);
    return;
  }
  const Var *axis = order_loops(row.body, row.crossed, (Tiling){0}).items[0];
  const Index *chunks = index_constant(
      chosen.ir, (chosen.target->busy_threads / 2 + chosen.thread_block - 1) / chosen.thread_block);
  const Index *length = index_max(index_ceil_div(axis_extent(axis), chunks),
                                  index_constant(chosen.ir, SHORTEST_CHUNK));
  Split split = split_reductions(chosen.variant->schedule, kernel, axis, length);
  add_held_rows(chosen, kernel, split.chunk);
  plan_merge(chosen, split);
}

// A thread takes all the points that it can hold, unless then a thread block's accesses would be
// narrow.
static bool plan_up_to(GpuCase *rest, const Kernel *kernel, int capacity, int points) {
  enum { NARROWEST_ACCESS = 16 };
  rest->thread_block = SMALLEST_THREAD_BLOCK;
  while (rest->thread_block * (points > rest->lanes ? points : rest->lanes) < capacity ||
         (rest->thread_block * rest->lanes < NARROWEST_ACCESS &&
          4 * rest->thread_block * rest->lanes < capacity))
    rest->thread_block *= 2;
  rest->thread_block = rest->thread_block < rest->target->largest_thread_block
                           ? rest->thread_block
                           : rest->target->largest_thread_block;
  GpuCase own = *rest;
  int fewest = capacity / (2 * (points > rest->lanes ? points : rest->lanes));
  own.thread_block = offer_choice(&own, CHOICE_THREADS_PER_ROW, own.thread_block, fewest,
                                  rest->target->largest_thread_block);
  own.unroll_factor =
      (capacity + own.thread_block * own.lanes - 1) / (own.thread_block * own.lanes);
  const Index *limit = index_constant(rest->ir, capacity);
  bool is_left =
      plan_if(&own, condition_at_most(describe_row(kernel).along->end, limit), plan_range, kernel);
  rest->when = own.when;
  return is_left;
}

// The ranges lie closest for long, aligned rows, which matter most.
static void plan_ranges(GpuCase rest, Kernel *kernel) {
  static const int fractions[2][8] = {{512, 64, 8, 1}, {256, 64, 16, 8, 4, 2, 1}};
  HeldRow row = describe_row(kernel);
  int points = points_held(kernel, row);
  int longest = longest_row(rest.target, points);
  int64_t length = 0;
  if (index_as_constant(row.along->end, &length)) {
    plan_up_to(&rest, kernel, length ? (int)length : 1, points);
    return;
  }
  for (const int *fraction = fractions[rest.lanes > 1]; *fraction; fraction++)
    if (longest / *fraction > 0 && !plan_up_to(&rest, kernel, longest / *fraction, points))
      return;
}

static void plan_aligned(GpuCase chosen, Kernel *kernel) {
  HeldRow row = describe_row(kernel);
  Streams streams = {0};
  FOR_EACH (phase, row.phases)
    add_streams(&streams, phase.stages, phase.axes.count ? phase.axes.items[0] : NULL);
  plan_by_alignment(chosen, streams, NULL, plan_ranges, kernel);
}

bool plan_held_rows(GpuCase *rest, const Kernel *kernel) {
  if (rest->is_split)
    return true;
  HeldRow row = describe_row(kernel);
  // Only here is the axis sure to be proved plain: the cases below rewrite the sizes in its range.
  if (!row.along || !axis_is_plain(row.along) || row.passes < (row.crossed.count ? 1 : 2) ||
      !keeps_to_own_points(kernel) || !rows_suit_thread_blocks(kernel, row.body))
    return true;
  const Index *longest =
      index_constant(rest->ir, longest_row(rest->target, points_held(kernel, row)));
  return plan_if(rest, condition_at_most(row.along->end, longest), plan_aligned, kernel);
}
