// A serial loop with TAIL_PEEL. It has three bodies, as a loop with masked tails has:
//
//     ssvvvv                    vvvvss      s  single points at the borders, with the whole code
//         TTTTTTTTTTTTTTTTTTTTTTTT          v  vectors, which may overlap their neighbours
//                                           T  whole tiles, which start at a multiple of a vector
//
// The tiles also leave out the tests of other axes, so a row at the top of an image has none.
#include "passes/loop/walk.h"
#include "passes/schedule/interior.h"

enum { FEW_TILES = 4, ALIGNED_VECTORS = 2 };

// Positions count from the start of the range.
typedef struct PeeledSpan {
  Instr *first, *end;
  Instr *has_tiles; // a bool
  Margins along, all;
} PeeledSpan;

// The margin at its worst point of the other axes, or NULL if that is not known. It holds only
// where no axis inside is empty, for which `room` gets smaller.
static const Index *at_worst(Lowering *lowering, const Index *margin, const Var *own,
                             const Index **room) {
  Axes others = axes_without(margin->axes, axes_of(own));
  if (!others.count)
    return margin;
  const Var *axis = LAST(others);
  const Range *range = range_of(lowering, axis);
  const Index *first = range ? range->start : axis->begin;
  const Index *size = range ? range->size : axis_extent(axis);
  const Index *stride = index_stride(margin, axis);
  if (!index_is_fixed(first) || !index_is_fixed(size) ||
      (!index_is(size, 1) && (!stride || (stride->range.low < 0 && stride->range.high > 0))))
    return NULL;
  *room = range ? *room : index_min(*room, size);
  bool last_is_worst = stride && stride->range.low < 0;
  const Index *worst = last_is_worst ? index_add(first, index_plus(size, -1)) : first;
  return at_worst(lowering, index_substitute(margin, axis, worst), own, room);
}

static PeeledSpan find_span(Lowering *lowering, const Nest *loop, Range range, int64_t lanes) {
  InstrBuilder *builder = &lowering->builder;
  Arena *arena = lowering->ir->arena;
  Stages stages = {0};
  Computes leaves = nest_computes(loop);
  FOR_EACH (leaf, leaves)
    if (leaf->access != ACCESS_PREFETCH)
      PUSH(arena, stages, (Stage *)leaf->stage);
  Instr *zero = build_int(builder, TYPE_I64, 0);
  PeeledSpan span = {zero, lower_index(lowering, range.size),
                     .has_tiles = build_int(builder, TYPE_BOOL, true)};
  const Index *room = index_constant(lowering->ir, 1);
  Margins margins = find_margins(stages, loop->axis);
  FOR_EACH (margin, margins) {
    const Index *worst = at_worst(lowering, margin, loop->axis, &room);
    Limit limit = worst ? margin_limit(worst, loop->axis) : (Limit){0};
    if (!worst || (index_uses(worst, loop->axis) && !limit.index))
      continue;
    PUSH(arena, span.all, margin);
    if (!limit.index) {
      Instr *holds = build_binary(builder, PRIM_LE, zero, lower_index(lowering, worst));
      span.has_tiles = build_binary(builder, PRIM_AND, span.has_tiles, holds);
      continue;
    }
    PUSH(arena, span.along, margin);
    bool is_end = limit.side == SIDE_HIGHEST;
    Instr **bound = is_end ? &span.end : &span.first;
    const Index *place = index_plus(index_sub(limit.index, range.start), is_end);
    *bound =
        build_binary(builder, is_end ? PRIM_MIN : PRIM_MAX, *bound, lower_index(lowering, place));
  }
  Instr *exists = build_binary(
      builder, PRIM_AND, build_binary(builder, PRIM_LT, zero, lower_index(lowering, room)),
      build_binary(builder, PRIM_LE,
                   build_binary(builder, PRIM_ADD, span.first, build_int(builder, TYPE_I64, lanes)),
                   span.end));
  span.first = build_select(builder, exists, span.first, zero);
  span.end = build_select(builder, exists, span.end, zero);
  return span;
}

