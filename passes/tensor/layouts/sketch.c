// Stages as lists of accesses, and what their subscripts say of the axes.
#include "ir/tensor/butterflies.h"
#include "passes/estimate.h"
#include "passes/schedule/contraction.h"
#include "passes/tensor/layouts/boxes.h"
#include "passes/tensor/layouts/model.h"

static bool has_free_layout(const Stage *stage) {
  for (int i = 0; i < stage->field_count; i++)
    if (stage->fields[i].tensor->param)
      return false;
  return (stage->kind == STAGE_MAP || stage->kind == STAGE_REDUCE) && !butterfly_axis(stage);
}

static bool is_copyable(const Tensor *tensor) {
  const Param *param = tensor->param;
  return !tensor->stage && !param->present && !param->strides &&
         (param->kind == PARAM_INPUT || param->kind == PARAM_CONST);
}

// `placements` has those of the stages so far, and `own` this stage's of what has no stage.
static Placement *placement_of(Map *placements, Map *own, Tensor *tensor) {
  Placement *placement = tensor->stage ? MAP_RECORD(placements, tensor->stage, Placement)
                                       : MAP_RECORD(own, tensor, Placement);
  if (!placement->tensor)
    *placement = (Placement){tensor, .is_free = tensor->stage && has_free_layout(tensor->stage),
                             .is_copyable = is_copyable(tensor)};
  return placement;
}

static void add_reference(Sketch *sketch, Placement *placement, const Index *const *subscripts,
                          const Expr *load) {
  Arena *arena = placement->tensor->ir->arena;
  Axes axes = {0};
  bool gathers = false;
  for (int i = 0; i < placement->tensor->rank; i++) {
    axes = axes_union(arena, axes, subscripts[i]->axes);
    gathers |= subscripts[i]->has_values;
  }
  PUSH(arena, sketch->references, (LayoutReference){placement, subscripts, axes, load});
  if (!placement->users.count || LAST(placement->users) != sketch)
    PUSH(arena, placement->users, sketch);
  // A chain or a steered stage has a plan of its own, and a gather may read little of a large
  // table.
  bool is_pinned = sketch->stage->fused || sketch->stage->directives.count;
  placement->is_free &= !is_pinned;
  placement->is_copyable &= !is_pinned && !gathers;
}

static const Stage *interior_of(const Stage *stage) {
  Stages boxes = split_into_boxes(stage);
  FOR_EACH (box, boxes)
    if (box->fields[0].value->has_loads != (box == LAST(boxes)))
      return stage;
  return boxes.count ? LAST(boxes) : stage;
}

static Axes without_points(Axes axes) {
  Axes kept = {0};
  FOR_EACH (axis, axes)
    if (!index_is(axis->end, 1))
      PUSH(axis->end->ir->arena, kept, axis);
  return kept;
}

// A window is a sum of a free and a reduced axis or, once it is unrolled, several shifted loads.
// Two that both have guards are more likely parts of a concatenation.
static Axes window_axes(const Sketch *sketch) {
  Arena *arena = stage_context(sketch->stage)->arena;
  Map first = {.arena = arena};
  Map counts = first;
  Axes windows = {0};
  FOR_EACH (reference, sketch->references) {
    if (!reference.load)
      continue;
    const Expr *other = map_get(&first, reference.load->tensor);
    if (!other)
      map_put(&first, reference.load->tensor, other = reference.load);
    int *sites = MAP_RECORD(&counts, other->tensor, int);
    bool are_parts = ++*sites <= 2 && load_guard(other) && load_guard(reference.load);
    for (int i = 0; i < other->index_count; i++) {
      Axes axes = without_points(reference.subscripts[i]->axes);
      bool slides =
          axes_meet(axes, sketch->body->reduced) && axes_without(axes, sketch->body->reduced).count;
      if (slides || (!are_parts && reference.subscripts[i] != other->indices[i]))
        windows = axes_union(arena, windows, axes);
    }
  }
  return windows;
}

static Sketch *sketch_stage(Map *placements, Stage *stage) {
  Map own = {.arena = placements->arena};
  Sketch *sketch = NEW(own.arena, Sketch);
  const Stage *body = interior_of(stage);
  *sketch = (Sketch){
      stage, body, .is_contraction = find_contraction(stage, &(const Var *){0}, &(const Var *){0})};
  const Index **places = NEW_ARRAY(own.arena, const Index *, MAX_RANK);
  if (body->kind != STAGE_SCATTER)
    axes_as_subscripts(body->axes, places);
  add_reference(sketch, placement_of(placements, &own, stage->fields[0].tensor),
                body->kind == STAGE_SCATTER ? body->subscripts : places, NULL);
  Exprs nodes = stage_nodes(body);
  FOR_EACH (node, nodes)
    if (node->kind == EXPR_LOAD && node->axes.count &&
        !(node->tensor->stage && node->tensor->stage->repeat))
      add_reference(sketch, placement_of(placements, &own, node->tensor), node->indices, node);
  sketch->windows = window_axes(sketch);
  return sketch;
}

Sketches sketch_stages(const Function *function) {
  Map placements = {.arena = function->ir->arena};
  Sketches sketches = {0};
  FOR_EACH (stage, function->stages) {
    Tensors operands = stage_operands(stage);
    FOR_EACH (operand, operands)
      if (operand->stage)
        placement_of(&placements, NULL, operand)->is_free = false;
    if (!stage->repeat)
      PUSH(placements.arena, sketches, sketch_stage(&placements, stage));
  }
  return sketches;
}

Dimensions dimensions_along(LayoutReference reference, Axes axes) {
  Dimensions dimensions = 0;
  for (int i = 0; i < reference.placement->tensor->rank; i++)
    dimensions |= (Dimensions)axes_meet(reference.subscripts[i]->axes, axes) << i;
  return dimensions;
}

Axes axes_inside(LayoutReference reference, Dimensions dimensions) {
  Axes inside = {0};
  FOR_EACH (axis, reference.axes)
    if (!index_is(axis->end, 1) && !(dimensions_along(reference, axes_of(axis)) & ~dimensions))
      PUSH(axis->end->ir->arena, inside, axis);
  return inside;
}
