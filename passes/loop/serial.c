// Serial loops, and the tails that a range leaves when it is no multiple of their step.
#include "passes/loop/walk.h"

enum { FEW_ROUNDS = 8 };

const Index *bind_size(Lowering *lowering, const Index *size, int64_t least, int64_t most) {
  most = size->range.high < most ? size->range.high : most;
  return bind_index(lowering, "size", lower_index(lowering, size),
                    (Interval){least, most < least ? least : most});
}

const Index *piece_start(Lowering *lowering, const Nest *loop, Instr *number, const Index *count,
                         const Index *step) {
  int64_t most = count->range.high < MAX_DIMENSION ? count->range.high : MAX_DIMENSION;
  return index_mul(step, bind_index(lowering, loop->axis->name, number, (Interval){0, most}));
}

// A factor of both the whole and the step is kept in sight, which spares the loops inside their
// tails.
const Index *piece_size(Lowering *lowering, const Index *whole, const Index *step,
                        const Index *done) {
  if (index_exact_div(whole, step))
    return step;
  const Index *factor = index_common_power(whole, step, MAX_LANES);
  const Index *size = index_min(index_div(step, factor), index_div(index_sub(whole, done), factor));
  return index_mul(factor, bind_size(lowering, size, 1, INT64_MAX));
}

// Runs `count` pieces of `step` from the start of `range`. If `clipped`, the last may be short.
static void walk_pieces(Lowering *lowering, const Nest *loop, Walk walk, Range range,
                        const Index *step, const Index *count, bool clipped) {
  InstrBuilder *builder = &lowering->builder;
  Range piece = {.start = range.start, .size = step, .capacity = step};
  Instr *counter = NULL;
  Instr *branch = NULL;
  if (index_is(count, 0))
    return;
  const Index *done = index_constant(lowering->ir, 0);
  if (lowering->thread_block.size && count->range.high == 1 && !index_is(count, 1)) {
    branch = begin_if(builder, build_cast(builder, TYPE_BOOL, lower_index(lowering, count)));
  } else if (!index_is(count, 1)) {
    // A check that stays in a loop keeps LLVM from moving any load out of it.
    if (lowering->has_checks && count->range.low < 1) {
      branch = begin_if(builder, build_binary(builder, PRIM_LT, build_int(builder, TYPE_I64, 0),
                                              lower_index(lowering, count)));
      builder->block->lets_out = true;
    }
    counter = begin_loop(builder, build_int(builder, TYPE_I64, 0), lower_index(lowering, count));
    counter->is_rare = count->range.high < FEW_ROUNDS;
    builder->block->has_round = lowering->has_checks;
    done = piece_start(lowering, loop, counter, count, step);
    piece.start = index_add(range.start, done);
  }
  if (clipped)
    piece.size = piece_size(lowering, range.size, step, done);
  walk_piece(lowering, loop, walk, piece);
  // A range from bad data can be endless.
  if (counter && lowering->thread_block.status && axis_is_from_data(loop->axis))
    build_break_if(
        builder, build_cast(builder, TYPE_BOOL,
                            build_read(builder, lowering->thread_block.status, SCALAR(TYPE_I32))));
  if (counter)
    end_loop(builder, counter);
  if (branch)
    end_if(builder, branch, NULL);
}

