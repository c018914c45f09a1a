// The stages that a length from data sizes move into a loop of one round, whose counter is that
// length. There it is a size like any other, so they take only the time of their real size.
//
//     n = sum(mask)                     n = sum(mask)
//     p: f32[n] = ...                   loop once, with the counter c = n[]
//     s = sum(exp(p))                     p: f32[c] = ...
//                                         s = sum(exp(p))
#include "ir/numpy/real_sizes.h"

#include "ir/tensor/repeat.h"

static bool has_shape_with(const Tensor *tensor, const Var *symbol) {
  for (int i = 0; i < tensor->rank; i++)
    if (index_mentions(tensor->shape[i], symbol))
      return true;
  return false;
}

static bool stage_mentions(const Stage *stage, const Var *symbol) {
  Axes domain = stage_domain(stage);
  bool found = stage->repeat && index_mentions(stage->repeat->counter->end, symbol);
  FOR_EACH (axis, domain)
    found |= index_mentions(axis->begin, symbol) || index_mentions(axis->end, symbol);
  Exprs nodes = stage_nodes(stage);
  FOR_EACH (node, nodes)
    for (int i = 0; i < node->index_count; i++)
      found |= index_mentions(node->indices[i], symbol);
  for (int i = 0; stage->base && i < stage->base->rank; i++)
    found |= index_mentions(stage->subscripts[i], symbol);
  Tensors inputs = stage_inputs(stage);
  FOR_EACH (input, inputs)
    found |= has_shape_with(input, symbol);
  for (int i = 0; stage->repeat && !found && i < stage->repeat->stages.count; i++)
    found |= stage_mentions(stage->repeat->stages.items[i], symbol);
  return found;
}

typedef struct LengthRegion {
  Stages before, inside, after;
  Tensors escaping; // the results inside that are wanted after
} LengthRegion;

static bool reads_from(const Stage *stage, const Map *stages) {
  Tensors inputs = stage_inputs(stage);
  FOR_EACH (input, inputs)
    if (input->stage && map_get(stages, input->stage))
      return true;
  return false;
}

// It has the stages that mention the symbol, and those on the way from one of them to another.
static LengthRegion find_region(Arena *arena, Stages stages, const Var *symbol) {
  Map later = {.arena = arena};
  Map earlier = later;
  Map read_after = later;
  FOR_EACH (stage, stages) {
    if (stage_mentions(stage, symbol))
      map_add(&earlier, stage);
    if (map_get(&earlier, stage) || reads_from(stage, &later))
      map_add(&later, stage);
  }
  add_dependencies(&(Function){.stages = stages}, &earlier);
  LengthRegion region = {0};
  FOR_EACH (stage, stages) {
    Stages *part = !map_get(&later, stage)    ? &region.before
                   : map_get(&earlier, stage) ? &region.inside
                                              : &region.after;
    PUSH(arena, *part, stage);
    Tensors inputs = part == &region.after ? stage_inputs(stage) : (Tensors){0};
    FOR_EACH (input, inputs)
      map_add(&read_after, input);
  }
  FOR_EACH (stage, region.inside) {
    Tensors results = stage_results(stage);
    FOR_EACH (result, results)
      if (result->param || map_get(&read_after, result))
        PUSH(arena, region.escaping, result);
  }
  return region;
}

static bool updates_inout(const Tensor *tensor) {
  while (tensor_base(tensor))
    tensor = tensor_base(tensor);
  return !tensor->stage && tensor->param->kind == PARAM_INOUT;
}

// The place that holds what the stores inside the region start from, or NULL if that is made there.
static Tensor **first_base(Tensor *result, const Map *inside) {
  for (;;) {
    Tensor **base = NULL;
    Updates updates = stage_updates(result->stage);
    FOR_EACH (update, updates)
      base = update.result == result ? update.base : base;
    if (!base || !map_get(inside, (*base)->stage))
      return base;
    result = *base;
  }
}

// Has the loop carry a result out, and gives it as it is after the loop.
static Tensor *carry_out(LengthRegion *region, Stage *loop, Tensor *result, const Map *inside) {
  Ir *ir = result->ir;
  Param *inout = repeat_param(PARAM_INOUT, tensor_label(result), result);
  Tensor **base = first_base(result, inside);
  Tensor *given = base && !repeat_find(loop->repeat, (*base)->param) ? *base : NULL;
  if (given) {
    *base = inout->tensor;
  } else {
    PUSH(ir->arena, region->before, stage_create(ir, STAGE_MAP, tensor_axes(result), (Axes){0}));
    given = stage_add_field(LAST(region->before), result->name, expr_int(ir, result->type, 0), NULL,
                            NULL);
  }
  Tensor *outside = repeat_link(loop, inout, given);
  outside->param = result->param;
  result->param = inout;
  return outside;
}

// A loop that fails after it has begun would have to work on a copy of the whole inout.
static bool is_worth_a_loop(const Builder *builder, const LengthRegion *region) {
  FOR_EACH (result, region->escaping)
    if (!builder->path.loop_depth && updates_inout(result))
      return false;
  return !builder_is_for_gradient(builder);
}

bool give_real_size(Builder *builder, const Length *length, Stages *stages) {
  Ir *ir = builder->ir;
  LengthRegion region = find_region(ir->arena, *stages, length->symbol);
  if (!region.inside.count || !is_worth_a_loop(builder, &region))
    return !region.inside.count;
  ir->position = region.inside.items[0]->position;
  const Var *counter = counter_create("length", size_largest(builder, length->symbol->end));
  Stage *loop = repeat_create(counter, expr_index(counter->end));
  Map inside = {.arena = ir->arena};
  FOR_EACH (stage, region.inside)
    map_add(&inside, stage);
  Rewriter outside = rewriter_create(ir, NULL, NULL);
  FOR_EACH (result, region.escaping)
    map_put(&outside.tensors, result, carry_out(&region, loop, result, &inside));
  Rewriter sizer = rewriter_create(ir, NULL, NULL);
  map_put(&sizer.vars, length->symbol, counter->index);
  FOR_EACH (stage, region.inside) {
    Tensors inputs = stage_inputs(stage);
    FOR_EACH (input, inputs)
      if (!input->stage)
        map_put(&sizer.tensors, input, input);
  }
  loop->repeat->stages = rewrite_copies(&sizer, region.inside);
  Param *limit = repeat_param(PARAM_INPUT, "length", length->count);
  limit->is_length = true;
  repeat_link(loop, limit, length->count);
  loop->repeat->limit = limit;
  repeat_close(loop);
  *stages = region.before;
  PUSH(ir->arena, *stages, loop);
  FOR_EACH (stage, region.after) {
    rewrite_stage(&outside, stage);
    PUSH(ir->arena, *stages, stage);
  }
  return true;
}
