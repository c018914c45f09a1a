// A mistake is reported with the node that it was found in. In the main graph, the nodes that do
// not depend on that one are still imported.
#include "frontends/onnx/graph.h"

#include "frontends/foreign.h"
#include "frontends/onnx/order.h"
#include "frontends/onnx/site.h"
#include "frontends/onnx/survey.h"
#include "frontends/onnx/tensors.h"
#include "ir/numpy/promotion.h"
#include "ir/origins.h"

enum { DEEPEST_FRAME = 32, MOST_ERRORS = 20 };

// An initializer is read when it is first used. The output of a node that failed has nothing.
typedef struct ValueDefinition {
  const Object *object;
  const TensorProto *dense;
  const SparseTensorProto *sparse;
} ValueDefinition;

static void put_definition(Frame *frame, const char *name, ValueDefinition definition) {
  map_put_named(&frame->entries, name,
                arena_copy(frame->entries.arena, &definition, sizeof definition));
}

static void define(Frame *frame, const char *name, Object object) {
  if (!*name)
    return;
  if (frame_has(frame, name))
    importer_refuse(frame->importer, "'%s' is defined twice; export the model again", name);
  if (object.kind == OBJECT_VALUE) {
    Builder *builder = &frame->importer->builder;
    object.value = value_shallow(builder, value_typed(builder, object.value));
  }
  put_definition(
      frame, name,
      (ValueDefinition){.object = arena_copy(frame->entries.arena, &object, sizeof object)});
}

static Object tensor_object(const Frame *frame, Value value) {
  return (Object){OBJECT_VALUE, frame->importer->ir->position, .value = value};
}

bool frame_has(const Frame *frame, const char *name) {
  return map_get_named(&frame->entries, name) != NULL;
}

void frame_replace(Frame *frame, const char *name, Value value, int short_bits) {
  Object object = tensor_object(frame, value);
  object.short_bits = short_bits;
  map_put_named(&frame->entries, name, NULL);
  define(frame, name, object);
}

Object frame_find(Frame *frame, const char *name) {
  Importer *importer = frame->importer;
  if (!*name)
    return (Object){.kind = OBJECT_NONE};
  const ValueDefinition *found = NULL;
  for (const Frame *around = frame; around && !found; around = around->outer)
    found = map_get_named(&around->entries, name);
  if (!found)
    importer_refuse(importer,
                    "'%s' is no input, initializer or output of a node; export the model again",
                    name);
  if (found->dense) {
    Object object = tensor_object(frame, import_tensor(importer, found->dense, name));
    object.short_bits = short_bits_of_type(found->dense->data_type);
    return object;
  }
  if (found->sparse)
    return tensor_object(frame, import_sparse_tensor(importer, found->sparse, name));
  if (!found->object)
    give_up(importer->ir->diagnostics);
  return *found->object;
}

static void add_initializers(Frame *frame, const GraphProto *graph) {
  for (size_t i = 0; i < graph->n_initializer; i++)
    put_definition(frame, or_empty(graph->initializer[i]->name),
                   (ValueDefinition){.dense = graph->initializer[i]});
  for (size_t i = 0; i < graph->n_sparse_initializer; i++) {
    const SparseTensorProto *sparse = graph->sparse_initializer[i];
    put_definition(frame, sparse->values ? or_empty(sparse->values->name) : "",
                   (ValueDefinition){.sparse = sparse});
  }
}

static Frame inner_frame(Frame *outer) {
  Frame frame = *outer;
  frame.outer = outer;
  frame.entries = (Map){.arena = outer->entries.arena};
  if (++frame.depth > DEEPEST_FRAME)
    importer_refuse(outer->importer,
                    "functions and subgraphs may nest only %d deep; does a function call itself?",
                    DEEPEST_FRAME);
  if (--frame.importer->nodes_left < 0)
    importer_refuse(outer->importer,
                    "with its loops and functions written out, this model has too many nodes; "
                    "compile a loop's body alone, and call that in a loop");
  return frame;
}

