// Stages are rebuilt one by one, each with new locals, and replace the old ones only if all
// succeed.
#include "passes/schedule/reindex.h"

#include "ir/tensor/rewrite.h"
#include "passes/schedule/profile.h"

typedef struct Reindexer {
  const Reindexing *how;
  Map locals;
  bool failed;
} Reindexer;

static const Index *translate(Reindexer *reindexer, const Index *index) {
  const Index *translated =
      reindexer->failed ? NULL : reindexer->how->translate(reindexer->how, index);
  reindexer->failed |= !translated;
  return translated ? translated : index;
}

// Writes the subscripts along `to` of a load of a local, and returns how many there are.
static int reshape_subscripts(const Reindexing *how, const Expr *load, const Index **subscripts) {
  const Index *position = index_constant(load->ir, 0);
  FOR_EACH (axis, how->from)
    position = index_add(index_mul(position, axis->end),
                         load->indices[axes_find(load->tensor->stage->axes, axis)]);
  FOR_EACH_REVERSED (axis, how->to) {
    subscripts[axis_at] = axis_at ? index_mod(position, axis->end) : position;
    position = axis_at ? index_div(position, axis->end) : position;
  }
  return how->to.count;
}

static const Expr *reindex_node(Rewriter *rewriter, const Expr *node) {
  Reindexer *reindexer = rewriter->state;
  if (node->kind == EXPR_INDEX)
    return expr_index(translate(reindexer, node->indices[0]));
  if (node->kind != EXPR_LOAD)
    return node;
  bool is_local = tensor_is_local(node->tensor);
  const Index *subscripts[MAX_RANK];
  int rank = 0;
  for (int i = 0; i < node->index_count; i++) {
    int replaced =
        is_local ? axes_find(reindexer->how->from, node->tensor->stage->axes.items[i]) : -1;
    if (replaced < 0)
      subscripts[rank++] = node->indices[i];
    else if (replaced == reindexer->how->from.count - 1)
      rank += reshape_subscripts(reindexer->how, node, subscripts + rank);
  }
  for (int i = 0; i < rank; i++)
    subscripts[i] = translate(reindexer, subscripts[i]);
  return expr_load(is_local ? map_get(&reindexer->locals, node->tensor) : node->tensor, subscripts,
                   load_guard(node));
}

// A list must have all of the old axes or none, and no range may depend on them.
static Axes reindex_list(Reindexer *reindexer, Axes axes) {
  const Reindexing *how = reindexer->how;
  Axes fresh = {0};
  FOR_EACH (old, how->from)
    reindexer->failed |= axes_contain(axes, old) != axes_meet(axes, how->from);
  FOR_EACH (axis, axes) {
    reindexer->failed |=
        axes_meet(axis->begin->axes, how->from) || axes_meet(axis->end->axes, how->from);
    if (!axes_contain(how->from, axis))
      PUSH(reindexer->locals.arena, fresh, axis);
    for (int i = 0; axis == LAST(how->from) && i < how->to.count; i++)
      PUSH(reindexer->locals.arena, fresh, how->to.items[i]);
  }
  reindexer->failed |= fresh.count > MAX_RANK;
  return fresh;
}

// A state of several fields may count on meeting the points of one axis in order.
static bool needs_its_order(const Stage *stage, const Reindexing *how) {
  if (stage->kind == STAGE_SORT && axes_contain(how->from, LAST(stage->axes)))
    return true;
  return axes_meet(stage->reduced, how->from) &&
         (stage->kind != STAGE_REDUCE || (stage->field_count > 1 && how->to.count > 1));
}

static Stage *reindex_stage(Reindexer *reindexer, const Stage *old) {
  Ir *ir = stage_context(old);
  Stage *stage = arena_copy(ir->arena, old, sizeof *old);
  stage->axes = reindex_list(reindexer, old->axes);
  stage->reduced = reindex_list(reindexer, old->reduced);
  reindexer->failed |=
      needs_its_order(old, reindexer->how) || axes_meet(steered_axes(old), reindexer->how->from);
  if (reindexer->failed)
    return stage;
  Rewriter rewriter = rewriter_create(ir, reindex_node, reindexer);
  rewrite_stage(&rewriter, stage);
  if (stage_is_store(stage)) {
    stage->subscripts[0] = translate(reindexer, stage->subscripts[0]);
    return stage;
  }
  stage->field_count = 0;
  for (int i = 0; i < old->field_count; i++) {
    Field field = stage->fields[i];
    map_put(&reindexer->locals, field.tensor,
            stage_add_field(stage, field.tensor->name, field.value, field.initial, field.merge));
  }
  return stage;
}

bool reindex_kernel(Kernel *kernel, const Reindexing *reindexing) {
  Arena *arena = reindexing->to.items[0]->end->ir->arena;
  Reindexer reindexer = {reindexing, {.arena = arena}, false};
  Axes rows = reindex_list(&reindexer, kernel->rows);
  Stages stages = {0};
  for (int i = 0; i < kernel->stages.count && !reindexer.failed; i++)
    PUSH(arena, stages, reindex_stage(&reindexer, kernel->stages.items[i]));
  if (reindexer.failed)
    return false;
  kernel->stages = stages;
  kernel->rows = rows;
  return true;
}

// Where an index walks the axes as one, its quotients and remainders cancel.
static const Index *flatten_index(const Reindexing *how, const Index *index) {
  const Index *position = how->to.items[0]->index;
  FOR_EACH_REVERSED (axis, how->from) {
    index = index_substitute(index, axis, axis_at ? index_mod(position, axis->end) : position);
    position = axis_at ? index_div(position, axis->end) : position;
  }
  return index_flatten(index->ir, &index, &position, 1);
}

bool flatten_axes(Kernel *kernel, Axes axes) {
  if (!axes_are_plain(axes) || axes.count == 1)
    return axes_are_plain(axes);
  const Index *points = count_points(LAST(axes)->end->ir, axes);
  return reindex_kernel(
      kernel, &(Reindexing){axes, axes_of(axis_create(LAST(axes)->name, points)), flatten_index});
}
