// Kernels that stream through their rows. If memory runs along the rows a thread block takes each,
// and if it runs across them a thread does. Where rows are too few to fill the GPU they are cut
// into chunks.
#include "passes/schedule/gpu/gpu.h"

enum {
  UNROLL_FACTOR = 4, // loads in flight for each thread
  SMALL_THREAD_BLOCK = 4,
  MERGING_THREAD_BLOCK = 128,
  SHORTEST_ROW = 8, // for a thread block
  FEW_OUTPUTS = 8,  // which then share their loads
  SHORTEST_CHUNK = 32,
  MOST_STATES = 16, // for a thread, each of which may have an f64 beside it
};

static bool bounds_nothing(Stages stages, const Var *axis) {
  FOR_EACH (stage, stages) {
    Axes domain = stage_domain(stage);
    FOR_EACH (other, domain)
      if (index_uses(other->begin, axis) || index_uses(other->end, axis))
        return false;
  }
  return true;
}

static Axes free_axes(Stages stages, Axes axes) {
  Axes free = {0};
  FOR_EACH (axis, axes)
    if (bounds_nothing(stages, axis))
      PUSH(axis->end->ir->arena, free, axis);
  return free;
}

static bool has_scan(Stages stages) {
  FOR_EACH (stage, stages)
    if (stage->kind == STAGE_SCAN)
      return true;
  return false;
}

// Whether partial results can be merged, so that the points may be taken in any grouping.
static bool can_regroup(Stages stages) {
  FOR_EACH (stage, stages)
    if (stage->reduced.count && !stage->fields[0].merge)
      return false;
  return true;
}

static const Var *thread_block_axis(Phase phase) {
  return cheapest_axis(phase.stages, free_axes(phase.stages, phase.axes));
}

static Phase longest_phase(const Kernel *kernel) {
  Phases phases = find_phases(kernel->stages, kernel->rows);
  Phase longest = {0};
  FOR_EACH (phase, phases)
    if (phase.axes.count &&
        (!longest.axes.count || estimate_points(phase.axes) > estimate_points(longest.axes)))
      longest = phase;
  return longest;
}

enum { MOST_REPEATS = 256 };

void join_terms(Kernel *kernel) {
  const Stage *stage = kernel->stages.items[0];
  if (stage->kind != STAGE_REDUCE || stage->reduced.count < 2 || stage->field_count > 1 ||
      axes_meet(stage->reduced, kernel->rows))
    return;
  Kernel joined = *kernel;
  if (!flatten_axes(&joined, stage->reduced))
    return;
  const Var *terms = joined.stages.items[0]->reduced.items[0];
  Accesses accesses = accesses_of(joined.stages);
  FOR_EACH (access, accesses)
    if (index_uses(access.offset, terms) && !count_repeats(access.offset, terms, MOST_REPEATS))
      return;
  *kernel = joined;
}

// A long row axis along which results share an operand of twice the bytes of their own, as a
// vector's products with quantized rows do. It would else come through the cache for each.
static const Var *axis_of_narrow_rows(const Kernel *kernel) {
  enum { MANY_ROWS = 512 };
  const Stage *stage = kernel->stages.items[0];
  Accesses accesses = accesses_of(stages_of(kernel->stages.items[0]));
  FOR_EACH (row, kernel->rows) {
    int widest[2] = {0}; // of those that lack the row, and of those that have it
    FOR_EACH (access, accesses)
      if (stage->reduced.count == 1 && is_contiguous(access.offset, stage->reduced.items[0])) {
        int *own = &widest[index_uses(access.offset, row)];
        *own = type_bytes(access.buffer->type) > *own ? type_bytes(access.buffer->type) : *own;
      }
    if (stage->kind == STAGE_REDUCE && bounds_nothing(kernel->stages, row) &&
        estimate_extent(row) >= MANY_ROWS && widest[0] > 1 && widest[0] >= 2 * widest[1] &&
        axes_contain(stage->fields[0].value->axes, row) &&
        !prove_at_most(NULL, axis_extent(row), index_constant(row->end->ir, FEW_OUTPUTS)))
      return row;
  }
  return NULL;
}

