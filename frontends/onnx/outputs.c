// An output whose first size depends on the data gets room for the largest, and a length.
#include "frontends/onnx/outputs.h"

#include <inttypes.h>

#include "frontends/foreign.h"
#include "frontends/onnx/known.h"
#include "frontends/onnx/ports.h"
#include "frontends/onnx/tensors.h"
#include "ir/functions/lengths.h"
#include "ir/functions/outputs.h"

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

static bool has_length(Value value) {
  return value_rank(value) && index_has_length(value.tensor->shape[0]);
}

static Param *add_output(Importer *importer, const ValueInfoProto *info, const ModelPort *port,
                         Value value) {
  Ir *ir = importer->ir;
  check_output(importer, info, port_title(ir->arena, port), value);
  Param *output = param_create(ir, PARAM_OUTPUT, port->name, value.type);
  if (has_length(value)) {
    const char *hint = arena_format(ir->arena, "%s_length", output->name);
    Param *length = param_create(ir, PARAM_OUTPUT, foreign_name(&importer->names, hint), TYPE_I64);
    length->is_length = true;
    param_set_shape(length, NULL, 0);
    PUSH(ir->arena, importer->builder.function->params, length);
    output->length = length;
  }
  return output;
}

// The general body gives the outputs of the usual one their shapes for all sizes.
static Param *find_output(Importer *importer, const ModelPort *port, Value value) {
  Param *output = param_named(importer->builder.function, port->name);
  if (output->type != value.type || output->tensor->rank != value_rank(value) ||
      (output->length != NULL) != has_length(value))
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
  Value value = fix_inner_lengths(importer, object.value, title);
  Param *output = importer->body == BODY_GENERAL
                      ? find_output(importer, port, value)
                      : add_output(importer, graph->output[number], port, value);
  Shape shape = value_shape(value);
  if (output->length) {
    store_output(builder, output->length, value_of_index(shape.items[0]));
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
    if (param->kind != PARAM_INPUT && (param->kind != PARAM_OUTPUT || param->is_length))
      PUSH(arena, all, param);
  function->params = all;
}
