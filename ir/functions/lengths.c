// An axis that ends at a length runs to the largest one instead, and reads nothing beyond the real
// one. So the rest of such a tensor holds any values, which nothing reads. Reduced axes do stop.
#include "ir/functions/lengths.h"

#include "ir/functions/hoist.h"
#include "ir/functions/late_checks.h"
#include "ir/tensor/conditions.h"
#include "ir/tensor/print.h"
#include "ir/tensor/repeat.h"
#include "ir/tensor/rewrite.h"

enum { MAX_LENGTHS = 256 };

Lengths *lengths_of(Builder *builder) {
  Ir *ir = builder->ir;
  Function *function = builder->function;
  if (!function->lengths) {
    function->lengths = NEW(ir->arena, Lengths);
    function->lengths->position = symbol_create(ir, "position", (Interval){0, MAX_DIMENSION});
    function->lengths->compactions.arena = ir->arena;
  }
  return function->lengths;
}

const Length *length_find(Builder *builder, const Expr *key, const Index *most) {
  const Lengths *lengths = lengths_of(builder);
  FOR_EACH (length, lengths->all)
    if (length.blocks && length.key == key && length.most == most)
      return &lengths->all.items[length_at];
  return NULL;
}

const Length *length_add(Builder *builder, Length length) {
  Arena *arena = builder->ir->arena;
  Lengths *lengths = lengths_of(builder);
  if (lengths->all.count == MAX_LENGTHS)
    builder_fail(builder, "an op may have at most %d sizes that depend on the data; split it",
                 MAX_LENGTHS);
  Position position = builder->ir->position;
  length.symbol = length_symbol_create(
      arena_format(arena, "(length at %d:%d)", position.line, position.column), length.most);
  PUSH(arena, lengths->all, length);
  return &LAST(lengths->all);
}

// The bound of a length may use the lengths before it.
static const Index *largest_since(const Builder *builder, const Index *size, int first) {
  FOR_EACH_REVERSED (length, builder->function->lengths->all) {
    if (length_at < first || !index_has_length(size))
      break;
    const Var *range = axis_create("length", length.symbol->end);
    const Index *highest = index_extreme(index_substitute(size, length.symbol, range->index),
                                         axes_of(range), SIDE_HIGHEST);
    if (!highest)
      builder_fail(builder,
                   "the size %s depends on the data, and has no largest value that is known on "
                   "entry; use one that only rises or only falls with each length",
                   index_text(size));
    size = highest;
  }
  return size;
}

const Index *size_largest(const Builder *builder, const Index *size) {
  return largest_since(builder, size, 0);
}

static void note_newest(void *newest, const Atom *leaf) {
  if (leaf->var && leaf->var->is_length && leaf->var->id > *(int *)newest)
    *(int *)newest = leaf->var->id;
}

bool size_has_length_since(const Builder *builder, const Index *size, int first) {
  const Lengths *lengths = builder->function->lengths;
  int newest = -1;
  index_visit(size, note_newest, &newest);
  return lengths && first < lengths->all.count && newest >= lengths->all.items[first].symbol->id;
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
static const Index *settle_bound(Rewriter *rewriter, const Index *bound, const Expr *reached) {
  const Index *settled = rewrite_index(rewriter, bound);
  return bound->has_values ? bound_where(settled, reached) : settled;
}

static void settle_ranges(Rewriter *rewriter, const Stage *stage, const Expr *reached) {
  FOR_EACH (axis, stage->reduced) {
    if (!axis_is_from_data(axis))
      continue;
    const Index *begin = settle_bound(rewriter, axis->begin, reached);
    const Var *settled =
        axis_between(axis->name, begin, settle_bound(rewriter, axis->end, reached));
    map_put(&rewriter->vars, axis, settled->index);
  }
}

static void settle_shape(const Builder *builder, int first, Tensor *tensor) {
  for (int i = 0; i < tensor->rank; i++)
    tensor->shape[i] = largest_since(builder, tensor->shape[i], first);
}

// The body's stages come to read the counts around the loop, which so become its inputs.
static void settle_loop(Builder *builder, int first, Stage *loop) {
  settle_lengths_since(builder, first, loop->repeat->stages);
  FOR_EACH (link, loop->repeat->links) {
    settle_shape(builder, first, link.param->tensor);
    if (link.result)
      settle_shape(builder, first, link.result);
  }
  repeat_close(loop);
}

static void settle_stage(const Builder *builder, int first, Stage *stage) {
  Ir *ir = builder->ir;
  ir->position = stage->position;
  Rewriter rewriter = rewriter_create(ir, NULL, NULL);
  FOR_EACH (length, builder->function->lengths->all)
    if (length_at >= first)
      map_put(&rewriter.vars, length.symbol, expr_as_opaque(expr_load(length.count, NULL, NULL)));
  const Expr *reached = NULL;
  FOR_EACH (axis, stage->axes) {
    if (!size_has_length_since(builder, axis->end, first))
      continue;
    const Index *end = rewrite_index(&rewriter, axis->end);
    const Var *whole = axis_create(axis->name, largest_since(builder, axis->end, first));
    map_put(&rewriter.vars, axis, whole->index);
    reached = expr_both(reached, condition_less(whole->index, end));
  }
  if (reached)
    settle_ranges(&rewriter, stage, reached);
  rewrite_stage(&rewriter, stage);
  if (reached)
    guard_stage(stage, reached);
  for (int i = 0; i < stage->field_count; i++)
    settle_shape(builder, first, stage->fields[i].tensor);
}

void settle_lengths_since(Builder *builder, int first, Stages stages) {
  const Lengths *lengths = builder->function->lengths;
  for (int i = 0; lengths && first < lengths->all.count && i < stages.count; i++)
    if (stages.items[i]->repeat)
      settle_loop(builder, first, stages.items[i]);
    else
      settle_stage(builder, first, stages.items[i]);
}

void settle_lengths(Builder *builder) {
  Function *function = builder->function;
  if (!function->lengths)
    return;
  FOR_EACH (param, function->params)
    for (int i = 0; param->tensor && i < param->tensor->rank; i++)
      if (index_has_length(param->tensor->shape[i]))
        fail(builder->ir->diagnostics, param->position,
             "the size of '%s' depends on the data; declare it with a bound, as in %s[K <= N]",
             param->name, type_name(param->type));
  keep_late_checks(builder, 0);
  settle_lengths_since(builder, 0, function->stages);
  function->lengths = NULL;
}
