// An output with sizes that depend on the data gets room for the largest, and a length for each.
#include "frontends/onnx/outputs.h"

#include <inttypes.h>

#include "frontends/foreign.h"
#include "frontends/onnx/data_sizes.h"
#include "frontends/onnx/known.h"
#include "frontends/onnx/ports.h"
#include "frontends/onnx/tensors.h"
#include "ir/numpy/data_sizes.h"
#include "ir/numpy/lengths.h"
#include "ir/numpy/outputs.h"
#include "ir/tensor/signature.h"

static const char *declared_text(Arena *arena, const ShapeProto *shape) {
  Text text = {.arena = arena};
  for (size_t i = 0; i < shape->n_dim; i++) {
    text_put(&text, i ? ", " : "");
    text_put(&text, axis_has_size(shape->dim[i])
                        ? arena_format(arena, "%" PRId64, shape->dim[i]->dim_value)
                        : "?");
  }
  return text_string(&text);
}

// Tools that edit a graph leave stale shapes. Sizes that are symbols on either side are not
// compared.
static void check_output(Importer *importer, const ValueInfoProto *info, const char *title,
                         Value value) {
  Ir *ir = importer->ir;
  const TensorTypeProto *type = tensor_type_of(info);
  if (type && type->elem_type && import_type(importer, type->elem_type, title) != value.type)
    importer_refuse(importer, "%s is %s, but the model declares another type; export it again",
                    title, value_text(ir, value));
  const ShapeProto *declared = declared_shape(info);
  Shape shape = value_shape(value);
  bool is_same = !declared || declared->n_dim == (size_t)shape.count;
  int64_t size = 0;
  for (int i = 0; is_same && declared && i < shape.count; i++)
    is_same = !axis_has_size(declared->dim[i]) || !index_as_constant(shape.items[i], &size) ||
              declared->dim[i]->dim_value == size;
  if (!is_same)
    report(ir->diagnostics, SEVERITY_WARNING, importer->model->position,
           "%s is %s, though the model declares the shape [%s]", title, value_text(ir, value),
           declared_text(ir->arena, declared));
}

static bool counts_only_constants(Importer *importer, const Index *size) {
  FOR_EACH (length, lengths_of(&importer->builder)->all)
    if (index_mentions(size, length.symbol) &&
        (!length.blocks || length.most->range.low != length.most->range.high ||
         inputs_behind(importer, value_of_tensor(length.count)).count))
      return false;
  return true;
}

// After the first axis, the count of a constant mask is worked out. A slice from the data that is
// declared with its largest size is checked to have it.
static Value fix_sizes(Importer *importer, const ValueInfoProto *info, Value value) {
  Builder builder = importer->builder;
  const ShapeProto *declared = declared_shape(info);
  Shape shape = value_shape(value);
  bool has_changed = false;
  FOR_EACH (size, shape) {
    int64_t fixed = size->range.high;
    if (size_at && index_has_length(size) && counts_only_constants(importer, size))
      fixed = known_integer(importer, size, "the shape of an output");
    else if (!declared || declared->n_dim != (size_t)shape.count ||
             !axis_has_size(declared->dim[size_at]) || declared->dim[size_at]->dim_value != fixed ||
             !size_is_from_number(&builder, size))
      continue;
    shape.items[size_at] = index_constant(importer->ir, fixed);
    has_changed |= sizes_match(&builder, size, shape.items[size_at]);
  }
  if (!has_changed)
    return value;
  Axes axes = shape_axes(importer->ir, &shape);
  return value_map(&builder, "fixed", axes, value_at(value, axes), TRUSTED);
}

static Param *add_length(Importer *importer, const Param *output, int axis) {
  Ir *ir = importer->ir;
  const char *hint = axis ? arena_format(ir->arena, "%s_length_%d", output->name, axis)
                          : arena_format(ir->arena, "%s_length", output->name);
  Param *length = param_create(ir, PARAM_OUTPUT, foreign_name(&importer->names, hint), TYPE_I64);
  param_set_shape(length, NULL, 0);
  PUSH(ir->arena, importer->builder.function->params, length);
  return length;
}

