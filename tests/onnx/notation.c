// A recursive descent that fills in protobuf-c's messages.
#include "tests/onnx/notation.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "frontends/onnx/operators.h"

#define MESSAGE(reader, Type, init) ((Type *)arena_copy((reader)->arena, &(Type)init, sizeof(Type)))

// Appends to a repeated field.
#define APPEND(reader, message, field, item)                                                       \
  do {                                                                                             \
    __typeof__(*(message)->field) appended_ = (item);                                              \
    (message)->field = grown((reader)->arena, (void *)(message)->field,                            \
                             (message)->n_##field * sizeof appended_, sizeof appended_);           \
    (message)->field[(message)->n_##field++] = appended_;                                          \
  } while (0)

typedef Onnx__TensorShapeProto__Dimension AxisProto;

typedef struct Reader {
  Arena *arena;
  const char *at;
  Rendering rendering;
  Fixture fixture;
  int tensors; // so far
} Reader;

static const int type_numbers[TYPE_COUNT] = {
    [TYPE_F32] = 1,  [TYPE_U8] = 2,   [TYPE_I8] = 3,    [TYPE_U16] = 4,     [TYPE_I16] = 5,
    [TYPE_I32] = 6,  [TYPE_I64] = 7,  [TYPE_BOOL] = 9,  [TYPE_F16] = 10,    [TYPE_F64] = 11,
    [TYPE_U32] = 12, [TYPE_U64] = 13, [TYPE_BF16] = 16, [TYPE_F8E4M3] = 17, [TYPE_F8E5M2] = 19};

enum { UINT4_NUMBER = 21, INT4_NUMBER = 22 };

static void *grown(Arena *arena, const void *items, size_t bytes, size_t more) {
  void *copy = arena_alloc(arena, bytes + more);
  return bytes ? memcpy(copy, items, bytes) : copy;
}

static bool accept(Reader *reader, const char *mark) {
  reader->at += strspn(reader->at, " ");
  bool is_there = strncmp(reader->at, mark, strlen(mark)) == 0;
  reader->at += is_there ? strlen(mark) : 0;
  return is_there;
}

// Whether a list goes on, or else has just ended with this mark.
static bool goes_on(Reader *reader, const char *end) {
  reader->at += strspn(reader->at, " ,\n");
  return !accept(reader, end);
}

static char *read_word(Reader *reader) {
  bool is_quoted = accept(reader, "'");
  size_t length = strcspn(reader->at, is_quoted ? "'" : " \n;,=<>()[]{}");
  assert(length || is_quoted);
  char *word = arena_string(reader->arena, reader->at, length);
  reader->at += length + is_quoted;
  return word;
}

static bool sees_tensor(Reader reader) {
  accept(&reader, "");
  size_t length = strspn(reader.at, "befilmou0123456789");
  return length && reader.at[length] == '[';
}

// A few small numbers of both signs, in an order that differs from tensor to tensor.
static Scalar made_up(DType type, int64_t position, int tensor) {
  int64_t number = (7 * position + 3 * (int64_t)tensor + 1) % 11;
  if (type_is_float(type))
    return scalar_from_double(type, ((double)number - 4.5) / 4);
  return scalar_from_int(type, type == TYPE_BOOL ? number % 2 : number - 4 * type_is_signed(type));
}

static AxisProto *read_axis(Reader *reader, int64_t *size) {
  AxisProto *axis = MESSAGE(reader, AxisProto, ONNX__TENSOR_SHAPE_PROTO__DIMENSION__INIT);
  char *word = read_word(reader);
  bool is_named = accept(reader, "=");
  *size = strtoll(is_named ? read_word(reader) : word, NULL, 10);
  if (is_named) {
    axis->value_case = ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_PARAM;
    axis->dim_param = word;
  } else if (!(reader->rendering & WITH_SYMBOLS) || *size <= 1) {
    axis->value_case = ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE;
    axis->dim_value = *size;
  }
  return axis;
}

static Onnx__TypeProto *read_tensor(Reader *reader, Array *array) {
  Onnx__TypeProto *type = MESSAGE(reader, Onnx__TypeProto, ONNX__TYPE_PROTO__INIT);
  type->value_case = ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE;
  type->tensor_type = MESSAGE(reader, Onnx__TypeProto__Tensor, ONNX__TYPE_PROTO__TENSOR__INIT);
  type->tensor_type->shape =
      MESSAGE(reader, Onnx__TensorShapeProto, ONNX__TENSOR_SHAPE_PROTO__INIT);
  *array = (Array){0};
  const char *name = read_word(reader);
  bool is_short = strcmp(name + 1, "4") == 0;
  type_from_name(!is_short ? name : *name == 'i' ? "i8" : "u8", &array->type);
  type->tensor_type->has_elem_type = true;
  type->tensor_type->elem_type = !is_short      ? type_numbers[array->type]
                                 : *name == 'i' ? INT4_NUMBER
                                                : UINT4_NUMBER;
  for (accept(reader, "["); goes_on(reader, "]"); array->rank++)
    APPEND(reader, type->tensor_type->shape, dim, read_axis(reader, &array->shape[array->rank]));
  *array = array_create(reader->arena, array->type, array->rank, array->shape);
  bool is_spelt = *reader->at == '{' && accept(reader, "{");
  for (int64_t i = 0; i < array_count(array); i++) {
    Scalar element = made_up(array->type, i, reader->tensors);
    bool is_valid = !is_spelt || (goes_on(reader, "}") &&
                                  scalar_parse(array->type, read_word(reader), &element));
    array_set(array, i, element);
    if (!is_valid)
      abort();
  }
  if (is_spelt && goes_on(reader, "}"))
    abort();
  reader->tensors++;
  return type;
}

static TensorProto *read_stored(Reader *reader, char *name) {
  Array *array = NEW(reader->arena, Array);
  int number = read_tensor(reader, array)->tensor_type->elem_type;
  TensorProto *tensor = MESSAGE(reader, TensorProto, ONNX__TENSOR_PROTO__INIT);
  tensor->name = name;
  tensor->has_data_type = tensor->has_raw_data = true;
  tensor->data_type = number;
  tensor->dims = array->shape;
  tensor->n_dims = (size_t)array->rank;
  tensor->raw_data = (ProtobufCBinaryData){array_bytes(array), array->data};
  if (number == UINT4_NUMBER || number == INT4_NUMBER) {
    uint8_t *pairs = arena_alloc(reader->arena, tensor->raw_data.len);
    for (size_t i = 0; i < tensor->raw_data.len; i++)
      pairs[i / 2] |= (uint8_t)((tensor->raw_data.data[i] & 15) << i % 2 * 4);
    tensor->raw_data = (ProtobufCBinaryData){(tensor->raw_data.len + 1) / 2, pairs};
  }
  return tensor;
}

static ValueInfoProto *read_port(Reader *reader, char *name, Samples *samples) {
  ValueInfoProto *port = MESSAGE(reader, ValueInfoProto, ONNX__VALUE_INFO_PROTO__INIT);
  port->name = name;
  if (sees_tensor(*reader)) {
    PUSH(reader->arena, *samples, (Sample){.name = name});
    port->type = read_tensor(reader, &LAST(*samples).array);
  }
  return port;
}

static GraphProto *read_graph(Reader *reader);

static void read_item(Reader *reader, AttributeProto *attribute, bool is_in_list) {
  bool is_text = *reader->at == '\'';
  char *word = read_word(reader);
  if (is_text) {
    attribute->type = ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__STRING;
    attribute->s = (ProtobufCBinaryData){strlen(word), (uint8_t *)word};
    attribute->has_s = !is_in_list;
  } else if (strchr(word, '.')) {
    attribute->type = ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__FLOAT;
    attribute->f = strtof(word, NULL);
    attribute->has_f = !is_in_list;
  } else {
    attribute->type = ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__INT;
    attribute->i = strtoll(word, NULL, 10);
    attribute->has_i = !is_in_list;
  }
}

static void read_list(Reader *reader, AttributeProto *attribute) {
  while (goes_on(reader, "]")) {
    read_item(reader, attribute, true);
    if (attribute->type == ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__STRING)
      APPEND(reader, attribute, strings, attribute->s);
    else if (attribute->type == ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__FLOAT)
      APPEND(reader, attribute, floats, attribute->f);
    else
      APPEND(reader, attribute, ints, attribute->i);
  }
  attribute->type = attribute->n_strings  ? ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__STRINGS
                    : attribute->n_floats ? ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__FLOATS
                                          : ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__INTS;
}

static AttributeProto *read_attribute(Reader *reader) {
  AttributeProto *attribute = MESSAGE(reader, AttributeProto, ONNX__ATTRIBUTE_PROTO__INIT);
  attribute->name = read_word(reader);
  attribute->has_type = accept(reader, "=");
  if (accept(reader, "@")) {
    attribute->ref_attr_name = read_word(reader);
  } else if (accept(reader, "[")) {
    read_list(reader, attribute);
  } else if (accept(reader, "{")) {
    attribute->type = ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__GRAPH;
    attribute->g = read_graph(reader);
  } else if (sees_tensor(*reader)) {
    attribute->type = ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__TENSOR;
    attribute->t = read_stored(reader, NULL);
  } else {
    read_item(reader, attribute, false);
  }
  return attribute;
}

static char *read_operand(Reader *reader, GraphProto *graph) {
  if (!sees_tensor(*reader))
    return accept(reader, "_") ? arena_string(reader->arena, "", 0) : read_word(reader);
  char *name = arena_format(reader->arena, "x%d", reader->tensors);
  if (reader->rendering & WITH_CONSTANTS && graph->n_input)
    APPEND(reader, graph, initializer, read_stored(reader, name));
  else
    APPEND(reader, graph, input, read_port(reader, name, &reader->fixture.inputs));
  return name;
}

static void read_node(Reader *reader, GraphProto *graph, char *word) {
  NodeProto *node = MESSAGE(reader, NodeProto, ONNX__NODE_PROTO__INIT);
  for (; !strchr("<(", *reader->at); word = read_word(reader)) {
    APPEND(reader, node, output, word);
    accept(reader, "=");
  }
  char *dot = strrchr(word, '.');
  node->op_type = dot ? dot + 1 : word;
  node->domain = dot ? arena_string(reader->arena, word, (size_t)(dot - word)) : NULL;
  for (bool has_more = accept(reader, "<"); has_more && goes_on(reader, ">");)
    APPEND(reader, node, attribute, read_attribute(reader));
  for (accept(reader, "("); goes_on(reader, ")");)
    APPEND(reader, node, input, read_operand(reader, graph));
  for (bool has_more = accept(reader, "->"); has_more; has_more = accept(reader, ",")) {
    goes_on(reader, "\n");
    char *name = arena_format(reader->arena, "y%zu", graph->n_output);
    APPEND(reader, node, output, name);
    APPEND(reader, graph, output, read_port(reader, name, &reader->fixture.outputs));
  }
  APPEND(reader, graph, node, node);
}

static void read_function(Reader *reader) {
  FunctionProto *function = MESSAGE(reader, FunctionProto, ONNX__FUNCTION_PROTO__INIT);
  function->name = read_word(reader);
  function->domain = arena_format(reader->arena, "local");
  accept(reader, "{");
  const GraphProto *body = read_graph(reader);
  for (size_t i = 0; i < body->n_input; i++)
    APPEND(reader, function, input, body->input[i]->name);
  for (size_t i = 0; i < body->n_output; i++)
    APPEND(reader, function, output, body->output[i]->name);
  function->node = body->node;
  function->n_node = body->n_node;
  APPEND(reader, reader->fixture.model, functions, function);
}

static GraphProto *read_graph(Reader *reader) {
  GraphProto *graph = MESSAGE(reader, GraphProto, ONNX__GRAPH_PROTO__INIT);
  while (*(reader->at += strspn(reader->at, " ;\n")) && !accept(reader, "}")) {
    if (accept(reader, "opset "))
      reader->fixture.model->opset_import[0]->version = strtoll(read_word(reader), NULL, 10);
    else if (accept(reader, "input "))
      APPEND(reader, graph, input, read_port(reader, read_word(reader), &reader->fixture.inputs));
    else if (accept(reader, "output "))
      APPEND(reader, graph, output, read_port(reader, read_word(reader), &reader->fixture.outputs));
    else if (accept(reader, "const "))
      APPEND(reader, graph, initializer, read_stored(reader, read_word(reader)));
    else if (accept(reader, "function "))
      read_function(reader);
    else
      read_node(reader, graph, read_word(reader));
  }
  return graph;
}

Fixture fixture_read(Arena *arena, const char *text, Rendering rendering) {
  Reader reader = {arena, text, .rendering = rendering};
  ModelProto *model = reader.fixture.model = MESSAGE(&reader, ModelProto, ONNX__MODEL_PROTO__INIT);
  APPEND(&reader, model, opset_import,
         MESSAGE(&reader, Onnx__OperatorSetIdProto, ONNX__OPERATOR_SET_ID_PROTO__INIT));
  model->has_ir_version = model->opset_import[0]->has_version = true;
  model->ir_version = ONNX__VERSION__IR_VERSION;
  model->opset_import[0]->version = NEWEST_OPSET;
  model->graph = read_graph(&reader);
  return reader.fixture;
}

Text fixture_bytes(Arena *arena, const Fixture *fixture) {
  size_t length = onnx__model_proto__get_packed_size(fixture->model);
  Text bytes = {arena, arena_alloc(arena, length + 1), length, .capacity = length + 1};
  onnx__model_proto__pack(fixture->model, (uint8_t *)bytes.data);
  return bytes;
}

FixtureTexts fixtures_split(Arena *arena, const char *file) {
  FixtureTexts texts = {0};
  for (size_t length = 0; *file; file += length + (file[length] == '\n')) {
    length = strcspn(file, "\n");
    if (*file == ' ' && texts.count)
      LAST(texts) = arena_format(arena, "%s\n%.*s", LAST(texts), (int)length, file);
    else if (length && *file != '#')
      PUSH(arena, texts, arena_string(arena, file, length));
  }
  return texts;
}
