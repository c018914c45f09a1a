// Axis merging. Two axes become one if every index steps along the outer exactly as far as along
// the whole inner one. Longer axes mean fewer tails, and vectors that span short rows.
#include "ir/tensor/rewrite.h"
#include "passes/schedule/schedule.h"

typedef struct Merger {
  const Var *outer, *inner, *merged;
  Map locals;
  bool failed;
} Merger;

static const Index *merge_index(Merger *merger, const Index *index) {
  const Index *outer = index_stride(index, merger->outer);
  const Index *inner = index_stride(index, merger->inner);
  if (!outer || !inner || index_uses(inner, merger->outer) ||
      outer != index_mul(inner, merger->inner->end)) {
    merger->failed = true;
    return index;
  }
  const Index *walked =
      index_add(index_mul(merger->outer->index, merger->inner->end), merger->inner->index);
  return index_add(index, index_mul(inner, index_sub(merger->merged->index, walked)));
}

static const Expr *merge_node(Rewriter *rewriter, const Expr *node) {
  Merger *merger = rewriter->state;
  if (node->kind == EXPR_INDEX)
    return expr_index(merge_index(merger, node->indices[0]));
  if (node->kind != EXPR_LOAD)
    return node;
  Axes axes = tensor_is_local(node->tensor) ? node->tensor->stage->axes : (Axes){0};
  int outer = axes_find(axes, merger->outer);
  int inner = axes_find(axes, merger->inner);
  const Index *subscripts[MAX_RANK];
  int rank = 0;
  for (int i = 0; i < node->index_count; i++) {
    const Index *subscript = node->indices[i];
    if (i == inner)
      subscript = index_add(index_mul(node->indices[outer], merger->inner->end), subscript);
    if (i != outer)
      subscripts[rank++] = merge_index(merger, subscript);
  }
  return expr_load(tensor_is_local(node->tensor) ? map_get(&merger->locals, node->tensor)
                                                 : node->tensor,
                   subscripts, load_guard(node));
}

static Axes merge_list(Merger *merger, Axes axes) {
  Axes merged = {0};
  merger->failed |= axes_contain(axes, merger->outer) != axes_contain(axes, merger->inner);
  FOR_EACH (axis, axes) {
    Axes used = axes_union(merger->locals.arena, axis->begin->axes, axis->end->axes);
    merger->failed |= axes_contain(used, merger->outer) || axes_contain(used, merger->inner);
    if (axis != merger->outer)
      PUSH(merger->locals.arena, merged, axis == merger->inner ? merger->merged : axis);
  }
  return merged;
}

static Stage *merge_stage(Merger *merger, const Stage *old) {
  Ir *ir = old->fields[0].tensor->ir;
  Stage *stage = arena_copy(ir->arena, old, sizeof *old);
  stage->axes = merge_list(merger, old->axes);
  stage->reduced = merge_list(merger, old->reduced);
  merger->failed |= old->kind != STAGE_REDUCE && axes_contain(old->reduced, merger->inner);
  if (merger->failed)
    return stage;
  Rewriter rewriter = rewriter_create(ir, merge_node, merger);
  rewrite_stage(&rewriter, stage);
  if (stage_is_store(stage)) {
    stage->subscripts[0] = merge_index(merger, stage->subscripts[0]);
    return stage;
  }
  stage->field_count = 0;
  for (int i = 0; i < old->field_count; i++) {
    Field field = stage->fields[i];
    map_put(&merger->locals, field.tensor,
            stage_add_field(stage, field.tensor->name, field.value, field.initial, field.merge));
  }
  return stage;
}

static bool is_plain(const Var *axis) {
  return index_is(axis->begin, 0) && !axis->end->axes.count && !axis->end->has_values &&
         prove_nonnegative(NULL, axis->end);
}

static bool try_to_merge(Kernel *kernel, const Var *outer, const Var *inner) {
  if (!is_plain(outer) || !is_plain(inner))
    return false;
  Arena *arena = inner->end->ir->arena;
  Merger merger = {outer,
                   inner,
                   axis_create(inner->name, index_mul(outer->end, inner->end)),
                   {.arena = arena},
                   false};
  Axes rows = merge_list(&merger, kernel->rows);
  Stages stages = {0};
  for (int i = 0; i < kernel->stages.count && !merger.failed; i++)
    PUSH(arena, stages, merge_stage(&merger, kernel->stages.items[i]));
  if (merger.failed)
    return false;
  kernel->stages = stages;
  kernel->rows = rows;
  return true;
}

static bool merge_a_pair(Kernel *kernel) {
  Map tried = {.arena = kernel->stages.items[0]->fields[0].tensor->ir->arena}; // outer to inner
  FOR_EACH (stage, kernel->stages) {
    Axes domain = stage_domain(stage);
    for (int i = 1; i < domain.count; i++) {
      if (map_get(&tried, domain.items[i - 1]) != domain.items[i] &&
          try_to_merge(kernel, domain.items[i - 1], domain.items[i]))
        return true;
      map_put(&tried, domain.items[i - 1], domain.items[i]);
    }
  }
  return false;
}

bool merge_axes(Variant *variant) {
  bool changed = false;
  FOR_EACH (kernel, variant->schedule->kernels)
    while (!kernel->root && merge_a_pair(kernel))
      changed = true;
  return changed;
}
