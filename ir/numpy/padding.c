// An axis that ends at a length runs to the largest one instead, and reads nothing beyond the real
// one. So the rest of such a tensor holds any values, which nothing reads. Reduced axes do stop.
#include "ir/numpy/padding.h"

#include "ir/numpy/hoist.h"
#include "ir/tensor/conditions.h"
#include "ir/tensor/print.h"
#include "ir/tensor/repeat.h"

const Index *largest_along(const Index *size, const Var *symbol) {
  if (!index_mentions(size, symbol))
    return size;
  const Var *range = axis_create("length", symbol->end);
  const Index *highest =
      index_extreme(index_substitute(size, symbol, range->index), axes_of(range), SIDE_HIGHEST);
  if (!highest)
    fail(
        size->ir->diagnostics, size->ir->position,
        "the size %s depends on the data, and has no largest value that is known on entry; use one "
        "that only rises or only falls with each length",
        index_text(size));
  return highest;
}

static void guard_stage(Stage *stage, const Expr *reached) {
  for (int i = 0; i < stage->field_count; i++)
    stage->fields[i].value = expr_guard(stage->fields[i].value, reached);
  if (stage->kind != STAGE_SCATTER)
    return;
  for (int i = 0; i < stage->base->rank; i++)
    stage->subscripts[i] = index_guard(stage->subscripts[i], reached);
  stage->condition =
      stage->condition ? expr_both(reached, expr_guard(stage->condition, reached)) : reached;
}

// Beyond the length, a bound that is read from a tensor could have any value, so it is 0 instead.
static const Index *pad_bound(Rewriter *rewriter, const Index *bound, const Expr *reached) {
  const Index *settled = rewrite_index(rewriter, bound);
  return bound->has_values ? bound_where(settled, reached) : settled;
}

static void pad_ranges(Rewriter *rewriter, const Stage *stage, const Expr *reached) {
  FOR_EACH (axis, stage->reduced) {
    if (!axis_is_from_data(axis))
      continue;
    const Index *begin = pad_bound(rewriter, axis->begin, reached);
    const Var *settled = axis_between(axis->name, begin, pad_bound(rewriter, axis->end, reached));
    map_put(&rewriter->vars, axis, settled->index);
  }
}

static void pad_shape(Tensor *tensor, const Var *symbol) {
  for (int i = 0; i < tensor->rank; i++)
    tensor->shape[i] = largest_along(tensor->shape[i], symbol);
}

// The body's stages come to read the count, which so becomes its input.
static void pad_loop(Stage *loop, const Var *symbol, Tensor *count) {
  pad_to_largest(loop->repeat->stages, symbol, count);
  FOR_EACH (link, loop->repeat->links) {
    pad_shape(link.param->tensor, symbol);
    if (link.result)
      pad_shape(link.result, symbol);
  }
  repeat_close(loop);
}

static void pad_stage(Stage *stage, const Var *symbol, Tensor *count) {
  Ir *ir = count->ir;
  Rewriter rewriter = rewriter_create(ir, NULL, NULL);
  map_put(&rewriter.vars, symbol, expr_as_opaque(expr_load(count, NULL, NULL)));
  const Expr *reached = NULL;
  FOR_EACH (axis, stage->axes) {
    if (!index_mentions(axis->end, symbol))
      continue;
    const Index *end = rewrite_index(&rewriter, axis->end);
    const Var *whole = axis_create(axis->name, largest_along(axis->end, symbol));
    map_put(&rewriter.vars, axis, whole->index);
    reached = expr_both(reached, condition_less(whole->index, end));
  }
  if (reached)
    pad_ranges(&rewriter, stage, reached);
  rewrite_stage(&rewriter, stage);
  if (reached)
    guard_stage(stage, reached);
  for (int i = 0; i < stage->field_count; i++)
    pad_shape(stage->fields[i].tensor, symbol);
}

void pad_to_largest(Stages stages, const Var *symbol, Tensor *count) {
  FOR_EACH (stage, stages) {
    count->ir->position = stage->position;
    (stage->repeat ? pad_loop : pad_stage)(stage, symbol, count);
  }
}
