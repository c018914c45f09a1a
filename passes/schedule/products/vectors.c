// A vector times a matrix is a contraction with one row, which no subscript shows. It needs the
// planners for contractions if the matrix is a large const, whose panels only they read well, or if
// they could use a dot product instruction.
#include "passes/integer_products.h"
#include "passes/schedule/contraction.h"
#include "passes/schedule/products/products.h"
#include "passes/schedule/reindex.h"
#include "passes/schedule/schedule.h"
#include "passes/schedule/steered.h"

static const Index *same_place(const Reindexing *how, const Index *index) {
  return index_substitute(index, how->from.items[0], LAST(how->to)->index);
}

static bool has_rows_and_columns(const Stage *stage) {
  return find_contraction(stage, &(const Var *){0}, &(const Var *){0});
}

static bool add_single_row(Variant *variant, Kernel *kernel, void *state) {
  (void)state;
  Ir *ir = variant->body->ir;
  PUSH(ir->arena, variant->schedule->kernels, kernel);
  Stage *stage = kernel->stages.items[0];
  if (kernel->root || !choices_are_empty(&kernel->choices) || stage->kind != STAGE_REDUCE ||
      !kernel->rows.count || !axis_is_plain(LAST(kernel->rows)) || !is_finished_in_place(kernel) ||
      kernel_is_steered(kernel) || (!large_const_of(stage) && !sums_integer_products(stage)) ||
      has_rows_and_columns(stage))
    return false;
  const Var *columns = LAST(kernel->rows);
  Axes both = axes_joined(axes_of(axis_create(SINGLE_ROW, index_constant(ir, 1))),
                          axes_of(axis_create(columns->name, columns->end)));
  Kernel wider = *kernel;
  if (!reindex_kernel(&wider, &(Reindexing){axes_of(columns), both, same_place}) ||
      !has_rows_and_columns(wider.stages.items[0]))
    return false;
  *kernel = wider;
  return true;
}

bool add_single_rows(Variant *variant) {
  return !variant->target.is_gpu && rebuild_kernels(variant, add_single_row, NULL);
}
