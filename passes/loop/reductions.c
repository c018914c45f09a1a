// The partial states of reductions and scans. The innermost level has a state for each lane and
// each unrolled copy along the reduced axes. When its loop ends they are merged, and the result
// goes into the level around it or, at last, into the stage's tensors. The outer levels of an f32
// sum are f64, so that two levels are enough at any length. On a GPU each thread has levels of its
// own, and the outermost are merged within each warp and then through shared memory.
//
// A scan has one level. If it is an f32 sum with restarts, its state is only what has been added
// since the last restart, and each result is that plus a base: compensated summation, by blocks.
//
// This is reduction privatization with blocked summation. With 8 lanes unrolled twice:
//
//   sum(x[k] for k in range(N))   becomes   total: f64 = 0
//                                           for each block
//                                             a, b: f32x8 = 0
//                                             for each 16 terms of it: a += x[0..8]; b += x[8..16]
//                                             total += the sum of the lanes of a + b
#include <math.h>

#include "passes/loop/lowering.h"

enum { MAX_SLOTS = 64 };

struct Level {
  const Stage *stage;
  const Level *outer;
  int slots, lanes;
  int thread_bits; // in which the threads differ whose states are merged at the end
  bool is_wide;
  bool is_result;
  Storage *by_warp[MAX_FIELDS];
  const Storage *states[MAX_SLOTS][MAX_FIELDS];
  const Storage *base, *rest; // of a scan that restarts: an f32, and the f64 that both leave out
};

typedef struct State {
  Instr *fields[MAX_FIELDS];
} State;

static bool restarts_at(const Nest *loop, const Stage *stage) {
  return loop->accumulator == ACCUMULATOR_ACCURATE && stage_has_f32_sum(stage) &&
         axes_contain(stage->reduced, loop->axis);
}

static bool merges_at(const Nest *loop, const Stage *stage) {
  bool starts = loop->accumulator == ACCUMULATOR_PARTIAL ||
                (loop->accumulator == ACCUMULATOR_ACCURATE && stage_has_running_sum(stage));
  return starts && stage->kind == STAGE_REDUCE && axes_contain(stage->reduced, loop->axis);
}

static int step_of(const Nest *loop) {
  int64_t step = 1;
  index_as_constant(loop->step, &step);
  return (int)step;
}

bool level_spans_warps(const Level *level) {
  return level->thread_bits >= WARP_THREADS;
}

// Sets the slots and lanes, which only the innermost level has.
static void shape_level(Level *level, const Nest *loop, const Compute *leaf) {
  const Stage *stage = level->stage;
  bool is_innermost = true;
  for (const Nest *inner = leaf->parent; inner != loop && stage->kind == STAGE_REDUCE;
       inner = inner->parent) {
    is_innermost &= !restarts_at(inner, stage) && !merges_at(inner, stage);
    if (axes_contain(stage->reduced, inner->axis) && inner->role == ROLE_LANES)
      level->lanes = step_of(nest_outer_loop(inner));
    if (axes_contain(stage->reduced, inner->axis) && inner->role == ROLE_UNROLLED &&
        !inner->count && level->slots == 1)
      level->slots = step_of(nest_outer_loop(inner)) / step_of(inner);
  }
  if (!is_innermost)
    level->slots = level->lanes = 1;
}

static bool restarts_inside(const Nest *loop, const Compute *leaf) {
  for (const Nest *inner = leaf->parent; inner != loop; inner = inner->parent)
    if (restarts_at(inner, leaf->stage))
      return true;
  return false;
}

bool level_is_result(const Level *level) {
  return level->is_result;
}