// So many pieces of `size`, from `first`. Those from `split` on lie further by `gap`, and none
// starts after `last`.
typedef struct PeeledRun {
  int64_t size;
  const Index *count, *first, *split, *gap, *last;
  Margins margins;
} PeeledRun;

static void walk_run(Lowering *lowering, const Nest *loop, Range range, PeeledRun run) {
  InstrBuilder *builder = &lowering->builder;
  Ir *ir = lowering->ir;
  Instr *count = lower_index(lowering, run.count);
  if (instr_is(count, 0))
    return;
  Instr *zero = build_int(builder, TYPE_I64, 0);
  Instr *counter = instr_is(count, 1) ? NULL : begin_loop(builder, zero, count);
  const Index *number = bind_index(lowering, loop->axis->name, counter ? counter : zero,
                                   (Interval){0, MAX_DIMENSION});
  Instr *place = lower_index(lowering, index_add(run.first, index_times(number, run.size)));
  if (run.split) {
    Instr *is_before = build_binary(builder, PRIM_LT, lower_index(lowering, number),
                                    lower_index(lowering, run.split));
    place = build_binary(builder, PRIM_ADD, place,
                         build_select(builder, is_before, zero, lower_index(lowering, run.gap)));
    place = build_binary(builder, PRIM_MIN, place, lower_index(lowering, run.last));
  }
  if (counter)
    counter->is_rare = run.split != NULL;
  int64_t most = range.size->range.high - run.size;
  const Index *size = index_constant(ir, run.size);
  const Index *start = bind_index(lowering, "start", place, (Interval){0, most < 0 ? 0 : most});
  Interior *outer = lowering->interior;
  lowering->interior = run.margins.count ? interior_create(ir, run.margins) : outer;
  walk_piece(lowering, loop, (Walk){0},
             (Range){.start = index_add(range.start, start), .size = size, .capacity = size});
  lowering->interior = outer;
  if (counter)
    end_loop(builder, counter);
}

static const Index *at_least_zero(Lowering *lowering, const Index *index) {
  return bind_size(lowering, index_max(index, index_constant(index->ir, 0)), 0, MAX_DIMENSION);
}

void walk_peeled(Lowering *lowering, const Nest *loop, Range range, int64_t step, int64_t lanes) {
  InstrBuilder *builder = &lowering->builder;
  Ir *ir = lowering->ir;
  PeeledSpan span = find_span(lowering, loop, range, lanes);
  const Index *zero = index_constant(ir, 0);
  const Index *vector = index_constant(ir, lanes);
  const Index *first = bind_index(lowering, "first", span.first, (Interval){0, MAX_DIMENSION});
  const Index *end = bind_index(lowering, "end", span.end, (Interval){0, MAX_DIMENSION});
  const Index *grid = index_constant(ir, range.size->range.high < FEW_TILES * step ? 1
                                         : step > lanes ? ALIGNED_VECTORS * lanes
                                                        : lanes);
  const Index *lead =
      at_least_zero(lowering, index_min(index_mul(index_ceil_div(first, grid), grid), end));
  Instr *fitting = lower_index(lowering, index_div(index_sub(end, lead), index_constant(ir, step)));
  const Index *tiles = bind_index(
      lowering, "size", build_select(builder, span.has_tiles, fitting, lower_index(lowering, zero)),
      (Interval){0, MAX_DIMENSION});
  const Index *after = index_add(lead, index_times(tiles, step));
  const Index *before = index_ceil_div(at_least_zero(lowering, index_sub(lead, first)), vector);
  const Index *rest = index_ceil_div(at_least_zero(lowering, index_sub(end, after)), vector);
  const Index *inside = index_sub(end, first);
  if (range.size->range.high >= step)
    walk_run(lowering, loop, range, (PeeledRun){step, tiles, lead, .margins = span.all});
  if (range.size->range.high >= lanes)
    walk_run(lowering, loop, range,
             (PeeledRun){lanes, index_add(before, rest), first, before,
                         index_sub(after, index_add(first, index_mul(before, vector))),
                         index_sub(end, vector), span.along});
  walk_run(lowering, loop, range,
           (PeeledRun){1, index_sub(range.size, inside), zero, first, inside, .last = range.size});
}
