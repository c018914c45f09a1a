// A uniform binary search: each step tries to set one bit of the number, from the highest down. So
// all points take the same steps, and can share a vector.
#include "ir/tensor/search.h"

// Indices have no logarithm, so an open size chooses among a few.
const Index *search_steps(const Index *most) {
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

Search search_begin(Stages *stages, Axes axes, const Index *steps) {
  Ir *ir = steps->ir;
  const Expr *zero = expr_int(ir, TYPE_I64, 0);
  Stage *start = stage_create(ir, STAGE_MAP, axes, (Axes){0});
  PUSH(ir->arena, *stages, start);
  const Var *step = axis_create("step", steps);
  Stage *stage = stage_create(ir, STAGE_SCATTER, axes_joined(axes_of(step), axes), (Axes){0});
  stage->base = stage_add_field(start, "found", zero, NULL, NULL);
  axes_as_subscripts(axes, stage->subscripts);
  const Expr *so_far = tensor_at(stage_add_field(stage, "found", zero, NULL, NULL), axes);
  const Expr *place = expr_index(index_sub(index_plus(step->end, -1), step->index));
  const Expr *bit = expr_binary(PRIM_SHL, expr_int(ir, TYPE_I64, 1), place);
  return (Search){stage, expr_binary(PRIM_OR, so_far, bit)};
}

Tensor *search_end(Stages *stages, Search search, const Expr *holds) {
  Field *field = &search.stage->fields[0];
  field->value = expr_select(holds, search.probe, search.probe->operands[0]);
  PUSH(holds->ir->arena, *stages, search.stage);
  return field->tensor;
}
