// Construction of loops, and the view of a body as a function.
#include "ir/tensor/repeat.h"

Stage *repeat_create(const Var *counter, const Expr *count) {
  Stage *loop = stage_create(count->ir, STAGE_LOOP, (Axes){0}, (Axes){0});
  stage_add_field(loop, "loop", count, NULL, NULL);
  loop->repeat = NEW(count->ir->arena, Repeat);
  loop->repeat->counter = counter;
  return loop;
}

Param *repeat_param(ParamKind kind, const char *name, const Tensor *like) {
  Param *param = param_create(like->ir, kind, name, like->type);
  param_set_shape(param, like->shape, like->rank);
  if (kind == PARAM_INPUT && like->param && !like->stage)
    param->present = like->param->present;
  return param;
}

Tensor *repeat_link(Stage *loop, Param *param, Tensor *given) {
  Tensor *result = NULL;
  if (param->kind == PARAM_INOUT) {
    result = tensor_create(given->ir, param->name, given->type, given->shape, given->rank);
    result->stage = loop;
  }
  PUSH(given->ir->arena, loop->repeat->links, (Link){param, given, result});
  return result;
}

Tensor *repeat_input(Stage *loop, Tensor *given) {
  FOR_EACH (link, loop->repeat->links)
    if (link.given == given && !link.result)
      return link.param->tensor;
  Param *param = repeat_param(PARAM_INPUT, tensor_label(given), given);
  repeat_link(loop, param, given);
  return param->tensor;
}

void repeat_close(Stage *loop) {
  Ir *ir = stage_context(loop);
  Position position = ir->position;
  Map inside = {.arena = ir->arena};
  Map inputs = inside;
  FOR_EACH (link, loop->repeat->links)
    map_add(&inside, link.param->tensor);
  FOR_EACH (stage, loop->repeat->stages) {
    map_add(&inside, stage);
    Tensors read = stage_inputs(stage);
    FOR_EACH (tensor, read)
      if (!map_get(&inside, tensor->stage ? (const void *)tensor->stage : tensor) &&
          !map_get(&inputs, tensor))
        map_put(&inputs, tensor, repeat_input(loop, tensor));
    Rewriter rewriter = rewriter_create(ir, NULL, NULL);
    rewriter.tensors = inputs;
    rewrite_stage(&rewriter, stage);
  }
  ir->position = position;
}

bool repeat_is_once(const Repeat *repeat) {
  return repeat->limit && repeat->limit->is_length;
}

const Link *repeat_find(const Repeat *repeat, const Param *param) {
  FOR_EACH (link, repeat->links)
    if (link.param == param)
      return &repeat->links.items[link_at];
  return NULL;
}

Tensor *repeat_next(const Repeat *repeat, const Param *inout) {
  FOR_EACH (stage, repeat->stages) {
    Tensors results = stage_results(stage);
    FOR_EACH (result, results)
      if (result->param == inout)
        return result;
  }
  return inout->tensor;
}

bool repeat_stores_alike(const Repeat *repeat, const Stage *scatter) {
  if (!scatter->base || scatter->condition || scatter->only_if ||
      scatter->fields[0].value->has_state)
    return false;
  for (int i = 0; i < scatter->base->rank; i++)
    if (scatter->subscripts[i]->has_values ||
        index_mentions(scatter->subscripts[i], repeat->counter))
      return false;
  FOR_EACH (axis, scatter->axes)
    if (!axis_is_plain(axis) || index_mentions(axis->end, repeat->counter))
      return false;
  return !stage_self_loads(scatter).count;
}

Stages repeat_write_round(Rewriter *rewriter, const Repeat *repeat, Tensor **values) {
  FOR_EACH (link, repeat->links)
    map_put(&rewriter->tensors, link.param->tensor, values[link_at]);
  Stages copies = rewrite_copies(rewriter, repeat->stages);
  FOR_EACH (link, repeat->links) {
    const Tensor *next = repeat_next(repeat, link.param);
    values[link_at] = map_get(&rewriter->tensors, next);
    if (next->stage)
      values[link_at]->param = NULL;
  }
  return copies;
}

Function repeat_body(const Function *outer, const Repeat *repeat, const Facts **facts) {
  Function body = *outer;
  body.params = (Params){0};
  FOR_EACH (link, repeat->links)
    PUSH(outer->ir->arena, body.params, link.param);
  body.checks = (Checks){repeat->checks.items, repeat->checks.count, 0};
  body.guards.count = body.guards.capacity = 0;
  body.stages = repeat->stages;
  body.repeat = repeat;
  *facts = facts_joined(*facts, repeat->facts);
  return body;
}

bool visit_bodies(const Function *function, BodyVisitor *visit, void *state) {
  Ir *ir = function->ir;
  const Facts *outer = ir->facts;
  bool any = false;
  FOR_EACH (stage, function->stages) {
    if (!stage->repeat)
      continue;
    Function body = repeat_body(function, stage->repeat, &ir->facts);
    any |= visit(&body, state);
    stage->repeat->stages = body.stages;
    ir->facts = outer;
  }
  return any;
}

Stages stages_and_bodies(Arena *arena, Stages stages) {
  Stages all = {0};
  FOR_EACH (stage, stages) {
    PUSH(arena, all, stage);
    Stages inner = stage->repeat ? stages_and_bodies(arena, stage->repeat->stages) : (Stages){0};
    FOR_EACH (each, inner)
      PUSH(arena, all, each);
  }
  return all;
}
