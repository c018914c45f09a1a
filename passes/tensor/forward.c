// A result that only copies another stage's tensor is computed in place of it instead.
#include "passes/tensor/tensor.h"

Tensor *copied_tensor(const Stage *stage) {
  const Expr *value = stage->fields[0].value;
  if (stage->kind != STAGE_MAP || value->kind != EXPR_LOAD || load_guard(value) ||
      value->index_count != stage->axes.count)
    return NULL;
  FOR_EACH (axis, stage->axes) {
    bool is_point = index_is(axis->end, 1) && index_is(value->indices[axis_at], 0);
    if ((!is_point && value->indices[axis_at] != axis->index) ||
        !prove_equal(NULL, axis->end, value->tensor->shape[axis_at]))
      return NULL;
  }
  return value->tensor;
}

// The tensors that several stages read. They cannot live in an output that may be absent.
static Map find_reread(const Function *function) {
  Map read = {.arena = function->ir->arena};
  Map reread = read;
  FOR_EACH (stage, function->stages) {
    Tensors inputs = stage_inputs(stage);
    FOR_EACH (input, inputs)
      if (!map_add(&read, input))
        map_add(&reread, input);
  }
  return reread;
}

bool forward_results(Function *function) {
  bool changed = false;
  Map reread = find_reread(function);
  FOR_EACH (stage, function->stages) {
    Tensor *result = stage->fields[0].tensor;
    Tensor *source = result->param ? copied_tensor(stage) : NULL;
    if (!source || !source->stage || source->param ||
        (result->param->present && map_get(&reread, source)))
      continue;
    source->param = result->param;
    result->param = NULL;
    changed = true;
  }
  return remove_dead_stages(function) || changed;
}