// The size that the unrolled loops and lanes under `nest` cut `axis` into next; 0 if they do not.
static int64_t finer_step(const Nest *nest, const Var *axis) {
  int64_t finer = 0;
  FOR_EACH (child, nest->body) {
    const Nest *inner = child.loop;
    int64_t own = 0;
    if (inner && inner->axis != axis)
      own = finer_step(inner, axis);
    else if (inner && inner->role != ROLE_SERIAL)
      index_as_constant(inner->step, &own);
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

// Runs the rest of `whole` in pieces of `step`, of which the last ends where `whole` does. It
// leaves a last part of under `least`, and all of a range that is shorter than a piece, and returns
// that.
static Range walk_overlapping(Lowering *lowering, const Nest *loop, Range whole, Range rest,
                              int64_t step, int64_t least) {
  InstrBuilder *builder = &lowering->builder;
  const Index *size = index_constant(lowering->ir, step);
  const Index *has_piece = index_min(index_div(whole.size, size), index_constant(lowering->ir, 1));
  const Index *count = bind_size(
      lowering, index_mul(index_div(index_plus(rest.size, step - least), size), has_piece), 0,
      INT64_MAX);
  const Index *last = index_add(whole.start, index_sub(whole.size, size));
  if (index_is(count, 1) && prove_at_most(NULL, rest.size, size)) {
    walk_piece(lowering, loop, (Walk){0}, (Range){.start = last, .size = size, .capacity = size});
  } else if (!index_is(count, 0)) {
    Instr *counter =
        begin_loop(builder, build_int(builder, TYPE_I64, 0), lower_index(lowering, count));
    counter->is_rare = true;
    const Index *number =
        bind_index(lowering, loop->axis->name, counter, (Interval){0, MAX_DIMENSION});
    const Index *start = index_min(index_add(rest.start, index_mul(number, size)), last);
    int64_t low = whole.start->range.low;
    start = bind_index(lowering, "start", lower_index(lowering, start),
                       (Interval){low, last->range.high < low ? low : last->range.high});
    walk_piece(lowering, loop, (Walk){0}, (Range){.start = start, .size = size, .capacity = size});
    end_loop(builder, counter);
  }
  const Index *done = index_mul(count, size);
  const Index *left = index_max(index_sub(rest.size, done), index_constant(lowering->ir, 0));
  return (Range){.start = index_add(rest.start, done),
                 .size = bind_size(lowering, left, 0, step - 1)};
}

static bool has_serial_loop(const Nest *nest) {
  FOR_EACH (child, nest->body)
    if (child.loop && (child.loop->role == ROLE_SERIAL || has_serial_loop(child.loop)))
      return true;
  return false;
}

// The rest is less than `most`.
static void walk_partial_piece(Lowering *lowering, const Nest *loop, Walk walk, Range rest,
                               int64_t most) {
  InstrBuilder *builder = &lowering->builder;
  if (index_is(rest.size, 0))
    return;
  Instr *is_left = build_cast(builder, TYPE_BOOL, lower_index(lowering, rest.size));
  Instr *branch = instr_is(is_left, true) ? NULL : begin_if(builder, is_left);
  const Index *capacity = index_constant(lowering->ir, most);
  const Index *factor = index_common_power(rest.size, capacity, MAX_LANES);
  const Index *size =
      bind_size(lowering, index_div(rest.size, factor), 1, (most - 1) / factor->range.low);
  walk_piece(lowering, loop, walk,
             (Range){.start = rest.start, .size = index_mul(size, factor), .capacity = capacity});
  if (branch)
    end_if(builder, branch, NULL);
}

void walk_serial(Lowering *lowering, const Nest *loop, Walk walk, Range range) {
  int64_t finer = finer_step(loop, loop->axis);
  int64_t step = 0;
  if (loop->pipeline_stages && !walk.action) {
    (lowering->thread_block.ring ? consume_slices : walk_pipelined)(lowering, loop, range);
    return;
  }
  if (!finer || loop->tail == TAIL_PREDICATE || !index_as_constant(loop->step, &step)) {
    walk_pieces(lowering, loop, walk, range, loop->step, index_ceil_div(range.size, loop->step),
                true);
    return;
  }
  if (loop->tail == TAIL_PEEL && finer > 1 && !walk.action && !lowering->thread_block.size &&
      nest_may_overlap(loop)) {
    walk_peeled(lowering, loop, range, step, finer);
    return;
  }
  // A range that may be short needs masks anyway, so only a loop that is there already can overlap.
  bool is_known = index_as_constant(range.size, &(int64_t){0});
  bool overlaps = finer > 1 && (finer < step || is_known) && !walk.action &&
                  !index_exact_div(range.size, index_constant(lowering->ir, finer)) &&
                  !lowering->thread_block.size && nest_may_overlap(loop);
  // Single vectors would go through the loops inside at half the speed, or less.
  Range rest = overlaps && finer < step && has_serial_loop(loop)
                   ? walk_overlapping(lowering, loop, range, range, step, step / 4 + 1)
                   : walk_whole_pieces(lowering, loop, walk, range, step);
  finer = lowering->thread_block.size ? step : finer; // loops with a count take any size
  int64_t left = 0;
  if (finer == 1 && index_as_constant(rest.size, &left)) {
    walk_pieces(lowering, loop, walk, rest, rest.size, index_constant(lowering->ir, left > 0),
                false);
    return;
  }
  if (overlaps)
    rest = walk_overlapping(lowering, loop, range, rest, finer, 1);
  else if (finer < step)
    rest = walk_whole_pieces(lowering, loop, walk, rest, finer);
  walk_partial_piece(lowering, loop, walk, rest, finer);
}
