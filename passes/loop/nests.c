// Lowers a tree of loops by strip-mining, as Halide lowers `split`: each loop narrows the range of
// its axis, and a stage is emitted where its axes are down to a point or to lanes.
//
//   serial j step 16                    for j0 in 0..N / 16
//     unrolled j step 8        becomes    y[16 * j0 + 0..8]  = ...
//       lanes j step 8                    y[16 * j0 + 8..16] = ...
//         compute y                     and a tail for the last N % 16
//
// The same walk also starts and finishes a reduction's states. For that it keeps only the path to
// the stage and skips the reduced axes, so the states are visited in the same pieces and lanes as
// their updates.
#include <assert.h>

#include "ir/tensor/butterflies.h"
#include "passes/loop/walk.h"
#include "passes/schedule/cutoffs.h"
#include "passes/schedule/interior.h"

static void walk_child(Lowering *lowering, Child child, Walk walk);

static const Compute *first_leaf(Child child) {
  return child.compute ? child.compute : first_leaf(child.loop->body.items[0]);
}

// A shared local that reads others must wait for them.
static bool is_prefetched(const Compute *leaf) {
  Tensors inputs = leaf->local.space == MEMORY_SHARED ? stage_inputs(leaf->stage) : (Tensors){0};
  FOR_EACH (input, inputs)
    if (tensor_is_local(input))
      return false;
  return leaf->local.space == MEMORY_SHARED;
}

static void allocate_locals(Lowering *lowering, const Nest *home) {
  FOR_EACH (stage, lowering->kernel->stages)
    for (int i = 0; map_get(&lowering->homes, stage) == home && i < stage->field_count; i++) {
      Tensor *local = stage->fields[i].tensor;
      const Compute *leaf = nest_find(home, stage);
      bool is_shared = leaf->local.space == MEMORY_SHARED;
      lowering->thread_block.barriers_owed += is_shared && !home->pipeline_stages;
      map_put(&lowering->storage, local,
              allocate(lowering,
                       (StorageRequest){stage, home, .type = local->type, .width = 1,
                                        .is_shared = is_shared, .has_slots = is_prefetched(leaf)}));
    }
}

static void walk_body(Lowering *lowering, const Nest *nest, Walk walk) {
  if (walk.action) {
    FOR_EACH (child, nest->body)
      if (child.loop ? nest_find(child.loop, walk.stage) != NULL
                     : child.compute->stage == walk.stage)
        walk_child(lowering, child, walk);
    return;
  }
  const Index *scratch_used = lowering->scratch_used;
  int barriers_owed = lowering->thread_block.barriers_owed;
  Map pending = {.arena = lowering->ir->arena};
  allocate_locals(lowering, nest);
  FOR_EACH (child, nest->body) {
    if (nest->pipeline_stages && is_prefetched(first_leaf(child)) != walk.fills_slot)
      continue;
    separate_accesses(lowering, nest, child, &pending);
    walk_child(lowering, child, (Walk){0});
  }
  if (lowering->thread_block.barriers_owed > barriers_owed && nest->role != ROLE_UNROLLED) {
    build_barrier(lowering);
    lowering->thread_block.barriers_owed = barriers_owed;
  }
  lowering->scratch_used = scratch_used;
}

void lower_body(Lowering *lowering, const Nest *nest) {
  walk_body(lowering, nest, (Walk){0});
}

void walk_piece(Lowering *lowering, const Nest *loop, Walk walk, Range piece) {
  piece.axis = loop->axis;
  piece.outer = lowering->ranges;
  lowering->ranges = &piece;
  walk_body(lowering, loop, walk);
  lowering->ranges = piece.outer;
}

// Whether each stage under `nest` has a further loop with a count over `axis`.
static bool is_cut_again(const Nest *nest, const Var *axis) {
  FOR_EACH (child, nest->body)
    if (!child.loop ||
        (child.loop->axis == axis ? !child.loop->count : !is_cut_again(child.loop, axis)))
      return false;
  return true;
}