Level *level_create(Lowering *lowering, const Nest *loop, const Stage *stage) {
  const Level *outer = map_get(&lowering->levels, stage);
  const Compute *leaf = axes_contain(stage->reduced, loop->axis) ? nest_find(loop, stage) : NULL;
  if (!leaf || stage_is_store(stage) ||
      (outer &&
       (stage->kind == STAGE_SCAN || !(restarts_at(loop, stage) || merges_at(loop, stage)))))
    return NULL;
  Level *level = NEW(lowering->ir->arena, Level);
  *level = (Level){.stage = stage, .outer = outer, .slots = 1, .lanes = 1};
  shape_level(level, loop, leaf);
  level->is_wide = stage->kind == STAGE_REDUCE && restarts_inside(loop, leaf);
  level->thread_bits = outer ? 0 : nest_thread_bits(leaf->parent, loop, stage->reduced);
  level->is_result = stage->kind == STAGE_REDUCE &&
                     map_get(&lowering->homes, stage) == loop->parent && !level->is_wide &&
                     level->slots * level->lanes == 1 && !lowering->thread_block.size;
  StorageRequest request = {stage, loop->parent, stage->reduced, .width = level->lanes};
  for (int slot = 0; slot < level->slots; slot++)
    for (int i = 0; i < stage->field_count; i++) {
      const Tensor *result = stage->fields[i].tensor;
      request.type = level->is_wide ? TYPE_F64 : result->type;
      level->states[slot][i] =
          level->is_result ? storage_of(lowering, result) : allocate(lowering, request);
    }
  if (stage->kind == STAGE_SCAN && restarts_inside(loop, leaf)) {
    level->base = allocate(lowering, request);
    request.type = TYPE_F64;
    level->rest = allocate(lowering, request);
  }
  request.width = lowering->thread_block.size / WARP_THREADS;
  request.is_shared = true;
  for (int i = 0; level_spans_warps(level) && i < stage->field_count; i++) {
    request.type = stage->fields[i].tensor->type;
    level->by_warp[i] = allocate(lowering, request);
  }
  map_put(&lowering->levels, stage, level);
  return level;
}

void level_destroy(Lowering *lowering, const Level *level) {
  map_put(&lowering->levels, level->stage, level->outer);
}

// An update in a narrower vector, near the end of a row, touches only the first of the state's
// lanes.
static int lanes_in_use(const Lowering *lowering, const Level *level) {
  return lowering->lanes.axis ? lowering->lanes.count : level->lanes;
}

static State read_state(Lowering *lowering, const Level *level, int slot) {
  State state = {0};
  for (int i = 0; i < level->stage->field_count; i++) {
    Place place = place_of_result(lowering, level->stage, level->states[slot][i]);
    state.fields[i] =
        level->lanes == 1
            ? read_place(lowering, place, NULL)
            : build_load(&lowering->builder,
                         VECTOR(place.storage->type, lanes_in_use(lowering, level)),
                         place.storage->pointer, place_offset(lowering, place), NULL, false);
  }
  return state;
}

static void write_state(Lowering *lowering, const Level *level, int slot, State state) {
  InstrBuilder *builder = &lowering->builder;
  for (int i = 0; i < level->stage->field_count; i++) {
    Place place = place_of_result(lowering, level->stage, level->states[slot][i]);
    Instr *value = build_cast(builder, place.storage->type, state.fields[i]);
    if (level->lanes == 1)
      write_place(lowering, place, value, NULL);
    else
      build_store(builder, place.storage->pointer, place_offset(lowering, place),
                  build_broadcast(builder, value, lanes_in_use(lowering, level)), NULL);
  }
}

static void write_results(Lowering *lowering, const Stage *stage, State state) {
  for (int i = 0; i < stage->field_count; i++) {
    const Storage *storage = storage_of(lowering, stage->fields[i].tensor);
    write_place(lowering, place_of_result(lowering, stage, storage),
                build_cast(&lowering->builder, storage->type, state.fields[i]), NULL);
  }
}

static Instr *read_part(Lowering *lowering, const Level *level, const Storage *part) {
  return read_place(lowering, place_of_result(lowering, level->stage, part), NULL);
}

static void write_part(Lowering *lowering, const Level *level, const Storage *part, Instr *value) {
  write_place(lowering, place_of_result(lowering, level->stage, part),
              build_cast(&lowering->builder, part->type, value), NULL);
}