// In a function, an attribute may stand for one of the call's, which may be left out.
static void resolve_attributes(const Frame *frame, const NodeProto *node, Map *attributes) {
  for (size_t i = 0; i < node->n_attribute; i++) {
    const AttributeProto *own = node->attribute[i];
    const char *reference = or_empty(own->ref_attr_name);
    const AttributeProto *meant = *reference ? map_get_named(&frame->attributes, reference) : own;
    if (meant && *reference && meant->g)
      importer_refuse(frame->importer, "kiln cannot pass the graph '%s' to a function; inline that",
                      reference);
    if (meant)
      map_put_named(attributes, or_empty(own->name), meant);
  }
}

static void import_nodes(Frame *frame, NodeProto *const *nodes, size_t count);

static Objects call_function(Frame *caller, const NodeProto *node, const FunctionProto *function,
                             Objects inputs) {
  Model *model = caller->importer->model;
  Arena *arena = caller->entries.arena;
  Frame frame = inner_frame(caller);
  frame.outer = NULL;
  frame.opset = function_opset(model, function);
  frame.attributes = (Map){.arena = arena};
  AttributeProtos defaults = function_defaults(model->diagnostics, model->position, function);
  FOR_EACH (attribute, defaults)
    map_put_named(&frame.attributes, or_empty(attribute->name), attribute);
  resolve_attributes(caller, node, &frame.attributes);
  if ((size_t)inputs.count > function->n_input)
    importer_refuse(frame.importer, "it has %d inputs, but the function takes %zu", inputs.count,
                    function->n_input);
  for (int i = 0; i < (int)function->n_input; i++)
    define(&frame, function->input[i], i < inputs.count ? inputs.items[i] : (Object){0});
  import_nodes(&frame, function->node, function->n_node);
  Objects outputs = {0};
  for (size_t i = 0; i < function->n_output; i++)
    PUSH(arena, outputs, frame_find(&frame, function->output[i]));
  return outputs;
}

// A tensor that the node has made takes the name of the output that it is.
static void name_result(Frame *frame, const char *name, Position node) {
  Object object = frame_find(frame, name);
  Tensor *tensor = object.kind == OBJECT_VALUE ? object.value.tensor : NULL;
  if (tensor && tensor->stage && tensor->stage->position.source == node.source)
    tensor->name = arena_format(tensor->ir->arena, "%s", name);
}

typedef struct NodeVisit {
  Frame *frame;
  const NodeProto *node;
} NodeVisit;

static void visit_node(void *state) {
  Frame *frame = ((NodeVisit *)state)->frame;
  const NodeProto *node = ((NodeVisit *)state)->node;
  Importer *importer = frame->importer;
  Map attributes = {.arena = frame->entries.arena};
  Position position = importer->ir->position;
  Objects inputs = {0};
  for (size_t i = 0; i < node->n_input; i++)
    PUSH(attributes.arena, inputs, frame_find(frame, node->input[i]));
  const Operator *row = find_operator(importer->model, node, frame->opset);
  if (row)
    resolve_attributes(frame, node, &attributes);
  Objects outputs = row ? apply_row(frame, node, row, inputs, &attributes)
                        : call_function(frame, node, find_function(importer->model, node), inputs);
  importer->ir->position = position;
  for (int i = 0; i < (int)node->n_output; i++)
    if (i < outputs.count) {
      define(frame, node->output[i], outputs.items[i]);
      name_result(frame, node->output[i], position);
    } else if (*node->output[i]) {
      importer_refuse(importer, "it has %zu outputs, but kiln can give it only %d", node->n_output,
                      outputs.count);
    }
}

