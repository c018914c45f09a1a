// A scan along a few long rows, as three kernels: the total of each chunk, a scan of those totals,
// and a scan of each chunk that starts from the totals before it.
#include "passes/schedule/gpu/gpu.h"

static Stage *find_scan(Stages stages) {
  int at = 0;
  while (stages.items[at]->kind != STAGE_SCAN)
    at++;
  return stages.items[at];
}

static const Expr *read_sides(Rewriter *rewriter, const Expr *expr) {
  const Expr *const *sides = (const Expr *const *)rewriter->state;
  return expr->kind == EXPR_STATE ? sides[0] : expr->kind == EXPR_OTHER ? sides[1] : expr;
}

static const Expr *merge_of(Field field, const Expr *first, const Expr *second) {
  Rewriter rewriter =
      rewriter_create(first->ir, read_sides, (void *)(const Expr *[]){first, second});
  return rewrite_expr(&rewriter, field.merge);
}

// The place of a row's total for a chunk.
static const Index *total_offset(Axes rows, const Index *chunk) {
  const Index *offset = chunk;
  FOR_EACH (row, rows)
    offset = index_add(index_times_size(offset, row->end), row->index);
  return offset;
}

static Axes with_axis(Axes axes, const Var *axis) {
  axes.capacity = 0;
  PUSH(axis->end->ir->arena, axes, axis);
  return axes;
}

static Tensor *store_totals(GpuCase chosen, Kernel *kernel, Tensor *local, Axes rows,
                            const Var *chunk) {
  const Index *size = index_mul(count_points(chosen.ir, rows), chunk->end);
  Tensor *buffer = tensor_create(chosen.ir, "totals", local->type, &size, 1);
  PUSH(chosen.ir->arena, chosen.variant->schedule->temporaries, buffer);
  PUSH(chosen.ir->arena, kernel->stages,
       store_create(buffer, with_axis(rows, chunk), total_offset(rows, chunk->index),
                    tensor_at(local, local->stage->axes)));
  kernel->stages = stages_in_use(kernel->stages);
  plan_if(&chosen, NULL, plan_for_gpu, kernel);
  return buffer;
}

static Tensor *total_each_chunk(GpuCase chosen, Kernel *kernel, Axes rows, const Var *chunk) {
  const Stage *scan = find_scan(kernel->stages);
  Stages all = kernel->stages;
  kernel->stages = (Stages){0};
  for (int i = 0; all.items[i] != scan; i++)
    if (!stage_is_store(all.items[i]))
      PUSH(chosen.ir->arena, kernel->stages, all.items[i]);
  PUSH(chosen.ir->arena, kernel->stages,
       stage_create(chosen.ir, STAGE_REDUCE, rows, scan->reduced));
  Field field = scan->fields[0];
  return store_totals(
      chosen, kernel,
      stage_add_field(LAST(kernel->stages), "total", field.value, field.initial, field.merge), rows,
      chunk);
}

static Tensor *scan_totals(GpuCase chosen, Tensor *totals, Field field, Axes rows,
                           const Var *chunk) {
  const Index *offset = total_offset(rows, chunk->index);
  Stage *scan = stage_create(chosen.ir, STAGE_SCAN, with_axis(rows, chunk), axes_of(chunk));
  const Expr *update =
      merge_of(field, expr_state(chosen.ir, totals->type, 0), expr_load(totals, &offset, NULL));
  Tensor *local = stage_add_field(scan, "running", update, field.initial, field.merge);
  return store_totals(chosen, &(Kernel){.stages = stages_of(scan), .rows = rows}, local, rows,
                      chunk);
}

void plan_long_scan(GpuCase chosen, Kernel *kernel, const Index *length) {
  Ir *ir = chosen.ir;
  Axes rows = kernel->rows;
  const Var *axis = find_scan(kernel->stages)->reduced.items[0];
  Split split = cut_axis(axis, length);
  Rewriter renamer = rewriter_create(ir, NULL, NULL);
  map_put(&renamer.vars, axis, split.within->index);
  kernel = kernel_rewrite(&renamer, kernel);
  kernel->rows = with_axis(rows, split.chunk);
  Stage *scan = find_scan(kernel->stages);
  Field field = scan->fields[0];

  Tensor *totals =
      total_each_chunk(chosen, arena_copy(ir->arena, kernel, sizeof *kernel), rows, split.chunk);
  Tensor *running = scan_totals(chosen, totals, field, rows, split.chunk);

  const Expr *has_earlier = condition_less(split.chunk->begin, split.chunk->index);
  const Index *offset = total_offset(rows, index_plus(split.chunk->index, -1));
  const Expr *earlier =
      expr_select(has_earlier, expr_load(running, &offset, has_earlier), field.initial);
  const Expr *own = tensor_at(field.tensor, scan->axes);
  Rewriter rewriter = rewriter_create(ir, NULL, NULL);
  map_put(&rewriter.done, own, merge_of(field, earlier, own));
  FOR_EACH (stage, kernel->stages)
    rewrite_stage(&rewriter, stage);
  plan_for_gpu(chosen, kernel);
}
