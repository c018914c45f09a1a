// A uniform binary search: each step tries to set one bit of the number, from the highest down. So
// all points take the same steps, and can share a vector.
#include "ir/tensor/search.h"

// At least the bits of `most`. Indices have no logarithm, so an open size chooses among a few.
static const Index *count_steps(const Index *most) {
  static const int choices[] = {4, 8, 12, 16, 20, 24, 32, 49};
  Ir *ir = most->ir;
  int64_t constant = 0;
  if (index_as_constant(most, &constant))
    return index_constant(ir, 64 - __builtin_clzll((uint64_t)constant | 1));
  const Index *steps = index_constant(ir, choices[0]);
  for (int i = 1; i < COUNT_OF(choices); i++) {
    const Index *beyond = index_div(most, index_constant(ir, INT64_C(1) << choices[i - 1]));
    steps = index_add(
        steps, index_times(index_min(beyond, index_constant(ir, 1)), choices[i] - choices[i - 1]));
  }
  return steps;
}

Search search_begin(Axes axes, const Index *most) {
  Ir *ir = most->ir;
  const Var *step = axis_create("step", count_steps(most));
  const Expr *place = expr_index(index_sub(index_plus(step->end, -1), step->index));
  const Expr *bit = expr_binary(PRIM_SHL, expr_int(ir, TYPE_I64, 1), place);
  return (Search){stage_create(ir, STAGE_SCAN, axes_joined(axes, axes_of(step)), axes_of(step)),
                  expr_binary(PRIM_OR, expr_state(ir, TYPE_I64, 0), bit)};
}

const Expr *search_end(Search search, const Expr *holds) {
  Ir *ir = holds->ir;
  Axes axes = search.stage->axes;
  Tensor *found = stage_add_field(search.stage, "found",
                                  expr_select(holds, search.probe, expr_state(ir, TYPE_I64, 0)),
                                  expr_int(ir, TYPE_I64, 0), NULL);
  const Index *subscripts[MAX_RANK];
  axes_as_subscripts(axes, subscripts);
  subscripts[axes.count - 1] = index_plus(LAST(axes)->end, -1);
  return expr_load(found, subscripts, NULL);
}