// A row axis of a few points that some operand of a reduction does not depend on, as in a product
// with a few vectors.
static Share shared_outputs(const Kernel *kernel, const Var *except) {
  const Stage *stage = kernel->stages.items[0];
  Accesses accesses = accesses_of(stages_of(kernel->stages.items[0]));
  FOR_EACH (row, kernel->rows) {
    const Index *extent = axis_extent(row);
    if (stage->kind != STAGE_REDUCE || row == except || !bounds_nothing(kernel->stages, row) ||
        !prove_at_most(NULL, extent, index_constant(extent->ir, FEW_OUTPUTS)) ||
        prove_at_most(NULL, extent, index_constant(extent->ir, 1)))
      continue;
    FOR_EACH (access, accesses)
      if (axes_meet(access.offset->axes, stage->reduced) &&
          axes_meet(access.offset->axes, kernel->rows) && !index_uses(access.offset, row))
        return (Share){row,
                       extent->range.high < UNROLL_FACTOR && extent->range.high > 0
                           ? (int)extent->range.high
                           : UNROLL_FACTOR,
                       1, 1, 0};
  }
  return (Share){except ? NULL : axis_of_narrow_rows(kernel), UNROLL_FACTOR, 1, 1, 0};
}

static Nest *add_items(GpuCase chosen, Kernel *kernel, Share last, Share outputs) {
  Axes order =
      order_loops(kernel->stages, kernel->rows, (Tiling){.lane = last.axis, .jam = outputs.axis});
  Nest *nest = add_kernel(chosen, kernel);
  FOR_EACH (axis, order)
    nest = add_step(nest, axis,
                    axis == last.axis      ? last.lanes
                    : axis == outputs.axis ? outputs.unroll_factor
                                           : 1,
                    ROLE_PARALLEL);
  if (outputs.axis)
    nest = add_step(nest, outputs.axis, outputs.unroll_factor, ROLE_SERIAL);
  return share_extent(last) > 1 ? add_step(nest, last.axis, last.lanes, ROLE_SERIAL) : nest;
}

// The serial loops of a phase, the last of which steps by the share, and then the share's own.
static Nest *add_passes(Nest *parent, Phase phase, Axes order, Share share) {
  Tiling tiling = {.lane = share.axis, .lanes = share_extent(share), .vectors = 1};
  return add_share(add_loops(parent, phase.stages, order, tiling, SUM_CHAIN / share.unroll_factor),
                   share);
}

static int unroll_factor_for(GpuCase chosen, Phase phase, Share outputs) {
  enum { HEAVY_BODY = 100 };
  return outputs.axis || body_cost(phase.stages) > HEAVY_BODY ? (chosen.unroll_factor + 1) / 2
                                                              : chosen.unroll_factor;
}

// Copies past the end of a reduction's outputs repeat the last, so that all can share their loads.
static Nest *add_outputs(Nest *parent, Share outputs, Phase phase) {
  Nest *nest = add_share(parent, outputs);
  if (!outputs.axis)
    return nest;
  FOR_EACH (stage, phase.stages)
    if (stage->kind != STAGE_REDUCE || axes_contain(stage->reduced, outputs.axis))
      return nest;
  nest->tail = TAIL_CLAMP;
  return nest;
}

static const Var *column_axis(const Kernel *kernel) {
  Axes free = free_axes(kernel->stages, kernel->rows);
  return cheapest_axis(kernel->stages, free.count ? free : kernel->rows);
}

// The partial results of neighbouring columns lie side by side, so a thread block merges a sector
// of them.
static Share merged_together(const Kernel *kernel) {
  enum { SECTOR = 8, MANY_COLUMNS = 256 };
  const Var *column = column_axis(kernel);
  bool gains = column && bounds_nothing(kernel->stages, column) && !has_scan(kernel->stages) &&
               estimate_extent(column) >= MANY_COLUMNS &&
               !rows_suit_thread_blocks(kernel, kernel->stages);
  return (Share){gains ? column : NULL, SECTOR, 1, 1, 0};
}

