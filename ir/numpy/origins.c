// A view or cast is a map whose value is one load.
#include "ir/numpy/origins.h"

#include "ir/tensor/rewrite.h"

const Expr *first_element_beneath(Tensor *tensor) {
  const Index *zeros[MAX_RANK];
  for (int i = 0; i < tensor->rank; i++)
    zeros[i] = index_constant(tensor->ir, 0);
  const Expr *element = expr_load(tensor, zeros, NULL);
  while (element->tensor->stage) {
    const Stage *stage = element->tensor->stage;
    const Expr *value = stage->fields[0].value;
    while (expr_is_prim(value, PRIM_CAST) || expr_is_prim(value, PRIM_BITCAST))
      value = value->operands[0];
    if (stage->kind != STAGE_MAP || value->kind != EXPR_LOAD)
      return NULL;
    element = expr_substitute(value, stage->axes, element->indices);
  }
  for (int i = 0; i < element->index_count; i++)
    if (element->indices[i]->has_values)
      return NULL;
  return element->tensor->param ? element : NULL;
}