static Param *add_output(Importer *importer, const ValueInfoProto *info, const ModelPort *port,
                         Value value) {
  Ir *ir = importer->ir;
  check_output(importer, info, port_title(ir->arena, port), value);
  Param *output = param_create(ir, PARAM_OUTPUT, port->name, value.type);
  Shape shape = value_shape(value);
  const AxisSet *open = map_get_named(&importer->model->open_axes, port->name);
  FOR_EACH (size, shape)
    if (index_has_length(size) || (open && axis_set_has(*open, size_at)))
      param_set_length(output, size_at, add_length(importer, output, size_at));
  return output;
}

static void open_axis(Model *model, const ModelPort *port, int axis) {
  const AxisSet *known = map_get_named(&model->open_axes, port->name);
  AxisSet axes = (known ? *known : 0) | 1U << axis;
  map_put_named(&model->open_axes, port->name,
                arena_copy(model->open_axes.arena, &axes, sizeof axes));
  model->open_count++;
}

// The general body gives the outputs of the usual one their shapes for all sizes. If it needs more
// lengths, the next attempt gives them to both.
static Param *find_output(Importer *importer, const ModelPort *port, Value value) {
  Param *output = param_named(importer->builder.function, port->name);
  bool is_alike = output->type == value.type && output->tensor->rank == value_rank(value);
  for (int i = 0, rank = is_alike ? value_rank(value) : 0; i < rank; i++)
    if (index_has_length(value.tensor->shape[i]) && !(output->lengths && output->lengths[i])) {
      open_axis(importer->model, port, i);
      is_alike = false;
    }
  if (!is_alike)
    importer_refuse(importer, "the sizes decide what kind of tensor '%s' is", port->spelling);
  return output;
}

static Param *export_output(Frame *frame, int number) {
  Importer *importer = frame->importer;
  Builder *builder = &importer->builder;
  const GraphProto *graph = importer->model->proto->graph;
  const ModelPort *port = &importer->model->ports.items[(int)graph->n_input + number];
  const char *title = port_title(importer->ir->arena, port);
  Object object = frame_find(frame, port->spelling);
  if (object.kind != OBJECT_VALUE)
    importer_refuse(importer, "%s is not a tensor; kiln gives no sequences or optionals", title);
  Value value = fix_sizes(importer, graph->output[number], object.value);
  Param *output = importer->body == BODY_GENERAL
                      ? find_output(importer, port, value)
                      : add_output(importer, graph->output[number], port, value);
  Shape shape = value_shape(value);
  FOR_EACH (size, shape)
    if (output->lengths && output->lengths[size_at]) {
      store_output(builder, output->lengths[size_at], value_of_index(size));
      shape.items[size_at] = index_has_length(size) ? size_largest(builder, size) : size;
    }
  param_set_shape(output, shape.items, shape.count);
  store_output(builder, output, value);
  return output;
}

void export_outputs(Frame *frame) {
  Importer *importer = frame->importer;
  Arena *arena = importer->ir->arena;
  Function *function = importer->builder.function;
  int output_count = (int)importer->model->proto->graph->n_output;
  if (!output_count)
    importer_refuse(importer, "this model has no outputs; export it again");
  Params all = {0};
  FOR_EACH (param, function->params)
    if (param->kind == PARAM_INPUT)
      PUSH(arena, all, param);
  FOR_EACH (param, function->params)
    if (param->kind == PARAM_INOUT)
      PUSH(arena, all, param);
  for (int i = 0; i < output_count; i++)
    if (!importer->model->ports.items[importer->model->proto->graph->n_input + (size_t)i]
             .cache.node)
      PUSH(arena, all, export_output(frame, i));
  FOR_EACH (param, function->params)
    if (!param_is_tensor(param) || param->is_length)
      PUSH(arena, all, param);
  function->params = all;
}