static void add_thread_blocks(GpuCase chosen, Kernel *kernel) {
  if (!chosen.is_merge)
    chosen.thread_block =
        offer_choice(&chosen, CHOICE_THREADS_PER_ROW, chosen.thread_block, SMALL_THREAD_BLOCK,
                     has_scan(kernel->stages) ? WARP_THREADS : LARGEST_BLOCK);
  chosen.unroll_factor =
      chosen.is_merge ? UNROLL_FACTOR
                      : offer_choice(&chosen, CHOICE_COPIES, UNROLL_FACTOR, 2, 2 * UNROLL_FACTOR);
  Share outputs = chosen.is_merge ? merged_together(kernel) : shared_outputs(kernel, NULL);
  Nest *row = add_items(chosen, kernel, (Share){0}, outputs);
  Phases phases = find_phases(kernel->stages, kernel->rows);
  FOR_EACH (phase, phases) {
    Share share = {thread_block_axis(phase), unroll_factor_for(chosen, phase, outputs),
                   chosen.thread_block, chosen.lanes, 1};
    Axes order = order_loops(phase.stages, phase.axes, (Tiling){.lane = share.axis});
    add_stages(add_outputs(add_passes(row, phase, order, share), outputs, phase), share,
               phase.stages)
        ->access = chosen.access;
  }
}

static void add_columns(GpuCase chosen, Kernel *kernel) {
  chosen.unroll_factor =
      chosen.is_merge ? UNROLL_FACTOR
                      : offer_choice(&chosen, CHOICE_COPIES, UNROLL_FACTOR, 2, 2 * UNROLL_FACTOR);
  Share columns = {column_axis(kernel), 1, 1, chosen.lanes, 0};
  Share outputs = shared_outputs(kernel, columns.axis);
  while (outputs.axis && outputs.unroll_factor * columns.lanes > MOST_STATES)
    columns.lanes /= 2;
  Nest *row = add_items(chosen, kernel, columns, outputs);
  Phases phases = find_phases(kernel->stages, kernel->rows);
  FOR_EACH (phase, phases) {
    Axes order = order_loops(phase.stages, phase.axes, (Tiling){0});
    Share share = {order.count ? LAST(order) : NULL, unroll_factor_for(chosen, phase, outputs), 1,
                   1, 0};
    add_stages(add_outputs(add_passes(row, phase, order, share), outputs, phase), columns,
               phase.stages)
        ->access = chosen.access;
  }
}

static const Expr *at_most(const Index *index, int64_t limit) {
  return condition_at_most(index, index_constant(index->ir, limit));
}

// Thread blocks of three sizes serve rows of any length. A scan's stays inside one warp.
static void choose_thread_block(GpuCase rest, Kernel *kernel) {
  const Index *extent = axis_extent(thread_block_axis(longest_phase(kernel)));
  int largest = has_scan(kernel->stages) ? WARP_THREADS : rest.target->largest_thread_block;
  if (!index_is_fixed(extent) || (rest.is_merge && extent->range.low < extent->range.high)) {
    rest.thread_block = rest.is_merge && !has_scan(kernel->stages) ? MERGING_THREAD_BLOCK
                        : rest.thread_block                        ? rest.thread_block
                                                                   : WARP_THREADS;
    add_thread_blocks(rest, kernel);
    return;
  }
  // A warp needs no barrier, so it takes even a long row, if there are rows for all.
  const Expr *are_many =
      expr_unary(PRIM_NOT, at_most(count_points(rest.ir, kernel->rows),
                                   rest.target->busy_threads / WARP_THREADS / 4));
  bool is_constant = extent->range.low == extent->range.high;
  for (rest.thread_block = SMALL_THREAD_BLOCK; rest.thread_block < largest;
       rest.thread_block *= is_constant ? 2 : WARP_THREADS / SMALL_THREAD_BLOCK) {
    const Expr *suits =
        at_most(extent, (int64_t)2 * UNROLL_FACTOR * rest.thread_block * rest.lanes);
    if (rest.thread_block == WARP_THREADS && makes_one_pass(kernel) &&
        decide(NULL, are_many) != NEVER)
      suits = expr_binary(PRIM_OR, suits, are_many);
    if (!plan_if(&rest, suits, add_thread_blocks, kernel))
      return;
  }
  // With fewer rows under way at once, a later pass finds its row in the cache.
  rest.thread_block = makes_one_pass(kernel) || has_scan(kernel->stages) ? largest : 2 * largest;
  add_thread_blocks(rest, kernel);
}