// In an unrolled window, a row reads what its neighbours did a term before. LLVM would keep those
// broadcasts, and spill the states of a wide tile to make room. So it is not told where rows are.
static Range hide_row(Lowering *lowering, const Nest *loop, Range piece) {
  const Nest *lanes = loop->body.items[0].loop;
  const Range *columns =
      lanes && lanes->role == ROLE_LANES ? range_of(lowering, lanes->axis) : NULL;
  if (!columns || columns->size->range.high <= lanes->step->range.low ||
      lowering->thread_block.size || loop->parent->role != ROLE_UNROLLED ||
      loop->parent->tail == TAIL_CLAMP || loop->parent->count < 2)
    return piece;
  piece.own = piece.own ? piece.own : piece.start;
  Instr *start = build_unary(&lowering->builder, PRIM_OPAQUE, lower_index(lowering, piece.start));
  piece.start = bind_index(lowering, "row", start, piece.start->range);
  return piece;
}

// A piece of a loop with a count may lie past the end. Only the last such loop tests that; the
// others pass on all that is left as the size.
static void walk_counted_piece(Lowering *lowering, const Nest *loop, Walk walk, Range range,
                               const Index *number, Range piece) {
  InstrBuilder *builder = &lowering->builder;
  const Index *done = index_mul(number, loop->step);
  const Index *left = index_sub(range.size, done);
  Instr *branch = NULL;
  piece.start = index_add(range.start, done);
  piece.capacity = loop->step;
  if (loop->tail == TAIL_ROUND_UP || prove_at_most(NULL, loop->step, left)) {
    piece.size = loop->step;
  } else if (loop->tail == TAIL_CLAMP) {
    piece.own = piece.start;
    piece.start = index_add(range.start, index_min(done, index_plus(range.size, -1)));
    piece.size = loop->step;
  } else if (prove_nonnegative(NULL, index_times(left, -1))) {
    return;
  } else if (is_cut_again(loop, loop->axis)) {
    piece.size = left;
  } else {
    branch = begin_if(builder, build_binary(builder, PRIM_LT, lower_index(lowering, done),
                                            lower_index(lowering, range.size)));
    builder->block->lets_out = lowering->thread_block.size; // other pieces need the same subscripts
    piece.size = piece_size(lowering, range.size, loop->step, done);
  }
  walk_piece(lowering, loop, walk,
             loop->tail == TAIL_CLAMP && !walk.action ? hide_row(lowering, loop, piece) : piece);
  if (branch)
    end_if(builder, branch, NULL);
}

static void walk_threads(Lowering *lowering, const Nest *loop, Walk walk, Range range) {
  walk_counted_piece(lowering, loop, walk, range, thread_piece(lowering, loop),
                     (Range){.whole = range.size});
}

static void walk_matrix(Lowering *lowering, const Nest *loop, Walk walk, Range range) {
  lowering->thread_block.fragments = (Map){.arena = lowering->ir->arena};
  walk_piece(lowering, loop, walk, range);
}

static void walk_unrolled(Lowering *lowering, const Nest *loop, Walk walk, Range range) {
  // Copies that may be skipped cannot share their accesses.
  bool is_whole = loop->tail == TAIL_ROUND_UP ||
                  prove_at_most(NULL, index_times(loop->step, loop->count), range.size);
  for (int copy = 0; copy < loop->count; copy++)
    walk_counted_piece(lowering, loop, walk, range, index_constant(lowering->ir, copy),
                       (Range){.copy = copy, .unroll_factor = is_whole ? loop->count : 0});
  if (loop->count)
    return;
  int64_t size = 0;
  int64_t step = 1;
  index_as_constant(loop->step, &step);
  if (range.size->range.high <= step) {
    walk_piece(lowering, loop, walk,
               (Range){.start = range.start, .size = range.size, .capacity = loop->step});
    return;
  }
  if (!index_as_constant(range.size, &size)) {
    walk_serial(lowering, loop, walk, range);
    return;
  }
  int copies = (int)((size + step - 1) / step);
  for (int copy = 0; copy < copies; copy++) {
    int64_t left = size - copy * step;
    walk_piece(lowering, loop, walk,
               (Range){.start = index_plus(range.start, copy * step),
                       .size = index_constant(lowering->ir, left < step ? left : step),
                       .capacity = loop->step,
                       .copy = copy,
                       .unroll_factor = copies});
  }
}