static void write_scanned(Lowering *lowering, const Level *level, State state) {
  if (level->base)
    state.fields[0] = build_binary(&lowering->builder, PRIM_ADD,
                                   read_part(lowering, level, level->base), state.fields[0]);
  write_results(lowering, level->stage, state);
}

static State merge(Lowering *lowering, const Stage *stage, State a, State b) {
  enter_point(lowering, 0);
  for (int i = 0; i < stage->field_count; i++) {
    lowering->point->state[i] = a.fields[i];
    lowering->point->other[i] = b.fields[i];
  }
  for (int i = 0; i < stage->field_count; i++)
    a.fields[i] = lower_expr(lowering, stage->fields[i].merge);
  return a;
}

static State shuffle_state(Lowering *lowering, const Stage *stage, State own, Instr *thread,
                           Instr *lane_mask) {
  for (int i = 0; i < stage->field_count; i++)
    own.fields[i] = build_warp_shuffle(lowering, own.fields[i], thread, lane_mask);
  return own;
}

static State updated(Lowering *lowering, const Stage *stage, State state) {
  for (int i = 0; i < stage->field_count; i++)
    lowering->point->state[i] = state.fields[i];
  for (int i = 0; i < stage->field_count; i++)
    state.fields[i] = lower_expr(lowering, stage->fields[i].value);
  return state;
}

static State initial_state(Lowering *lowering, const Stage *stage) {
  State initial = {0};
  for (int i = 0; i < stage->field_count; i++)
    initial.fields[i] = lower_expr(lowering, stage->fields[i].initial);
  return initial;
}

void level_start(Lowering *lowering, const Level *level) {
  State initial = initial_state(lowering, level->stage);
  for (int slot = 0; slot < level->slots; slot++)
    write_state(lowering, level, slot, initial);
  if (level->base) {
    write_part(lowering, level, level->base, initial.fields[0]);
    write_part(lowering, level, level->rest, initial.fields[0]);
  }
}

const Level *level_to_rebase(const Lowering *lowering, const Nest *loop, const Stage *stage) {
  const Level *level = restarts_at(loop, stage) ? map_get(&lowering->levels, stage) : NULL;
  return level && level->base && nest_find(loop, stage) ? level : NULL;
}

// The base takes all of the sum that it can hold. The state starts from what is left over, so that
// a running sum of terms that are not negative never falls. But after very many terms that is so
// large as to round them, and is set aside.
void level_rebase(Lowering *lowering, const Level *level) {
  enum { VERY_MANY = 1 << 30 };
  InstrBuilder *builder = &lowering->builder;
  Instr *sum = read_part(lowering, level, level->rest);
  const Storage *parts[] = {level->states[0][0], level->base};
  for (int i = 0; i < COUNT_OF(parts); i++)
    sum = build_binary(builder, PRIM_ADD, sum,
                       build_cast(builder, TYPE_F64, read_part(lowering, level, parts[i])));
  Instr *base = build_cast(builder, TYPE_F32, sum);
  // If nothing is left, this gives -0, which keeps the sign of a sum that is zero.
  Instr *left = build_unary(
      builder, PRIM_NEG, build_binary(builder, PRIM_SUB, build_cast(builder, TYPE_F64, base), sum));
  Instr *nothing = build_constant(builder, scalar_from_double(TYPE_F64, -0.0));
  Instr *infinity = build_constant(builder, scalar_from_double(TYPE_F64, INFINITY));
  left = build_select(
      builder, build_binary(builder, PRIM_LT, build_unary(builder, PRIM_ABS, left), infinity), left,
      nothing);
  Instr *done = lower_index(lowering, range_of(lowering, level->stage->reduced.items[0])->start);
  Instr *is_early = build_binary(builder, PRIM_LT, done, build_int(builder, TYPE_I64, VERY_MANY));
  write_part(lowering, level, level->base, base);
  write_part(lowering, level, level->states[0][0], build_select(builder, is_early, left, nothing));
  write_part(lowering, level, level->rest, build_select(builder, is_early, nothing, left));
}

