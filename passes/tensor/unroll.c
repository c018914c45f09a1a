// Writes a reduction over a few points as a map, such as a pooling window, so that it can be
// inlined and needs no state.
#include "ir/tensor/unroll.h"
#include "passes/tensor/tensor.h"

enum { MOST_POINTS = 9, MOST_NODES = 200, MOST_INLINED_POINTS = 64 };

// The number of reduced points, or -1 if it is not a small constant.
static int64_t count_points(const Stage *stage) {
  bool is_inlined = stage_directive(stage, DIRECTIVE_INLINE) != NULL;
  int64_t most = is_inlined ? MOST_INLINED_POINTS : MOST_POINTS;
  int64_t points = axes_meet(steered_axes(stage), stage->reduced)
                       ? -1
                       : count_constant_points(stage->reduced, most);
  bool is_small = is_inlined || points * stage_nodes(stage).count <= MOST_NODES;
  return points <= 1 || is_small ? points : -1;
}

// Whether the update only merges a term into the state, as pooling does.
static bool merges_terms(const Stage *stage) {
  const Field *field = &stage->fields[0];
  return stage->field_count == 1 && field->merge->kind == EXPR_PRIM && field->merge->count == 2 &&
         expr_is_prim(field->value, field->merge->prim) &&
         field->value->operands[0]->kind == EXPR_STATE && !field->value->operands[1]->has_state &&
         !expr_is_prim(field->value->operands[1], PRIM_MUL);
}

// Each row of a window has a result of its own, which neighbouring windows can share.
static const Expr *merge_rows(const Stage *stage, int64_t points) {
  const Field *field = &stage->fields[0];
  int64_t width = 1;
  index_as_constant(axis_extent(LAST(stage->reduced)), &width);
  const Expr *total = NULL;
  for (int64_t first = 0; first < points; first += width) {
    const Expr *row[MAX_FIELDS] = {field->initial};
    for (int64_t point = first; point < first + width; point++)
      unroll_step(stage, point, row);
    total = total ? expr_binary(field->merge->prim, total, row[0]) : row[0];
  }
  return total;
}

static void unroll(Function *function, const Stage *stage, int64_t points) {
  Ir *ir = function->ir;
  const Expr *state[MAX_FIELDS] = {0};
  ir->position = stage->position;
  for (int i = 0; i < stage->field_count; i++)
    state[i] = stage->fields[i].initial;
  if (points && stage->reduced.count > 1 && merges_terms(stage))
    state[0] = merge_rows(stage, points);
  else
    for (int64_t point = 0; point < points; point++)
      unroll_step(stage, point, state);
  for (int i = 0; i < stage->field_count; i++) {
    Stage *map = stage_create(ir, STAGE_MAP, stage->axes, (Axes){0});
    map->fields[map->field_count++] = (Field){.tensor = stage->fields[i].tensor, .value = state[i]};
    map->fields[0].tensor->stage = map;
    map->directives = stage->directives;
    PUSH(ir->arena, function->stages, map);
  }
}

bool unroll_reductions(Function *function) {
  bool changed = false;
  Stages all = function->stages;
  function->stages = (Stages){0};
  FOR_EACH (stage, all) {
    int64_t points = stage->kind == STAGE_REDUCE ? count_points(stage) : -1;
    changed |= points >= 0;
    if (points >= 0)
      unroll(function, stage, points);
    else
      PUSH(function->ir->arena, function->stages, stage);
  }
  return changed;
}