static bool can_split(GpuCase chosen, const Kernel *kernel) {
  Phase phase = longest_phase(kernel);
  int scans = 0;
  int states = 0;
  FOR_EACH (stage, kernel->stages) {
    scans += stage->kind == STAGE_SCAN ? stage->field_count : 0;
    states += stage->reduced.count > 0;
    FOR_EACH (axis, stage->reduced)
      if (axis_is_ragged(axis))
        return false;
  }
  return !chosen.is_split && states && can_regroup(kernel->stages) && phase.axes.count &&
         (!scans || (scans == 1 && states == 1));
}

// Whether there are at most so many rows, and each has more than so many points.
static const Expr *has_few_rows(const Kernel *kernel, int64_t rows, int64_t points) {
  Ir *ir = stages_context(kernel->stages);
  return expr_both(
      at_most(count_points(ir, kernel->rows), rows),
      expr_unary(PRIM_NOT, at_most(count_points(ir, longest_phase(kernel).axes), points)));
}

// Cuts an axis so that all the rows together make about `items` chunks, each a multiple of `unit`.
static void plan_chunks(GpuCase chosen, Kernel *kernel, const Var *axis, int64_t items,
                        int64_t unit, Plan *plan) {
  Ir *ir = chosen.ir;
  const Index *one = index_constant(ir, 1);
  const Index *chunks =
      index_ceil_div(index_constant(ir, items), index_max(count_points(ir, kernel->rows), one));
  const Index *units = index_ceil_div(axis_extent(axis), index_times(index_max(chunks, one), unit));
  const Index *length = index_times(index_max(units, one), unit);
  chosen.is_split = true;
  if (has_scan(kernel->stages)) {
    plan_long_scan(chosen, kernel, length);
    return;
  }
  Split split = split_reductions(chosen.variant->schedule, kernel, axis, length);
  PUSH(ir->arena, kernel->rows, split.chunk);
  plan_if(&chosen, NULL, plan, kernel);
  plan_merge(chosen, split);
}

static void split_along_thread_block(GpuCase chosen, Kernel *kernel) {
  int thread_block = chosen.thread_block =
      has_scan(kernel->stages) ? WARP_THREADS : chosen.target->largest_thread_block;
  plan_chunks(chosen, kernel, thread_block_axis(longest_phase(kernel)),
              chosen.target->busy_threads / thread_block,
              (int64_t)UNROLL_FACTOR * thread_block * chosen.lanes, choose_thread_block);
}

static const Var *outermost_axis(const Kernel *kernel) {
  Phase phase = longest_phase(kernel);
  return order_loops(phase.stages, phase.axes, (Tiling){.lane = thread_block_axis(phase)}).items[0];
}

static void split_outside_thread_block(GpuCase chosen, Kernel *kernel) {
  plan_chunks(chosen, kernel, outermost_axis(kernel), chosen.target->busy_threads / WARP_THREADS, 1,
              choose_thread_block);
}

static void split_thread_blocks(GpuCase rest, Kernel *kernel) {
  enum {
    LONG_ENOUGH = 1024
  }; // times the outer axis, for the thread block's own to be the one that is cut
  const Var *outer = outermost_axis(kernel);
  const Var *along = thread_block_axis(longest_phase(kernel));
  if (outer == along ||
      plan_if(&rest,
              condition_at_most(axis_extent(along), index_times(axis_extent(outer), LONG_ENOUGH)),
              split_outside_thread_block, kernel))
    split_along_thread_block(rest, kernel);
}

static const Expr *leaves_thread_blocks_idle(GpuCase chosen, const Kernel *kernel) {
  const Target *target = chosen.target;
  int thread_block = has_scan(kernel->stages) ? WARP_THREADS : target->largest_thread_block;
  return has_few_rows(kernel, target->busy_threads / thread_block / 4,
                      (int64_t)16 * UNROLL_FACTOR * thread_block);
}

static void plan_aligned_thread_blocks(GpuCase rest, Kernel *kernel) {
  if (!can_split(rest, kernel) || !makes_one_pass(kernel) ||
      plan_if(&rest, leaves_thread_blocks_idle(rest, kernel), split_thread_blocks, kernel))
    choose_thread_block(rest, kernel);
}

