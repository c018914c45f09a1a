// The walk over a loop tree. The same walk that computes stages also starts and finishes a
// reduction's states: for that it keeps only the path to the stage and skips the reduced axes, so
// the states are visited in the same pieces and lanes as their updates.
#include <assert.h>

#include "passes/loop/lowering.h"

typedef struct Walk {
  void (*action)(Lowering *lowering, const Level *level); // NULL to compute
  const Level *level;
  const Stage *stage;
} Walk;

static void walk_nest(Lowering *lowering, const Nest *nest, Walk walk);

static void lower_store(Lowering *lowering, const Stage *stage) {
  Builder *builder = &lowering->builder;
  const Expr *value = stage->fields[0].value;
  Place place = {storage_of(lowering, stage->fields[0].tensor), stage->subscripts, 1};
  Instr *guard = stage->condition ? lower_expr(lowering, stage->condition) : NULL;
  Instr *branch =
      guard && guard->type.lanes == 1 && !instr_is(guard, true) ? begin_if(builder, guard) : NULL;
  guard = guard && guard->type.lanes > 1 ? guard : NULL;
  if (value->has_state)
    lowering->point->state[0] = read_place(lowering, place, guard);
  // Stores may be put off only if no two of them can meet.
  if (!stage->condition && !stage->reduced.count && !value->has_state)
    write_place_soon(lowering, stage, place, lower_expr(lowering, value));
  else
    write_place(lowering, place, lower_expr(lowering, value), guard);
  if (branch)
    end_if(builder, branch, NULL);
}

static void lower_stage(Lowering *lowering, const Stage *stage) {
  if (stage_is_store(stage)) {
    lower_store(lowering, stage);
  } else if (stage->kind == STAGE_MAP) {
    Place place = place_of_result(lowering, stage, storage_of(lowering, stage->fields[0].tensor));
    write_place(lowering, place, lower_expr(lowering, stage->fields[0].value), NULL);
  } else {
    level_update(lowering, stage);
  }
}

static void walk_body(Lowering *lowering, const Nest *nest, Walk walk) {
  const Index *scratch_used = lowering->scratch_used;
  FOR_EACH (stage, lowering->kernel->stages)
    for (int i = 0;
         !walk.action && map_get(&lowering->homes, stage) == nest && i < stage->field_count; i++)
      map_put(&lowering->storage, stage->fields[i].tensor,
              allocate(lowering, stage, (Axes){0}, stage->fields[i].tensor->type, 1));
  FOR_EACH (child, nest->body)
    if (!walk.action || nest_find(child, walk.stage))
      walk_nest(lowering, child, walk);
  lowering->scratch_used = scratch_used;
}

void lower_body(Lowering *lowering, const Nest *nest) {
  walk_body(lowering, nest, (Walk){0});
}

static void walk_piece(Lowering *lowering, const Nest *loop, Walk walk, Range piece) {
  piece.axis = loop->axis;
  piece.outer = lowering->ranges;
  lowering->ranges = &piece;
  walk_body(lowering, loop, walk);
  lowering->ranges = piece.outer;
}

// Gives a computed size or count a name, which keeps the indices made from it small.
static const Index *bind_size(Lowering *lowering, const Index *size, int64_t least, int64_t most) {
  most = size->range.high < most ? size->range.high : most;
  return bind_index(lowering, "size", lower_index(lowering, size),
                    (Interval){least, most < least ? least : most});
}

// A factor of both the whole and the step is kept in sight, which spares the loops inside their
// tails.
const Index *piece_size(Lowering *lowering, const Index *whole, const Index *step,
                        const Index *done) {
  if (index_exact_div(whole, step))
    return step;
  const Index *factor = index_constant(lowering->ir, MAX_LANES);
  const Index *two = index_constant(lowering->ir, 2);
  while (!index_exact_div(whole, factor) || !index_exact_div(step, factor))
    factor = index_div(factor, two);
  const Index *size = index_min(index_div(step, factor), index_div(index_sub(whole, done), factor));
  return index_mul(factor, bind_size(lowering, size, 1, INT64_MAX));
}

// Runs `count` pieces of `step` from the start of `range`. If `clipped`, the last may be short.
static void walk_pieces(Lowering *lowering, const Nest *loop, Walk walk, Range range,
                        const Index *step, const Index *count, bool clipped) {
  Builder *builder = &lowering->builder;
  Range piece = {.start = range.start, .size = step, .capacity = step};
  Instr *counter = NULL;
  if (index_is(count, 0))
    return;
  const Index *done = index_constant(lowering->ir, 0);
  if (!index_is(count, 1)) {
    counter = begin_loop(builder, build_int(builder, TYPE_I64, 0), lower_index(lowering, count));
    int64_t most = count->range.high < MAX_DIMENSION ? count->range.high : MAX_DIMENSION;
    done = index_mul(step, bind_index(lowering, loop->axis->name, counter, (Interval){0, most}));
    piece.start = index_add(range.start, done);
  }
  if (clipped)
    piece.size = piece_size(lowering, range.size, step, done);
  walk_piece(lowering, loop, walk, piece);
  if (counter)
    end_loop(builder, counter);
}

