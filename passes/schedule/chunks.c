// Two-step reductions: partial results for chunks, which run in parallel, then their merge.
#include "passes/schedule/chunks.h"

#include "passes/schedule/copies.h"

typedef struct ChunkSplitter {
  Ir *ir;
  Schedule *schedule;
  Split split;
  Rewriter renamer;
  Stages first; // the kernel's new stages
} ChunkSplitter;

// A copy of the stage over one chunk, with locals of its own.
static Stage *restrict_to_chunk(ChunkSplitter *splitter, const Stage *old) {
  PUSH(splitter->ir->arena, splitter->first, stage_rewrite(&splitter->renamer, old));
  return LAST(splitter->first);
}

static const Index *partial_offset(const Tensor *local, const Var *chunk) {
  const Index *subscripts[MAX_RANK];
  axes_as_subscripts(local->stage->axes, subscripts);
  return index_add(index_mul(chunk->index, tensor_size(local)),
                   index_flatten(local->ir, subscripts, local->shape, local->rank));
}

static const Expr *read_partial(Rewriter *rewriter, const Expr *expr) {
  const Expr *const *partials = (const Expr *const *)rewriter->state;
  return expr->kind == EXPR_OTHER ? partials[expr->field] : expr;
}

// The stage itself becomes the merge, so that its readers need not change.
static void split_stage(ChunkSplitter *splitter, Stage *stage, const Var *merged) {
  Ir *ir = splitter->ir;
  const Var *chunk = splitter->split.chunk;
  const Stage *partial = restrict_to_chunk(splitter, stage);
  const Expr *partials[MAX_FIELDS];
  for (int i = 0; i < stage->field_count; i++) {
    Tensor *local = partial->fields[i].tensor;
    Tensor *buffer = buffer_create(local, NULL);
    buffer->shape[0] = index_mul(buffer->shape[0], chunk->end);
    PUSH(ir->arena, splitter->schedule->temporaries, buffer);
    Stage *store = store_create(buffer, stage->axes, partial_offset(local, chunk),
                                tensor_at(local, stage->axes));
    PUSH(ir->arena, store->axes, chunk);
    PUSH(ir->arena, splitter->first, store);
    const Index *offset = partial_offset(local, merged);
    partials[i] = expr_load(buffer, &offset, NULL);
  }
  Rewriter rewriter = rewriter_create(ir, read_partial, (void *)partials);
  for (int i = 0; i < stage->field_count; i++)
    stage->fields[i].value = rewrite_expr(&rewriter, stage->fields[i].merge);
  stage->reduced = axes_of(merged);
  stage->directives = (Directives){0};
}

// A factor of both the axis and the length is kept in sight, which spares a chunk its tails.
Split cut_axis(const Var *axis, const Index *length) {
  enum { WIDEST_VECTOR = 16 };
  Ir *ir = length->ir;
  const Index *extent = index_max(axis_extent(axis), index_constant(ir, 0));
  const Var *chunk = axis_create("chunk", index_ceil_div(extent, length));
  const Index *done = index_mul(chunk->index, length);
  const Index *factor = index_common_power(extent, length, WIDEST_VECTOR);
  const Index *size =
      index_min(index_div(length, factor), index_div(index_sub(extent, done), factor));
  const Index *begin = index_add(axis->begin, done);
  return (Split){chunk, axis_between(axis->name, begin, index_add(begin, index_mul(factor, size))),
                 NULL};
}

Split split_reductions(Schedule *schedule, Kernel *kernel, const Var *axis, const Index *length) {
  Ir *ir = length->ir;
  ChunkSplitter splitter = {
      ir, schedule, cut_axis(axis, length), rewriter_create(ir, NULL, NULL), {0}};
  const Var *within = splitter.split.within;
  const Var *merged = axis_create("chunk", splitter.split.chunk->end);
  Kernel *merge = splitter.split.merge = NEW(ir->arena, Kernel);
  map_put(&splitter.renamer.vars, axis, within->index);
  FOR_EACH (stage, kernel->stages) {
    if (axes_contain(stage->axes, axis)) {
      restrict_to_chunk(&splitter, stage);
      continue;
    }
    if (stage->kind == STAGE_REDUCE)
      split_stage(&splitter, stage, merged);
    PUSH(ir->arena, merge->stages, stage);
  }
  // Its rows are the axes that all its results have.
  FOR_EACH (row, merge->stages.items[0]->axes) {
    bool is_common = true;
    FOR_EACH (stage, merge->stages)
      is_common &= axes_contain(stage->axes, row);
    if (is_common)
      PUSH(ir->arena, merge->rows, row);
  }
  kernel->stages = splitter.first;
  Axes rows = kernel->rows;
  kernel->rows = (Axes){0};
  FOR_EACH (row, rows)
    PUSH(ir->arena, kernel->rows, row == axis ? within : row);
  return splitter.split;
}
