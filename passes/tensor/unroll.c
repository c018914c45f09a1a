// Writes a reduction over a few points as a map, such as a pooling window, so that it can be
// inlined and needs no state.
#include "ir/tensor/rewrite.h"
#include "passes/tensor/tensor.h"

enum { MOST_POINTS = 9, MOST_NODES = 200, MOST_INLINED_POINTS = 64 };

// The number of reduced points, or -1 if it is not a small constant.
static int64_t count_points(const Stage *stage) {
  bool is_inlined = stage_directive(stage, DIRECTIVE_INLINE) != NULL;
  int64_t most = is_inlined ? MOST_INLINED_POINTS : MOST_POINTS;
  int64_t points = 1;
  if (axes_meet(steered_axes(stage), stage->reduced))
    return -1;
  FOR_EACH (axis, stage->reduced) {
    int64_t extent = 0;
    if (!index_as_constant(axis_extent(axis), &extent) || extent > most ||
        axis->begin->has_values || axes_meet(axis->begin->axes, stage->reduced))
      return -1;
    points = extent <= 0 ? 0 : points > most ? points : points * extent;
  }
  bool is_small = is_inlined || points * stage_nodes(stage).count <= MOST_NODES;
  return points <= 1 || (points <= most && is_small) ? points : -1;
}

static const Expr *read_state(Rewriter *rewriter, const Expr *expr) {
  const Expr *const *state = (const Expr *const *)rewriter->state;
  return expr->kind == EXPR_STATE ? state[expr->field] : expr;
}

static void update_at(Ir *ir, const Stage *stage, int64_t point, const Expr **state) {
  const Expr *before[MAX_FIELDS];
  Rewriter rewriter = rewriter_create(ir, read_state, (void *)before);
  FOR_EACH_REVERSED (axis, stage->reduced) {
    int64_t extent = 1;
    index_as_constant(axis_extent(axis), &extent);
    map_put(&rewriter.vars, axis, index_plus(axis->begin, point % extent));
    point /= extent;
  }
  for (int i = 0; i < stage->field_count; i++)
    before[i] = state[i];
  for (int i = 0; i < stage->field_count; i++)
    state[i] = rewrite_expr(&rewriter, stage->fields[i].value);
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
static const Expr *merge_rows(Ir *ir, const Stage *stage, int64_t points) {
  const Field *field = &stage->fields[0];
  int64_t width = 1;
  index_as_constant(axis_extent(LAST(stage->reduced)), &width);
  const Expr *total = NULL;
  for (int64_t first = 0; first < points; first += width) {
    const Expr *row[MAX_FIELDS] = {field->initial};
    for (int64_t point = first; point < first + width; point++)
      update_at(ir, stage, point, row);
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
    state[0] = merge_rows(ir, stage, points);
  else
    for (int64_t point = 0; point < points; point++)
      update_at(ir, stage, point, state);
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