static void walk_lanes(Lowering *lowering, const Nest *loop, Walk walk, Range range) {
  int64_t count = 0;
  index_as_constant(range.capacity, &count);
  if (count > 1 || index_is(loop->step, 1))
    lowering->lanes =
        (Lanes){(int)count, loop->axis, axis_create("lane", range.size),
                index_is(range.size, count) ? NULL : lower_index(lowering, range.size),
                lowering->builder.routine->target->vector_bytes / (int)loop->step->range.low};
  walk_piece(lowering, loop, walk, range);
  lowering->lanes = (Lanes){.count = 1};
}

// Bounds from data can be in either order, and so far apart that their difference wraps.
static Range range_from_data(Lowering *lowering, const Var *axis) {
  InstrBuilder *builder = &lowering->builder;
  Instr *begin = lower_index(lowering, resolve(lowering, axis->begin));
  Instr *end =
      build_binary(builder, PRIM_MAX, lower_index(lowering, resolve(lowering, axis->end)), begin);
  Instr *size = build_cast(builder, TYPE_U64, build_binary(builder, PRIM_SUB, end, begin));
  size = build_binary(builder, PRIM_MIN, size, build_int(builder, TYPE_U64, MAX_DIMENSION));
  return (Range){.start = bind_index(lowering, "start", begin, axis->begin->range),
                 .size = bind_index(lowering, "size", build_cast(builder, TYPE_I64, size),
                                    (Interval){0, MAX_DIMENSION})};
}

static Range current_range(Lowering *lowering, const Var *axis) {
  const Range *range = range_of(lowering, axis);
  if (range)
    return *range;
  enter_point(lowering, 0);
  const Index *extent = axis_extent(axis);
  if (extent->has_values || axis->begin->has_values)
    return range_from_data(lowering, axis);
  const Index *size = index_max(resolve(lowering, extent), index_constant(lowering->ir, 0));
  return (Range){.start = resolve(lowering, axis->begin),
                 .size = extent->axes.count ? bind_size(lowering, size, 0, INT64_MAX) : size};
}

static void walk_loop(Lowering *lowering, const Nest *loop, Walk walk) {
  static void (*const walkers[])(Lowering *, const Nest *, Walk,
                                 Range) = {[ROLE_SERIAL] = walk_serial,
                                           [ROLE_UNROLLED] = walk_unrolled,
                                           [ROLE_LANES] = walk_lanes,
                                           [ROLE_THREADS] = walk_threads,
                                           [ROLE_MATRIX] = walk_matrix};
  assert(loop->role != ROLE_PARALLEL);
  Position outer = lowering->ir->position;
  lowering->ir->position =
      (walk.stage ? walk.stage : first_leaf(loop->body.items[0])->stage)->position;
  if (walk.stage && axes_contain(walk.stage->reduced, loop->axis))
    walk_body(lowering, loop, walk);
  else
    walkers[loop->role](lowering, loop, walk, current_range(lowering, loop->axis));
  lowering->ir->position = outer;
}

// A scan's first block has nothing before it, so a short scan pays only for the test.
static void rebase_scans(Lowering *lowering, const Nest *loop) {
  InstrBuilder *builder = &lowering->builder;
  FOR_EACH (stage, lowering->kernel->stages) {
    const Level *level = level_to_rebase(lowering, loop, stage);
    if (!level)
      continue;
    enter_point(lowering, 0);
    const Index *done =
        index_sub(range_of(lowering, loop->axis)->start, resolve(lowering, loop->axis->begin));
    Instr *branch = begin_if(builder, build_cast(builder, TYPE_BOOL, lower_index(lowering, done)));
    walk_loop(lowering, loop, (Walk){level_rebase, level, .stage = stage});
    end_if(builder, branch, NULL);
  }
}

