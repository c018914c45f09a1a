// The stages that a tensor depends on are copied into a function of their own, whose one output
// it is, and the interpreter runs that.
#include "frontends/onnx/interpreted.h"

#include <math.h>

#include "ir/numpy/lengths.h"
#include "ir/tensor/interpret.h"
#include "ir/tensor/repeat.h"
#include "ir/tensor/rewrite.h"
#include "kiln/runtime.h"

typedef struct Needs {
  Builder *builder;
  Map stages;
  Params consts;
  const Param *obstacle;
} Needs;

static void note_symbol(void *state, const Atom *leaf) {
  Needs *needs = state;
  FOR_EACH (param, needs->builder->function->params)
    if (leaf->var && param->symbol == leaf->var)
      needs->obstacle = param;
  if (!leaf->var || !leaf->var->is_length)
    return;
  const Lengths *lengths = lengths_of(needs->builder);
  FOR_EACH (length, lengths->all)
    if (length.symbol == leaf->var)
      map_add(&needs->stages, length.count->stage);
}

static void note_symbols(Needs *needs, const Stage *stage) {
  Axes domain = stage_domain(stage);
  FOR_EACH (axis, domain)
    index_visit(axis_extent(axis), note_symbol, needs);
  Exprs nodes = stage_nodes(stage);
  FOR_EACH (node, nodes)
    for (int i = 0; i < node->index_count; i++)
      index_visit(node->indices[i], note_symbol, needs);
  for (int i = 0; stage->repeat && i < stage->repeat->stages.count; i++)
    note_symbols(needs, stage->repeat->stages.items[i]);
}

static Stages find_needs(Needs *needs, const Tensor *tensor) {
  Stages all = needs->builder->function->stages;
  map_add(&needs->stages, tensor->stage);
  FOR_EACH_REVERSED (stage, all) {
    if (!map_get(&needs->stages, stage))
      continue;
    note_symbols(needs, stage);
    Tensors inputs = stage_inputs(stage);
    FOR_EACH (input, inputs)
      if (input->stage)
        map_add(&needs->stages, input->stage);
      else if (input->param->data)
        PUSH(tensor->ir->arena, needs->consts, (Param *)input->param);
      else
        needs->obstacle = input->param;
  }
  Stages needed = {0};
  FOR_EACH (stage, all)
    if (map_get(&needs->stages, stage))
      PUSH(tensor->ir->arena, needed, stage);
  return needed;
}

static double count_steps(Stages stages) {
  double steps = 0;
  FOR_EACH (stage, stages) {
    const Repeat *repeat = stage->repeat;
    double own =
        repeat ? (double)repeat->counter->end->range.high * count_steps(repeat->stages) : 1;
    Axes domain = stage->kind == STAGE_SORT ? sort_key_axes(stage) : stage_domain(stage);
    FOR_EACH (axis, domain)
      own *= fmax((double)axis_extent(axis)->range.high, 1);
    steps += own;
  }
  return steps;
}

// Has no lengths, and no parameter but the output.
static Function *function_giving(const Needs *needs, Stages stages, Tensor *tensor) {
  Builder *builder = needs->builder;
  Ir *ir = builder->ir;
  Function part = {ir, builder->function->op, .consts = needs->consts, .stages = stages};
  Rewriter copier = rewriter_create(ir, NULL, NULL);
  Function *function = rewrite_copy(&copier, &part);
  settle_lengths_since(builder, 0, &function->stages);
  FOR_EACH (stage, function->stages) // which now read the counts, though not yet their copies
    rewrite_stage(&copier, stage);
  Tensor *copy = map_get(&copier.tensors, tensor);
  Param *output = param_create(ir, PARAM_OUTPUT, "value", copy->type);
  param_set_shape(output, copy->shape, copy->rank);
  copy->param = output;
  PUSH(ir->arena, function->params, output);
  return function;
}

Interpreted interpret_tensor(Builder *builder, Tensor *tensor, int *steps_left) {
  Ir *ir = builder->ir;
  Needs needs = {builder, .stages = {.arena = ir->arena}};
  Stages stages = find_needs(&needs, tensor);
  double steps = count_steps(stages);
  if (needs.obstacle || steps > *steps_left || !stages.count || builder->path.loop_depth)
    return (Interpreted){.obstacle = needs.obstacle};
  *steps_left -= (int)steps;
  Position position = ir->position;
  Function *function = function_giving(&needs, stages, tensor);
  ir->position = position;
  int64_t shape[MAX_RANK];
  for (int i = 0; i < tensor->rank; i++)
    shape[i] = function->params.items[0]->tensor->shape[i]->range.high;
  Array elements = array_create(ir->arena, tensor->type, tensor->rank, shape);
  bool succeeds = interpret(function, &(Argument){.data = elements.data}) == KILN_OK;
  return (Interpreted){.elements =
                           succeeds ? arena_copy(ir->arena, &elements, sizeof elements) : NULL};
}