// The size that the unrolled loops and lanes under `nest` cut `axis` into next; 0 if they do not.
static int64_t finer_step(const Nest *nest, const Var *axis) {
  int64_t finer = 0;
  FOR_EACH (child, nest->body) {
    int64_t own = 0;
    if (child->axis != axis)
      own = finer_step(child, axis);
    else if (child->role != ROLE_SERIAL)
      index_as_constant(child->step, &own);
    finer = own > finer ? own : finer;
  }
  return finer;
}

// Runs the whole pieces of `step`, and returns what is left.
static Range walk_whole_pieces(Lowering *lowering, const Nest *loop, Walk walk, Range range,
                               int64_t step) {
  const Index *size = index_constant(lowering->ir, step);
  const Index *count = bind_size(lowering, index_div(range.size, size), 0, INT64_MAX);
  walk_pieces(lowering, loop, walk, range, size, count, false);
  range.start = index_add(range.start, index_mul(count, size));
  range.size = index_mod(range.size, size);
  return range;
}

static void walk_serial(Lowering *lowering, const Nest *loop, Walk walk, Range range) {
  Builder *builder = &lowering->builder;
  int64_t finer = finer_step(loop, loop->axis);
  int64_t step = 0;
  if (!finer || loop->masked || !index_as_constant(loop->step, &step)) {
    walk_pieces(lowering, loop, walk, range, loop->step, index_ceil_div(range.size, loop->step),
                true);
    return;
  }
  range = walk_whole_pieces(lowering, loop, walk, range, step);
  int64_t rest = 0;
  if (finer == 1 && index_as_constant(range.size, &rest)) {
    walk_pieces(lowering, loop, walk, range, range.size, index_constant(lowering->ir, rest > 0),
                false);
    return;
  }
  if (finer < step)
    range = walk_whole_pieces(lowering, loop, walk, range, finer);
  if (index_is(range.size, 0))
    return;
  Instr *is_left = build_cast(builder, TYPE_BOOL, lower_index(lowering, range.size));
  Instr *branch = instr_is(is_left, true) ? NULL : begin_if(builder, is_left);
  walk_piece(lowering, loop, walk,
             (Range){.start = range.start,
                     .size = bind_size(lowering, range.size, 1, finer - 1),
                     .capacity = index_constant(lowering->ir, finer)});
  if (branch)
    end_if(builder, branch, NULL);
}

static void walk_unrolled(Lowering *lowering, const Nest *loop, Walk walk, Range range) {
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
                       .copies = copies});
  }
}

static void walk_lanes(Lowering *lowering, const Nest *loop, Walk walk, Range range) {
  int64_t count = 0;
  index_as_constant(range.capacity, &count);
  lowering->lanes = (Lanes){(int)count, loop->axis, axis_create("lane", range.size),
                            index_is(range.size, count) ? NULL : lower_index(lowering, range.size)};
  walk_piece(lowering, loop, walk, range);
  lowering->lanes = (Lanes){.count = 1};
}

// Bounds from data can be in either order, and so far apart that their difference wraps.
static Range range_from_data(Lowering *lowering, const Var *axis) {
  Builder *builder = &lowering->builder;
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

static const Stage *first_stage(const Nest *nest) {
  return nest->stage || !nest->body.count ? nest->stage : first_stage(nest->body.items[0]);
}

static void walk_loop(Lowering *lowering, const Nest *loop, Walk walk) {
  static void (*const walkers[])(Lowering *, const Nest *, Walk, Range) = {
      [ROLE_SERIAL] = walk_serial, [ROLE_UNROLLED] = walk_unrolled, [ROLE_LANES] = walk_lanes};
  assert(loop->role != ROLE_PARALLEL);
  Position outer = lowering->ir->position;
  const Stage *stage = walk.stage ? walk.stage : first_stage(loop);
  lowering->ir->position = stage ? stage->position : outer;
  if (walk.stage && axes_contain(walk.stage->reduced, loop->axis))
    walk_body(lowering, loop, walk);
  else
    walkers[loop->role](lowering, loop, walk, current_range(lowering, loop->axis));
  lowering->ir->position = outer;
}

static void walk_loop_with_levels(Lowering *lowering, const Nest *loop) {
  const Index *scratch_used = lowering->scratch_used;
  LIST(Walk) opened = {0};
  FOR_EACH (stage, lowering->kernel->stages) {
    const Level *level = level_create(lowering, loop, stage);
    if (!level)
      continue;
    walk_loop(lowering, loop, (Walk){level_start, level, stage});
    PUSH(lowering->ir->arena, opened, (Walk){level_finish, level, stage});
  }
  walk_loop(lowering, loop, (Walk){0});
  FOR_EACH (finish, opened) {
    if (finish.stage->kind == STAGE_REDUCE)
      walk_loop(lowering, loop, finish);
    level_destroy(lowering, finish.level);
  }
  lowering->scratch_used = scratch_used;
}

static void walk_nest(Lowering *lowering, const Nest *nest, Walk walk) {
  if (!nest->stage) {
    walk.action ? walk_loop(lowering, nest, walk) : walk_loop_with_levels(lowering, nest);
    return;
  }
  enum { BUDGET_FOR_EACH_NODE = 4 };
  lowering->ir->position = nest->stage->position;
  enter_point(lowering, walk.action ? 0 : BUDGET_FOR_EACH_NODE * stage_nodes(nest->stage).count);
  if (walk.action)
    walk.action(lowering, walk.level);
  else
    lower_stage(lowering, nest->stage);
}