// The outermost loop over the terms of one reduction, with all of its other axes settled.
static const Expr *cutoff_of(const Lowering *lowering, const Nest *loop) {
  Computes leaves = nest_computes(loop);
  const Stage *stage = leaves.items[0]->stage;
  const Expr *cutoff = lowering->thread_block.size || lowering->interior || leaves.count > 1 ||
                               !axes_contain(stage->reduced, loop->axis)
                           ? NULL
                           : find_cutoff(stage);
  for (int i = 0; cutoff && i < cutoff->axes.count; i++) {
    const Range *range = range_of(lowering, cutoff->axes.items[i]);
    if (!range || (range->axis != cutoff_axis(cutoff) && !index_is(range->size, 1)))
      return NULL;
  }
  return cutoff;
}

static Instr *test_cutoff(Lowering *lowering, const Expr *cutoff, const Index *position) {
  enter_point(lowering, 0);
  return build_binary(&lowering->builder, PRIM_LT, lower_index(lowering, position),
                      lower_expr(lowering, cutoff->operands[1]));
}

// A pack may be read past the cutoff.
static bool guards_only_locals(const Stage *stage) {
  Exprs nodes = stage_nodes(stage);
  FOR_EACH (node, nodes)
    if (node->has_checks || expr_is_prim(node, PRIM_SELECT) ||
        (node->kind == EXPR_LOAD && load_guard(node) && !tensor_is_local(node->tensor)))
      return false;
  return true;
}

static void walk_up_to_cutoff(Lowering *lowering, const Nest *loop) {
  InstrBuilder *builder = &lowering->builder;
  const Expr *cutoff = cutoff_of(lowering, loop);
  if (!cutoff) {
    walk_loop(lowering, loop, (Walk){0});
    return;
  }
  const Range *range = range_of(lowering, cutoff_axis(cutoff));
  const Index *last = index_add(range->start, index_plus(range->size, -1));
  bool is_safe = guards_only_locals(nest_computes(loop).items[0]->stage);
  Instr *all = begin_if(builder, test_cutoff(lowering, cutoff, is_safe ? range->start : last));
  lowering->interior = interior_where(cutoff, true);
  walk_loop(lowering, loop, (Walk){0});
  lowering->interior = NULL;
  if (!is_safe && !index_is(range->size, 1)) {
    begin_else(builder, all, NULL);
    Instr *some = begin_if(builder, test_cutoff(lowering, cutoff, range->start));
    walk_loop(lowering, loop, (Walk){0});
    end_if(builder, some, NULL);
  }
  end_if(builder, all, NULL);
}

static void walk_loop_with_levels(Lowering *lowering, const Nest *loop) {
  rebase_scans(lowering, loop);
  const Index *scratch_used = lowering->scratch_used;
  LIST(Walk) opened = {0};
  FOR_EACH (stage, lowering->kernel->stages) {
    const Level *level = level_create(lowering, loop, stage);
    if (!level)
      continue;
    walk_loop(lowering, loop, (Walk){level_start, level, .stage = stage});
    PUSH(lowering->ir->arena, opened, (Walk){level_finish, level, .stage = stage});
  }
  const Nest *outer = nest_outer_loop(loop);
  if (opened.count && (!outer || nest_computes(outer).count > 1))
    walk_up_to_cutoff(lowering, loop);
  else
    walk_loop(lowering, loop, (Walk){0});
  bool spans_warps = false;
  FOR_EACH (finish, opened) {
    if (finish.stage->kind == STAGE_REDUCE && !level_is_result(finish.level))
      walk_loop(lowering, loop, finish);
    spans_warps |= level_spans_warps(finish.level);
  }
  if (spans_warps)
    build_barrier(lowering);
  lowering->thread_block.barriers_owed += spans_warps;
  FOR_EACH (finish, opened) {
    finish.action = level_gather;
    if (level_spans_warps(finish.level))
      walk_loop(lowering, loop, finish);
    level_destroy(lowering, finish.level);
  }
  lowering->scratch_used = scratch_used;
}

static bool reads_what_it_writes(const Stage *store, const Expr *condition) {
  Exprs nodes = expr_nodes(condition);
  FOR_EACH (node, nodes)
    if (node->tensor && buffer_memory(node->tensor) == buffer_memory(store->fields[0].tensor))
      return true;
  return false;
}

