// An element is left to run time if it reads an input. A single call binds small inputs instead,
// such as a shape, since fixed sizes need no capacity and make better code.
#include "frontends/onnx/data_sizes.h"

#include "frontends/onnx/known.h"
#include "frontends/onnx/ports.h"
#include "ir/numpy/data_sizes.h"
#include "ir/numpy/elementwise.h"
#include "ir/numpy/promotion.h"

enum { LARGEST_BOUND_INPUT = 2 * MAX_RANK };

Params inputs_behind(Importer *importer, Value value) {
  Arena *arena = importer->ir->arena;
  Tensors pending = {0};
  Exprs nodes = value.tensor ? (Exprs){0} : expr_nodes(value.expr);
  if (value.tensor)
    PUSH(arena, pending, value.tensor);
  FOR_EACH (node, nodes)
    if (node->kind == EXPR_LOAD)
      PUSH(arena, pending, node->tensor);
  Map seen = {.arena = arena};
  Params inputs = {0};
  FOR_EACH (tensor, pending) {
    if (!map_add(&seen, tensor))
      continue;
    Tensors sources = tensor->stage ? stage_inputs(tensor->stage) : (Tensors){0};
    FOR_EACH (source, sources)
      PUSH(arena, pending, source);
    if (!tensor->stage && tensor->param->kind == PARAM_INPUT)
      PUSH(arena, inputs, (Param *)tensor->param);
  }
  return inputs;
}

Value flat_element(Site *site, Value value, int64_t position) {
  Shape shape = value_shape(value);
  const Index *subscripts[MAX_RANK];
  FOR_EACH_REVERSED (extent, shape) {
    subscripts[extent_at] = index_constant(site->ir, position % extent->range.low);
    position /= extent->range.low;
  }
  return value_load(value, subscripts, NULL);
}

static bool reads_open_input(Importer *importer, Value value) {
  Params inputs = inputs_behind(importer, value);
  FOR_EACH (input, inputs)
    if (!importer->model->options->arguments.count ||
        tensor_size(input->tensor)->range.high > LARGEST_BOUND_INPUT)
      return true;
  return false;
}

bool is_from_data(Site *site, Value value, int64_t position) {
  return reads_open_input(site->importer, value) &&
         !known_only_element(site->importer, flat_element(site, value, position));
}

bool site_is_from_data(Site *site, const char *formula) {
  Value value = site_value(site, formula);
  for (int i = site_count(site, formula) - 1; i >= 0; i--)
    if (is_from_data(site, value, i))
      return true;
  return false;
}

const Index *size_from_data(Site *site, Value value, int64_t position, const Index *most) {
  Builder *builder = site->builder;
  Value number = value_cast(builder, flat_element(site, value, position), TYPE_I64);
  const Index *size = most ? NULL : length_from_bounded_value(builder, number);
  return size ? size
              : length_from_value(builder, number, most ? most : import_capacity(site->importer));
}