static void plan_thread_blocks(GpuCase rest, Kernel *kernel) {
  if (can_split(rest, kernel) && !makes_one_pass(kernel) &&
      !plan_if(&rest, leaves_thread_blocks_idle(rest, kernel), plan_in_pieces, kernel))
    return;
  Streams streams = {0};
  Phases phases = find_phases(kernel->stages, kernel->rows);
  FOR_EACH (phase, phases)
    add_streams(&streams, phase.stages, thread_block_axis(phase));
  rest.lanes = has_scan(kernel->stages) ? 1 : rest.lanes;
  plan_by_alignment(rest, streams, NULL, plan_aligned_thread_blocks, kernel);
}

static const Expr *leaves_columns_idle(GpuCase chosen, const Kernel *kernel) {
  return has_few_rows(kernel, chosen.target->busy_threads, 2 * SHORTEST_CHUNK);
}

static void split_columns(GpuCase chosen, Kernel *kernel) {
  Phase phase = longest_phase(kernel);
  Axes order = order_loops(phase.stages, phase.axes, (Tiling){0});
  plan_chunks(chosen, kernel, order.items[0], (int64_t)chosen.target->busy_threads * chosen.lanes,
              order.count > 1 ? 1 : SHORTEST_CHUNK, add_columns);
}

static void plan_aligned_columns(GpuCase rest, Kernel *kernel) {
  if (!can_split(rest, kernel) || !makes_one_pass(kernel) ||
      plan_if(&rest, leaves_columns_idle(rest, kernel), split_columns, kernel))
    add_columns(rest, kernel);
}

// A few columns would leave most of each warp idle, so thread blocks take those, though their loads
// are scattered. They also take the long columns that cannot be cut.
static void plan_columns(GpuCase rest, Kernel *kernel) {
  bool splits = can_split(rest, kernel);
  const Expr *is_narrow = has_few_rows(
      kernel, splits ? WARP_THREADS / 2 : rest.target->busy_threads / 8, SHORTEST_CHUNK);
  GpuCase narrow = rest;
  narrow.lanes = 1;
  if (can_regroup(kernel->stages) && (!rest.is_thin || decide(NULL, is_narrow) == ALWAYS)) {
    if (!plan_if(&narrow, is_narrow, plan_thread_blocks, kernel))
      return;
    rest.when = narrow.when;
  }
  if (splits && !makes_one_pass(kernel) &&
      !plan_if(&rest, leaves_columns_idle(rest, kernel), plan_in_pieces, kernel))
    return;
  Streams streams = {0};
  const Var *axis = column_axis(kernel);
  add_streams(&streams, kernel->stages, axis && bounds_nothing(kernel->stages, axis) ? axis : NULL);
  plan_by_alignment(rest, streams, NULL, plan_aligned_columns, kernel);
}

bool rows_suit_thread_blocks(const Kernel *kernel, Stages stages) {
  Phases phases = find_phases(stages, kernel->rows);
  const Var *column = cheapest_axis(stages, free_axes(stages, kernel->rows));
  double along = 0;
  double across = 0;
  double longest = 0;
  FOR_EACH (phase, phases) {
    const Var *axis = thread_block_axis(phase);
    along += axis ? traffic_along(phase.stages, axis) : 0;
    across += axis && column ? traffic_along(phase.stages, column) : 0;
    longest = axis && estimate_extent(axis) > longest ? estimate_extent(axis) : longest;
  }
  bool has_few_threads = !column && estimate_points(kernel->rows) < WARP_THREADS;
  return can_regroup(stages) &&
         (has_few_threads || (longest >= SHORTEST_ROW && (!column || along <= across)));
}

void plan_rows(GpuCase chosen, Kernel *kernel) {
  bool has_few_results =
      chosen.is_merge && can_regroup(kernel->stages) && thread_block_axis(longest_phase(kernel)) &&
      decide(NULL, at_most(count_points(chosen.ir, kernel->rows),
                           chosen.target->busy_threads / MERGING_THREAD_BLOCK)) == ALWAYS;
  has_few_results || chosen.thread_block || rows_suit_thread_blocks(kernel, kernel->stages)
      ? plan_thread_blocks(chosen, kernel)
      : plan_columns(chosen, kernel);
}
