// The partial states of reductions and scans. The innermost level has a state for each lane and
// each unrolled copy along the reduced axes. When its loop ends they are merged, and the result
// goes into the level around it or, at last, into the stage's tensors. The outer levels of an f32
// sum are f64, so that two levels are enough at any length.
#include "passes/loop/lowering.h"

enum { MAX_SLOTS = 64 };

struct Level {
  const Stage *stage;
  const Level *outer;
  int slots, lanes;
  bool is_wide;
  Storage *states[MAX_SLOTS][MAX_FIELDS];
};

typedef struct State {
  Instr *fields[MAX_FIELDS];
} State;

static bool restarts_at(const Nest *loop, const Stage *stage) {
  return loop->restarts && stage_has_f32_sum(stage) && axes_contain(stage->reduced, loop->axis);
}

static int step_of(const Nest *loop) {
  int64_t step = 1;
  index_as_constant(loop->step, &step);
  return (int)step;
}

Level *level_create(Lowering *lowering, const Nest *loop, const Stage *stage) {
  const Level *outer = map_get(&lowering->levels, stage);
  const Nest *leaf = axes_contain(stage->reduced, loop->axis) ? nest_find(loop, stage) : NULL;
  if (!leaf || stage_is_store(stage) || (outer && !restarts_at(loop, stage)))
    return NULL;
  Level *level = NEW(lowering->ir->arena, Level);
  *level = (Level){.stage = stage, .outer = outer, .slots = 1, .lanes = 1};
  for (const Nest *inner = leaf->parent; inner != loop && stage->kind == STAGE_REDUCE;
       inner = inner->parent) {
    level->is_wide |= restarts_at(inner, stage);
    if (axes_contain(stage->reduced, inner->axis) && inner->role == ROLE_LANES)
      level->lanes = step_of(nest_outer_loop(inner));
    if (axes_contain(stage->reduced, inner->axis) && inner->role == ROLE_UNROLLED &&
        level->slots == 1)
      level->slots = step_of(nest_outer_loop(inner)) / step_of(inner);
  }
  if (level->is_wide)
    level->slots = level->lanes = 1;
  for (int slot = 0; slot < level->slots; slot++)
    for (int i = 0; i < stage->field_count; i++)
      level->states[slot][i] =
          allocate(lowering, stage, stage->reduced,
                   level->is_wide ? TYPE_F64 : stage->fields[i].tensor->type, level->lanes);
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
  Builder *builder = &lowering->builder;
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

void level_start(Lowering *lowering, const Level *level) {
  State initial = {0};
  for (int i = 0; i < level->stage->field_count; i++)
    initial.fields[i] = lower_expr(lowering, level->stage->fields[i].initial);
  for (int slot = 0; slot < level->slots; slot++)
    write_state(lowering, level, slot, initial);
}

void level_update(Lowering *lowering, const Stage *stage) {
  const Level *level = map_get(&lowering->levels, stage);
  int slot = 0;
  FOR_EACH (axis, stage->reduced)
    slot += range_of(lowering, axis)->copy;
  slot %= level->slots;
  State state = read_state(lowering, level, slot);
  for (int i = 0; i < stage->field_count; i++)
    lowering->point->state[i] = state.fields[i];
  for (int i = 0; i < stage->field_count; i++) {
    Instr *updated = lower_expr(lowering, stage->fields[i].value);
    state.fields[i] = level->lanes == 1 ? updated
                                        : build_select(&lowering->builder, active_mask(lowering),
                                                       updated, state.fields[i]);
  }
  write_state(lowering, level, slot, state);
  if (stage->kind == STAGE_SCAN)
    write_results(lowering, stage, state);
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

static State merge_slots(Lowering *lowering, const Level *level, int first, int count) {
  if (count == 1)
    return read_state(lowering, level, first);
  State a = merge_slots(lowering, level, first, count / 2);
  return merge(lowering, level->stage, a,
               merge_slots(lowering, level, first + count / 2, count - count / 2));
}

void level_finish(Lowering *lowering, const Level *level) {
  Builder *builder = &lowering->builder;
  const Stage *stage = level->stage;
  State state = merge_slots(lowering, level, 0, level->slots);
  for (int half = level->lanes / 2; half; half /= 2) {
    State upper = {0};
    for (int i = 0; i < stage->field_count; i++) {
      Instr *whole = build_broadcast(builder, state.fields[i], 2 * half);
      state.fields[i] = build_slice(builder, whole, 0, half);
      upper.fields[i] = build_slice(builder, whole, half, half);
    }
    state = merge(lowering, stage, state, upper);
  }
  if (!level->outer) {
    write_results(lowering, stage, state);
    return;
  }
  State total = read_state(lowering, level->outer, 0);
  total.fields[0] = build_binary(builder, PRIM_ADD, total.fields[0],
                                 build_cast(builder, TYPE_F64, state.fields[0]));
  write_state(lowering, level->outer, 0, total);
}
