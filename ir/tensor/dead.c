// Removes the stages that no result depends on, and the links of loops likewise.
#include "ir/tensor/dead.h"

#include "ir/tensor/repeat.h"

// `live` has tensors that are read, and the parameters whose results are wanted.
static bool is_live(const Tensor *tensor, const Map *live) {
  return map_get(live, tensor) || (tensor->param && map_get(live, tensor->param));
}

static void mark_stages(Stages stages, Map *live);

// An inout is wanted if its result is, or if a round reads it for one that is.
static void mark_loop(const Repeat *repeat, Map *live) {
  for (uint32_t before = 0; before != live->count;) {
    before = live->count;
    FOR_EACH (link, repeat->links)
      if (map_get(live, link.param->tensor) || (link.result && is_live(link.result, live)) ||
          link.param == repeat->limit || link.param == repeat->stop) {
        map_add(live, link.param);
        map_add(live, link.given);
      }
    mark_stages(repeat->stages, live);
  }
}

static void mark_stages(Stages stages, Map *live) {
  FOR_EACH_REVERSED (stage, stages) {
    Tensors results = stage_results(stage);
    FOR_EACH (result, results)
      if (is_live(result, live))
        map_add(live, stage);
    if (!map_get(live, stage))
      continue;
    if (stage->base)
      map_add(live, stage->base);
    Exprs nodes = stage_nodes(stage);
    FOR_EACH (node, nodes)
      if (node->kind == EXPR_LOAD)
        map_add(live, node->tensor);
    if (stage->repeat)
      mark_loop(stage->repeat, live);
  }
}

static bool sweep(Stages *stages, const Map *live);

static bool sweep_loop(Repeat *repeat, const Map *live) {
  Links all = repeat->links;
  repeat->links = (Links){0};
  FOR_EACH (link, all)
    if (map_get(live, link.param))
      PUSH(live->arena, repeat->links, link);
  bool changed = sweep(&repeat->stages, live);
  FOR_EACH (stage, repeat->stages) {
    Tensors results = stage_results(stage);
    FOR_EACH (result, results)
      result->param = result->param && map_get(live, result->param) ? result->param : NULL;
  }
  return changed || repeat->links.count < all.count;
}

static bool sweep(Stages *stages, const Map *live) {
  Stages all = *stages;
  *stages = (Stages){0};
  bool changed = false;
  FOR_EACH (stage, all) {
    if (!map_get(live, stage))
      continue;
    PUSH(live->arena, *stages, stage);
    changed |= stage->repeat && sweep_loop(stage->repeat, live);
  }
  return changed || stages->count < all.count;
}

bool remove_dead_stages(Function *function) {
  Map live = {.arena = function->ir->arena};
  FOR_EACH (stage, function->stages) {
    Tensors results = stage_results(stage);
    FOR_EACH (result, results)
      if (result->param)
        map_add(&live, result->param);
  }
  mark_stages(function->stages, &live);
  return sweep(&function->stages, &live);
}