static void locate_failure(Importer *importer, const NodeProto *node, int first_message) {
  Diagnostics *diagnostics = importer->ir->diagnostics;
  const char *title = node_title(diagnostics->arena, node);
  if (importer->failure == FAILURE_LOCATED) {
    report(diagnostics, SEVERITY_NOTE, importer->model->position, "inside %s", title);
    return;
  }
  Diagnostic *error = &diagnostics->list.items[first_message];
  if (importer->failure == FAILURE_PLAIN)
    error->message = without_advice(diagnostics->arena, error->message);
  error->position = importer->model->position;
  error->message = arena_format(diagnostics->arena, "%s: %s", title, error->message);
  diagnostics->list.count = first_message + 1;
  importer->failure = FAILURE_LOCATED;
}

// One without a name goes by what it gives.
static const char *node_name(const NodeProto *node) {
  return *or_empty(node->name)                ? node->name
         : node->n_output && *node->output[0] ? node->output[0]
                                              : or_empty(node->op_type);
}

static bool try_node(Frame *frame, const NodeProto *node) {
  Importer *importer = frame->importer;
  Diagnostics *diagnostics = importer->ir->diagnostics;
  Function *function = importer->builder.function;
  int first_message = diagnostics->list.count;
  int first_check = function->checks.count;
  importer->nodes_left--;
  importer->failure = FAILURE_PLAIN;
  Position outer = importer->ir->position;
  importer->ir->position =
      origin_note_node(importer->ir, node_name(node), importer->model->position);
  bool succeeded = diagnostics_try(diagnostics, visit_node, &(NodeVisit){frame, node});
  importer->ir->position = outer;
  if (diagnostics->list.count > first_message)
    locate_failure(importer, node, first_message);
  for (int i = first_check; !frame->depth && i < function->checks.count; i++)
    function->checks.items[i].reason =
        arena_format(diagnostics->arena, "%s, in %s", function->checks.items[i].reason,
                     node_title(diagnostics->arena, node));
  return succeeded;
}

static void import_nodes(Frame *frame, NodeProto *const *nodes, size_t count) {
  NodeProtos order = nodes_in_order(frame, nodes, count);
  FOR_EACH (node, order)
    if (!try_node(frame, node))
      give_up(frame->importer->ir->diagnostics);
}

Objects import_subgraph(Frame *outer, Path path, const GraphProto *graph, Objects inputs) {
  Frame frame = inner_frame(outer);
  frame.path = path;
  if (graph->n_input != (size_t)inputs.count)
    importer_refuse(frame.importer, "its graph has %zu inputs, but is given %d", graph->n_input,
                    inputs.count);
  add_initializers(&frame, graph);
  FOR_EACH (input, inputs)
    define(&frame, or_empty(graph->input[input_at]->name), input);
  import_nodes(&frame, graph->node, graph->n_node);
  Objects outputs = {0};
  for (size_t i = 0; i < graph->n_output; i++)
    PUSH(frame.entries.arena, outputs, frame_find(&frame, or_empty(graph->output[i]->name)));
  return outputs;
}

Frame main_frame(Importer *importer) {
  Map empty = {.arena = importer->ir->arena};
  Frame frame = {importer, .opset = model_opset(importer->model), .attributes = empty,
                 .entries = empty};
  add_initializers(&frame, importer->model->proto->graph);
  return frame;
}

void import_main_nodes(Frame *frame) {
  const GraphProto *graph = frame->importer->model->proto->graph;
  Diagnostics *diagnostics = frame->importer->ir->diagnostics;
  int errors_before = diagnostics->error_count;
  bool succeeded = true;
  NodeProtos order = nodes_in_order(frame, graph->node, graph->n_node);
  FOR_EACH (node, order) {
    if (diagnostics->error_count >= errors_before + MOST_ERRORS || try_node(frame, node))
      continue;
    succeeded = false;
    for (size_t i = 0; i < node->n_output; i++)
      put_definition(frame, node->output[i], (ValueDefinition){0});
  }
  if (!succeeded)
    give_up(diagnostics);
}