// Each thread has one point, and takes in those before it in doubling steps. The last thread's
// result is the state that all go on from. Threads past the end of the range are not here.
static void scan_across_threads(Lowering *lowering, const Level *level) {
  InstrBuilder *builder = &lowering->builder;
  const Stage *stage = level->stage;
  int bits = level->thread_bits;
  const Index *most = index_constant(lowering->ir, bits + 1);
  const Index *present = index_min(range_of(lowering, stage->reduced.items[0])->whole, most);
  Instr *count = build_cast(builder, TYPE_U32, lower_index(lowering, present));
  Instr *first = thread_bits(lowering, (WARP_THREADS - 1) & ~bits);
  Instr *own = thread_bits(lowering, WARP_THREADS - 1);
  Instr *absent = build_binary(builder, PRIM_SHL, build_int(builder, TYPE_U32, -1), count);
  Instr *lane_mask = build_binary(builder, PRIM_SHL, build_unary(builder, PRIM_NOT, absent), first);
  State state = updated(lowering, stage, initial_state(lowering, stage));
  for (int distance = 1; distance <= bits; distance *= 2) {
    Instr *step = build_int(builder, TYPE_U32, distance);
    Instr *has_source = build_binary(builder, PRIM_LE, step, thread_bits(lowering, bits));
    Instr *source =
        build_select(builder, has_source, build_binary(builder, PRIM_SUB, own, step), own);
    State both =
        merge(lowering, stage, shuffle_state(lowering, stage, state, source, lane_mask), state);
    for (int i = 0; i < stage->field_count; i++)
      state.fields[i] = build_select(builder, has_source, both.fields[i], state.fields[i]);
  }
  state = merge(lowering, stage, read_state(lowering, level, 0), state);
  write_scanned(lowering, level, state);
  Instr *last =
      build_binary(builder, PRIM_ADD, first,
                   build_binary(builder, PRIM_ADD, count, build_int(builder, TYPE_U32, -1)));
  write_state(lowering, level, 0, shuffle_state(lowering, stage, state, last, lane_mask));
}

void level_update(Lowering *lowering, const Compute *leaf) {
  const Stage *stage = leaf->stage;
  const Level *level = map_get(&lowering->levels, stage);
  if (stage->kind == STAGE_SCAN && level->thread_bits) {
    scan_across_threads(lowering, level);
    return;
  }
  if (nest_around(leaf->parent, ROLE_MATRIX)) {
    update_by_matrix(lowering, leaf, level->states[0][0]);
    return;
  }
  int slot = 0;
  FOR_EACH (axis, stage->reduced)
    slot += range_of(lowering, axis)->copy;
  slot %= level->slots;
  State old = read_state(lowering, level, slot);
  State state = updated(lowering, stage, old);
  for (int i = 0; level->lanes > 1 && i < stage->field_count; i++)
    state.fields[i] =
        build_select(&lowering->builder, active_mask(lowering), state.fields[i], old.fields[i]);
  write_state(lowering, level, slot, state);
  if (stage->kind == STAGE_SCAN)
    write_scanned(lowering, level, state);
}

static State merge_slots(Lowering *lowering, const Level *level, int first, int count) {
  if (count == 1)
    return read_state(lowering, level, first);
  State a = merge_slots(lowering, level, first, count / 2);
  return merge(lowering, level->stage, a,
               merge_slots(lowering, level, first + count / 2, count - count / 2));
}

static State merge_lanes(Lowering *lowering, const Stage *stage, State state, int lanes) {
  InstrBuilder *builder = &lowering->builder;
  for (int half = lanes / 2; half; half /= 2) {
    State upper = {0};
    for (int i = 0; i < stage->field_count; i++) {
      Instr *whole = build_broadcast(builder, state.fields[i], 2 * half);
      state.fields[i] = build_slice(builder, whole, 0, half);
      upper.fields[i] = build_slice(builder, whole, half, half);
    }
    state = merge(lowering, stage, state, upper);
  }
  return state;
}