// Loop unswitching. A kernel that is one store skips a whole loop if the store's condition fails
// for the points that the loops around have fixed. It is launched only if it has points, so the
// condition is safe to evaluate.
static Instr *begin_unswitched(Lowering *lowering, const Nest *loop) {
  const Stage *store = lowering->kernel->stages.items[0];
  const Expr *condition = store->condition;
  if (lowering->thread_block.size || lowering->kernel->stages.count > 1 || !condition ||
      loop->role != ROLE_SERIAL || !axes_are_plain(store->axes) ||
      reads_what_it_writes(store, condition) || !axes_contain(condition->axes, loop->parent->axis))
    return NULL;
  FOR_EACH (axis, condition->axes)
    if (!range_of(lowering, axis) || !index_is(range_of(lowering, axis)->size, 1) ||
        axis == loop->axis)
      return NULL;
  enter_point(lowering, 0);
  return begin_if(&lowering->builder, lower_expr(lowering, condition));
}

// The condition of a GPU's map that selects, if it is the same at all the points of this loop.
static const Expr *invariant_condition(const Lowering *lowering, const Nest *loop) {
  if (!lowering->thread_block.size || lowering->interior || loop->role == ROLE_LANES)
    return NULL;
  Computes leaves = nest_computes(loop);
  const Stage *stage = leaves.items[0]->stage;
  const Expr *value = stage->fields[0].value;
  if (leaves.count > 1 || stage->kind != STAGE_MAP || !expr_is_prim(value, PRIM_SELECT) ||
      leaves.items[0]->local.space == MEMORY_SHARED || value->operands[0]->has_loads)
    return NULL;
  FOR_EACH (axis, value->operands[0]->axes)
    if (!range_of(lowering, axis) || !index_is(range_of(lowering, axis)->capacity, 1))
      return NULL;
  return value->operands[0];
}

// Each side gets a copy of the loop.
static void walk_both_sides(Lowering *lowering, const Nest *loop, const Expr *condition) {
  InstrBuilder *builder = &lowering->builder;
  enter_point(lowering, 0);
  Instr *branch = begin_if(builder, lower_expr(lowering, condition));
  builder->block->lets_out = true;
  lowering->interior = interior_where(condition, true);
  walk_loop(lowering, loop, (Walk){0});
  begin_else(builder, branch, NULL);
  lowering->interior = interior_where(condition, false);
  walk_loop(lowering, loop, (Walk){0});
  lowering->interior = NULL;
  end_if(builder, branch, NULL);
}

// Copies follow one another only if the unrolled loop has nothing but the lanes inside it.
static void share_among_copies(Lowering *lowering, const Compute *leaf) {
  const Nest *loop = leaf->parent->role == ROLE_LANES ? leaf->parent->parent : leaf->parent;
  if (loop->role != ROLE_UNROLLED || !index_is(loop->step, 1) ||
      loop->axis != butterfly_axis(leaf->stage))
    return;
  Map *common = MAP_RECORD(&lowering->common, leaf, Map);
  if (!range_of(lowering, loop->axis)->copy)
    *common = (Map){.arena = lowering->ir->arena};
  lowering->point->unrolled = loop->axis;
  lowering->point->common = common->arena ? common : NULL;
}

static void walk_leaf(Lowering *lowering, const Compute *leaf, Walk walk) {
  enum { BUDGET_FOR_EACH_NODE = 4 };
  assert(leaf->stage);
  lowering->ir->position = leaf->stage->position;
  enter_point(lowering, walk.action ? 0 : BUDGET_FOR_EACH_NODE * stage_nodes(leaf->stage).count);
  share_among_copies(lowering, leaf);
  if (walk.action)
    walk.action(lowering, walk.level);
  else
    lower_stage(lowering, leaf);
}

static void walk_child(Lowering *lowering, Child child, Walk walk) {
  if (child.compute) {
    walk_leaf(lowering, child.compute, walk);
  } else if (walk.action) {
    walk_loop(lowering, child.loop, walk);
  } else if (invariant_condition(lowering, child.loop)) {
    walk_both_sides(lowering, child.loop, invariant_condition(lowering, child.loop));
  } else {
    Instr *branch = begin_unswitched(lowering, child.loop);
    walk_loop_with_levels(lowering, child.loop);
    if (branch)
      end_if(&lowering->builder, branch, NULL);
  }
}
