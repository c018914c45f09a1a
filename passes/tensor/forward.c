// A result that only copies another stage's tensor is computed in place of it instead.
#include "ir/tensor/repeat.h"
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

static bool loads_its_base(const Stage *stage) {
  Exprs nodes = stage_nodes(stage);
  FOR_EACH (node, nodes)
    if (node->kind == EXPR_LOAD && node->tensor == stage->base)
      return true;
  return false;
}

// Whether each round only stores into parts of what the loop carries. A tensor that rounds replace
// whole is better kept in the workspace, where it can trade places with its successor.
static bool is_updated_in_place(const Tensor *result) {
  const Repeat *repeat = result->stage->repeat;
  const Param *inout = NULL;
  FOR_EACH (link, repeat->links)
    inout = link.result == result ? link.param : inout;
  const Tensor *first = repeat_next(repeat, inout);
  first = first->stage && copied_tensor(first->stage) ? copied_tensor(first->stage) : first;
  for (; first->stage && tensor_base(first); first = tensor_base(first))
    if (loads_its_base(first->stage))
      return false;
  return first->param == inout && !first->stage;
}

static bool may_lie_in(const Tensor *source, const Param *param, const Map *reread) {
  if (!source->stage || source->param)
    return false;
  if (source->stage->repeat)
    return !param->present &&
           (!source->rank || repeat_is_once(source->stage->repeat) || is_updated_in_place(source));
  return !param->present || !map_get(reread, source);
}

bool forward_results(Function *function) {
  bool changed = false;
  Map reread = find_reread(function);
  FOR_EACH (stage, function->stages) {
    Tensor *result = stage->fields[0].tensor;
    Tensor *source = result->param ? copied_tensor(stage) : NULL;
    if (!source || !may_lie_in(source, result->param, &reread))
      continue;
    source->param = result->param;
    result->param = NULL;
    changed = true;
  }
  return remove_dead_stages(function) || changed;
}