// Whether no thread of a warp can have left the others, so that a shuffle need not wait for them.
static bool stays_converged(const Lowering *lowering, const Stage *stage) {
  const Nest *loop = nest_find(lowering->kernel->root, stage)->parent;
  int64_t extent = 0;
  for (; loop->axis && !loop->pipeline_stages; loop = loop->parent)
    if (!index_as_constant(axis_extent(loop->axis), &extent) ||
        (loop->count && extent % (loop->count * loop->step->range.low)))
      return false;
  return loop->pipeline_stages;
}

// Partners merge in opposite orders, which only a sum is sure not to notice. So for anything else
// all take the first thread's result.
static State merge_in_warp(Lowering *lowering, const Level *level, State state) {
  InstrBuilder *builder = &lowering->builder;
  const Stage *stage = level->stage;
  int bits = level->thread_bits % WARP_THREADS;
  Instr *lane_mask =
      lane_mask_of(lowering, stays_converged(lowering, stage) ? WARP_THREADS - 1 : bits);
  for (int i = 0; i < stage->field_count; i++)
    state.fields[i] = build_cast(builder, stage->fields[i].tensor->type, state.fields[i]);
  for (int bit = 1; bit <= bits; bit *= 2) {
    Instr *partner = build_binary(builder, PRIM_XOR, thread_bits(lowering, WARP_THREADS - 1),
                                  build_int(builder, TYPE_U32, bit));
    if (bits & bit)
      state =
          merge(lowering, stage, state, shuffle_state(lowering, stage, state, partner, lane_mask));
  }
  if (stage_has_f32_sum(stage) || level_spans_warps(level))
    return state;
  return shuffle_state(lowering, stage, state, thread_bits(lowering, (WARP_THREADS - 1) & ~bits),
                       lane_mask);
}

static void share_with_other_warps(Lowering *lowering, const Level *level, State state) {
  InstrBuilder *builder = &lowering->builder;
  Instr *warp = build_binary(builder, PRIM_FLOORDIV, lowering->thread_block.thread,
                             build_int(builder, TYPE_U32, WARP_THREADS));
  Instr *branch = begin_leader(lowering, WARP_THREADS - 1);
  for (int i = 0; i < level->stage->field_count; i++) {
    Instr *offset =
        place_offset(lowering, place_of_result(lowering, level->stage, level->by_warp[i]));
    build_store(builder, level->by_warp[i]->pointer,
                build_binary(builder, PRIM_ADD, offset, build_cast(builder, TYPE_I64, warp)),
                state.fields[i], NULL);
  }
  end_if(builder, branch, NULL);
}

void level_gather(Lowering *lowering, const Level *level) {
  int warps = lowering->thread_block.size / WARP_THREADS;
  State state = {0};
  for (int i = 0; i < level->stage->field_count; i++) {
    Place place = place_of_result(lowering, level->stage, level->by_warp[i]);
    state.fields[i] =
        build_load(&lowering->builder, VECTOR(place.storage->type, warps), place.storage->pointer,
                   place_offset(lowering, place), NULL, false);
    int bytes = warps * type_bytes(place.storage->type);
    state.fields[i]->alignment =
        bytes < place.storage->alignment ? bytes : place.storage->alignment;
  }
  write_results(lowering, level->stage, merge_lanes(lowering, level->stage, state, warps));
}

void level_finish(Lowering *lowering, const Level *level) {
  InstrBuilder *builder = &lowering->builder;
  const Stage *stage = level->stage;
  State state =
      merge_lanes(lowering, stage, merge_slots(lowering, level, 0, level->slots), level->lanes);
  if (level->thread_bits)
    state = merge_in_warp(lowering, level, state);
  if (level_spans_warps(level)) {
    share_with_other_warps(lowering, level, state);
  } else if (!level->outer) {
    write_results(lowering, stage, state);
  } else if (!level->outer->is_wide) {
    State total = read_state(lowering, level->outer, 0);
    write_state(lowering, level->outer, 0, merge(lowering, stage, total, state));
  } else {
    State total = read_state(lowering, level->outer, 0);
    total.fields[0] = build_binary(builder, PRIM_ADD, total.fields[0],
                                   build_cast(builder, TYPE_F64, state.fields[0]));
    write_state(lowering, level->outer, 0, total);
  }
}
