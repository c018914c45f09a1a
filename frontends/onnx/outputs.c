// An output whose first size depends on the data gets room for the largest, and a length.
#include "frontends/onnx/outputs.h"

#include "frontends/foreign.h"
#include "frontends/onnx/known.h"
#include "frontends/onnx/ports.h"
#include "frontends/onnx/tensors.h"
#include "ir/functions/lengths.h"
#include "ir/functions/outputs.h"

// Exporters leave stale sizes, so those that are symbols on either side are not compared.
static void check_output(Importer *importer, const ValueInfoProto *info, const char *title,
                         Value value) {
  const TensorTypeProto *type = tensor_type_of(info);
  const ShapeProto *declared = declared_shape(info);
  Shape shape = value_shape(value);
  bool same_type =
      !type || !type->elem_type || import_type(importer, type->elem_type, title) == value.type;
  bool same_shape = !declared || declared->n_dim == (size_t)shape.count;
  int64_t size = 0;
  for (int i = 0; same_shape && declared && i < shape.count; i++)
    same_shape = !axis_has_size(declared->dim[i]) || !index_as_constant(shape.items[i], &size) ||
                 declared->dim[i]->dim_value == size;
  if (!same_type || !same_shape)
    importer_refuse(importer, "%s is %s, but the model declares another %s; export it again", title,
                    value_text(importer->ir, value), same_type ? "shape" : "type");
}

// The data may decide only the first size of an output at run time.
static Value fix_inner_lengths(Importer *importer, Value value, const char *title) {
  Shape shape = value_shape(value);
  const char *what = arena_format(importer->ir->arena, "the shape of %s", title);
  bool is_ragged = false;
  for (int i = 1; i < shape.count; i++)
    if (index_has_length(shape.items[i])) {
      shape.items[i] = index_constant(importer->ir, known_integer(importer, shape.items[i], what));
      is_ragged = true;
    }
  if (!is_ragged)
    return value;
  Axes axes = shape_axes(importer->ir, &shape);
  return value_map(&importer->builder, "fixed", axes, value_at(value, axes), TRUSTED);
}

static Param *add_length(Importer *importer, const Param *output, const Index *rows) {
  Ir *ir = importer->ir;
  const char *hint = arena_format(ir->arena, "%s_length", output->name);
  Param *length = param_create(ir, PARAM_OUTPUT, foreign_name(&importer->names, hint), TYPE_I64);
  length->is_length = true;
  param_set_shape(length, NULL, 0);
  store_output(&importer->builder, length, value_of_index(rows));
  PUSH(ir->arena, importer->builder.function->params, length);
  return length;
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
  Value value = fix_inner_lengths(importer, object.value, title);
  check_output(importer, graph->output[number], title, value);
  Param *output = param_create(importer->ir, PARAM_OUTPUT, port->name, value.type);
  Shape shape = value_shape(value);
  if (shape.count && index_has_length(shape.items[0])) {
    output->length = add_length(importer, output, shape.items[0]);
    shape.items[0] = size_largest(builder, shape.items[0]);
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
  for (int i = 0; i < output_count; i++)
    PUSH(arena, all, export_output(frame, i));
  FOR_EACH (param, function->params)
    if (param->kind != PARAM_INPUT)
      PUSH(arena, all, param);
  function->params = all;
}
