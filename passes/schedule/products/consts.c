// A pack that only rearranges a const is made now, as another const, and its loops are dropped.
#include <stdlib.h>
#include <string.h>

#include "ir/tensor/rewrite.h"
#include "ir/tensor/signature.h"
#include "passes/schedule/products/products.h"
#include "passes/schedule/schedule.h"

// Where a pack's elements are in the const. The axis of the lanes comes last. A ragged axis has
// room for its longest range.
typedef struct View {
  const Array *source;
  Axes axes;
  const Index *first; // the offset of the first lane
  int64_t extents[MAX_RANK], stride;
  int64_t panel, points; // along the lanes, and along the other axes together
} View;

typedef struct Point {
  Axes axes;
  int64_t at[MAX_RANK];
  bool is_unknown; // an index had something other than the axes
} Point;

static int64_t coordinate(void *state, const Atom *leaf) {
  Point *point = state;
  int at = leaf->var ? axes_find(point->axes, leaf->var) : -1;
  point->is_unknown |= at < 0;
  return at < 0 ? 0 : point->at[at];
}

static int64_t value_at(Point *point, const Index *index) {
  return index_evaluate(index, coordinate, point, &point->is_unknown);
}

// A pack that is much larger than its const, as that of a window is, is left for run time.
static bool find_view(const Compute *leaf, View *view) {
  const Expr *load = leaf->stage->fields[0].value;
  if (leaf->local.layout != LOCAL_PANELS || !is_const_load(load))
    return false;
  const Var *lane = leaf->parent->axis;
  int line = LINE_BYTES / type_bytes(load->type); // so that targets with short vectors share a pack
  *view = (View){load->tensor->param->data, axes_without(leaf->stage->axes, axes_of(lane)),
                 index_substitute(load->indices[0], lane, lane->begin),
                 .panel = leaf->local.elements < line ? line : leaf->local.elements, .points = 1};
  Point origin = {.axes = view->axes};
  PUSH(load->ir->arena, view->axes, lane);
  int64_t room = array_count(view->source);
  FOR_EACH (axis, view->axes) {
    int64_t extent = view->extents[axis_at] = axis->end->range.high;
    room *= axis_is_ragged(axis) ? 2 : 1;
    value_at(&origin, axis->end);
    if (!index_is(axis->begin, 0) || extent < 1 || extent > room)
      return false;
    room /= extent;
    view->points *= axis == lane ? 1 : extent;
  }
  value_at(&origin, view->first);
  const Index *stride = index_stride(load->indices[0], lane);
  return !origin.is_unknown && !axis_is_ragged(lane) && stride &&
         index_as_constant(stride, &view->stride) &&
         llabs(view->stride) <= array_count(view->source) &&
         (size_t)(view->points * view->panel) * sizeof(double) + array_bytes(view->source) <=
             MAX_CONST_BYTES;
}

// The offset of a point's first lane, or -1 if the point is outside its ranges or the const.
static int64_t line_start(const View *view, int64_t number) {
  Point point = {.axes = {view->axes.items, view->axes.count - 1, 0}};
  for (int axis_at = point.axes.count - 1; axis_at >= 0; axis_at--) {
    point.at[axis_at] = number % view->extents[axis_at];
    number /= view->extents[axis_at];
  }
  FOR_EACH (axis, point.axes)
    if (point.at[axis_at] >= value_at(&point, axis->end))
      return -1;
  int64_t size = array_count(view->source);
  int64_t first = value_at(&point, view->first);
  int64_t span = view->stride * (view->extents[point.axes.count] - 1);
  return first >= 0 && first < size && first + span >= 0 && first + span < size ? first : -1;
}

// A copy of a constant size is one instruction, and of any other a call.
static void gather_line(char *to, const char *from, int64_t count, int64_t stride, int bytes) {
  for (int64_t i = 0; i < count; i++, to += bytes) {
    const char *element = from + i * stride * bytes;
    if (bytes == sizeof(float))
      memcpy(to, element, sizeof(float));
    else
      memcpy(to, element, (size_t)bytes);
  }
}

static Array gather_panels(Arena *arena, const View *view) {
  int last = view->axes.count - 1;
  int64_t columns = view->extents[last];
  int64_t shape[] = {(columns + view->panel - 1) / view->panel, view->points, view->panel};
  Array packed = array_create(arena, view->source->type, COUNT_OF(shape), shape);
  int bytes = type_bytes(packed.type);
  int64_t *starts = NEW_ARRAY(arena, int64_t, view->points);
  for (int64_t point = 0; point < view->points; point++)
    starts[point] = line_start(view, point);
  for (int64_t line = 0; line < shape[0] * view->points; line++) {
    int64_t column = line / view->points * view->panel;
    int64_t start = starts[line % view->points];
    if (start >= 0)
      gather_line((char *)packed.data + line * view->panel * bytes,
                  (const char *)view->source->data + (start + column * view->stride) * bytes,
                  columns - column < view->panel ? columns - column : view->panel, view->stride,
                  bytes);
  }
  return packed;
}

static const Param *add_const(Function *function, const View *view) {
  Arena *scratch = arena_create();
  const Tensor *panels = function_packed_const(function, "panels", gather_panels(scratch, view));
  arena_destroy(scratch);
  return panels->param;
}

static const Index *offset_in_panels(const View *view) {
  Ir *ir = LAST(view->axes)->end->ir;
  const Index *panel = index_constant(ir, view->panel);
  const Index *offset = index_div(LAST(view->axes)->index, panel);
  for (int i = 0; i + 1 < view->axes.count; i++)
    offset = index_add(index_times(offset, view->extents[i]), view->axes.items[i]->index);
  return index_add(index_mul(offset, panel), index_mod(LAST(view->axes)->index, panel));
}

// Says whether that left the nest empty.
static bool remove_leaf(Nest *nest, const Stage *stage) {
  int kept = 0;
  FOR_EACH (child, nest->body)
    if (child.loop ? !remove_leaf(child.loop, stage) : child.compute->stage != stage)
      nest->body.items[kept++] = child;
  nest->body.count = kept;
  return !kept;
}

static bool is_read_elsewhere(const Kernel *kernel, const Expr *load) {
  FOR_EACH (stage, kernel->stages) {
    Exprs nodes = stage_nodes(stage);
    FOR_EACH (node, nodes)
      if (node->kind == EXPR_LOAD && node->tensor == load->tensor && node != load)
        return true;
  }
  return false;
}

static bool pack_in_kernel(Function *function, Kernel *kernel, Map *buffers) {
  Stages all = kernel->stages;
  Stages kept = {0};
  Rewriter rewriter = rewriter_create(function->ir, NULL, NULL);
  FOR_EACH (stage, all) {
    View view;
    const Expr *read = find_view(nest_find(kernel->root, stage), &view)
                           ? tensor_at(stage->fields[0].tensor, stage->axes)
                           : NULL;
    if (!read || is_read_elsewhere(kernel, read)) {
      if (rewriter.done.count)
        rewrite_stage(&rewriter, stage);
      PUSH(function->ir->arena, kept, stage);
      continue;
    }
    const Param *panels = add_const(function, &view);
    if (!map_get(buffers, panels))
      map_put(buffers, panels, buffer_create(panels->tensor, panels));
    const Index *offset = offset_in_panels(&view);
    map_put(&rewriter.done, read, expr_load(map_get(buffers, panels), &offset, NULL));
    remove_leaf(kernel->root, stage);
  }
  kernel->stages = kept;
  return kept.count < all.count;
}

bool pack_consts(Unit *unit) {
  Function *function = unit->function;
  const Facts *facts = function->ir->facts;
  bool changed = false;
  FOR_EACH (variant, unit->variants) {
    Map buffers = {.arena = function->ir->arena};
    FOR_EACH (kernel, variant->schedule->kernels) {
      function->ir->facts = rounds_facts(kernel->rounds, variant->facts);
      changed |=
          function->consts.count && kernel->root && pack_in_kernel(function, kernel, &buffers);
    }
  }
  function->ir->facts = facts;
  FOR_EACH (variant, unit->variants)
    variant->body->consts = function->consts;
  return changed;
}
