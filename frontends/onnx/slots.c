// Checks a node's inputs and attributes against its row's slots, and gives them their names.
#include <limits.h>
#include <string.h>

#include "frontends/onnx/broadcast.h"
#include "frontends/onnx/tensors.h"
#include "ir/numpy/literals.h"

enum {
  BOOLS = 1 << CLASS_BOOL,
  INTEGERS = 1 << CLASS_SIGNED | 1 << CLASS_UNSIGNED,
  FLOATS = 1 << CLASS_FLOAT,
  SEQUENCES = FLOATS << 1,
  TENSORS = BOOLS | INTEGERS | FLOATS,
};

typedef struct InputKind {
  const char *name, *text;
  unsigned takes;
  bool is_shared; // its type is T
} InputKind;

static const InputKind input_kinds[] = {
    {"", "a tensor", TENSORS, true},
    {"float", "floats", FLOATS, true},
    {"integer", "integers", INTEGERS, true},
    {"number", "numbers", INTEGERS | FLOATS, true},
    {"bool", "bools", BOOLS, true},
    {"index", "integers", INTEGERS, false},
    {"real", "floats", FLOATS, false},
    {"any", "a tensor", TENSORS, false},
    {"sequence", "a sequence", SEQUENCES, false},
    {"object", "anything", TENSORS | SEQUENCES, false},
};

static void check_input(Site *site, OperatorSlot slot, Object input) {
  const InputKind *kind = input_kinds;
  while (strcmp(kind->name, slot.kind) != 0)
    kind++;
  if (input.kind == OBJECT_NONE && !slot.is_optional && kind->takes != (TENSORS | SEQUENCES))
    site_refuse(site, "its input '%s' is missing", slot.name);
  if (input.kind == OBJECT_NONE)
    return;
  bool is_tensor = input.kind == OBJECT_VALUE;
  if (!(kind->takes & (is_tensor ? 1U << type_info(input.value.type)->type_class : SEQUENCES)))
    site_refuse(site, "its input '%s' must be %s, not %s", slot.name, kind->text,
                is_tensor ? value_text(site->ir, input.value) : "a sequence");
  if (!kind->is_shared)
    return;
  const Binding *shared = scope_find(&site->scope, "T");
  if (!shared)
    site_let_type(site, "T", input.value.type);
  else if (shared->object.type != input.value.type)
    site_refuse(site, "its input '%s' is %s, but one before it is %s; put a Cast between them",
                slot.name, type_name(input.value.type), type_name(shared->object.type));
}

static void broadcast_inputs(Site *site, Objects inputs) {
  Shape shape = {0};
  FOR_EACH (input, inputs)
    if (input.kind == OBJECT_VALUE)
      shape = broadcast_shape(site, shape, value_shape(input.value));
  FOR_EACH (input, inputs)
    if (input.kind == OBJECT_VALUE)
      inputs.items[input_at].value = stretch_open_sizes(site, input.value, &shape, 0);
}

static void bind_inputs(Site *site, Objects inputs) {
  OperatorSlots slots = read_slots(site->ir->arena, site->row->inputs);
  int most = 0;
  FOR_EACH (slot, slots)
    most = slot.is_variadic ? INT_MAX : most + (slot.since <= site->frame->opset);
  if (inputs.count > most)
    site_refuse(site, "it has %d inputs, but takes at most %d", inputs.count, most);
  if (slots.count && slots.items[0].broadcasts)
    broadcast_inputs(site, inputs);
  FOR_EACH (slot, slots) {
    Object first = slot_at < inputs.count ? inputs.items[slot_at] : (Object){0};
    Objects rest = {0};
    for (int i = slot_at; slot.is_variadic && i < inputs.count; i++) {
      check_input(site, (OperatorSlot){slot.name, .kind = slot.kind}, inputs.items[i]);
      PUSH(site->ir->arena, rest, inputs.items[i]);
    }
    check_input(site, slot, first);
    scope_define(&site->scope, slot.name,
                 slot.is_variadic ? object_of_tuple(&site->scope, rest) : first);
  }
}

static Object string_object(const Site *site, const void *bytes, size_t length) {
  return (Object){OBJECT_STRING, site->ir->position,
                  .string = arena_string(site->ir->arena, bytes, length)};
}

static Object vector_object(Site *site, const AttributeProto *attribute, Array vector) {
  Map *arrays = &site->importer->model->arrays;
  if (!map_get(arrays, attribute))
    map_put(arrays, attribute, arena_copy(site->ir->arena, &vector, sizeof vector));
  return site_result(
      site, import_array(site->importer, map_get(arrays, attribute), or_empty(attribute->name)));
}

// A stored tensor is named after what it becomes.
static const char *tensor_name(const Site *site) {
  return site_wants(site, 0) ? site->node->output[0] : "value";
}

static Object attribute_object(Site *site, const AttributeProto *attribute) {
  Objects words = {0};
  switch (attribute->type) {
  case ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__INT:
    return site_result(site, literal_integer(site->builder, attribute->i));
  case ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__FLOAT:
    return site_result(site, literal_float(site->builder, attribute->f));
  case ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__INTS:
    return vector_object(
        site, attribute,
        (Array){TYPE_I64, 1, {(int64_t)attribute->n_ints}, .data = attribute->ints});
  case ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__FLOATS:
    return vector_object(
        site, attribute,
        (Array){TYPE_F32, 1, {(int64_t)attribute->n_floats}, .data = attribute->floats});
  case ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__STRING:
    return string_object(site, attribute->s.data, attribute->s.len);
  case ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__STRINGS:
    for (size_t i = 0; i < attribute->n_strings; i++)
      PUSH(site->ir->arena, words,
           string_object(site, attribute->strings[i].data, attribute->strings[i].len));
    return object_of_tuple(&site->scope, words);
  case ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__TENSOR: {
    Object tensor =
        site_result(site, import_tensor(site->importer, attribute->t, tensor_name(site)));
    tensor.short_bits = short_bits_of_type(attribute->t->data_type);
    return tensor;
  }
  case ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__SPARSE_TENSOR:
    return site_result(
        site, import_sparse_tensor(site->importer, attribute->sparse_tensor, tensor_name(site)));
  default:
    return (Object){.kind = OBJECT_NONE};
  }
}

static bool has_kind(const AttributeProto *attribute, const char *kind) {
  // By ONNX's numbers.
  static const char *const kinds[] = {
      [1] = "float",  [2] = "int",  [3] = "string",  [4] = "tensor",  [5] = "graph",
      [6] = "floats", [7] = "ints", [8] = "strings", [11] = "sparse", [13] = "type"};
  unsigned number = attribute->type;
  if (number == ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__GRAPH && !attribute->g)
    return false;
  return number < COUNT_OF(kinds) && strcmp(or_empty(kinds[number]), kind) == 0;
}

static Object default_object(Site *site, OperatorSlot slot) {
  if (!slot.fallback && !slot.is_optional)
    site_refuse(site, "its attribute '%s' is missing", slot.name);
  if (!slot.fallback)
    return (Object){.kind = OBJECT_NONE};
  if (strcmp(slot.kind, "string") == 0)
    return string_object(site, slot.fallback, strcspn(slot.fallback, "|"));
  Scalar number = {0};
  bool is_float = strcmp(slot.kind, "float") == 0;
  scalar_parse(is_float ? TYPE_F32 : TYPE_I64, slot.fallback, &number);
  return site_result(site, is_float ? literal_float(site->builder, scalar_to_double(number))
                                    : literal_integer(site->builder, (int64_t)number.bits));
}

static void bind_attribute(Site *site, OperatorSlot slot) {
  Arena *arena = site->ir->arena;
  const AttributeProto *attribute = map_get_named(site->attributes, slot.name);
  if (attribute && !has_kind(attribute, slot.kind))
    site_refuse(site, "its attribute '%s' must have the type '%s'", slot.name, slot.kind);
  Object object = attribute ? attribute_object(site, attribute) : default_object(site, slot);
  if (object.kind == OBJECT_STRING && slot.words &&
      (strchr(object.string, '|') || !strstr(arena_format(arena, "|%s|", slot.words),
                                             arena_format(arena, "|%s|", object.string))))
    site_refuse(site, "its attribute '%s' cannot be '%s'; expected %s", slot.name, object.string,
                slot.words);
  scope_define(&site->scope, slot.name, object);
}

// All that ONNX lets an operator do with short integers, besides convert them, is to move them.
static void pass_on_short_bits(const Operator *row, Objects inputs, Objects outputs) {
  Object first = inputs.count ? inputs.items[0] : (Object){0};
  FOR_EACH (output, outputs)
    if (first.short_bits && !strstr(row->name, "Cast") && output.kind == OBJECT_VALUE &&
        output.value.type == first.value.type)
      outputs.items[output_at].short_bits = first.short_bits;
}

Objects apply_row(Frame *frame, const NodeProto *node, const Operator *row, Objects inputs,
                  const Map *attributes) {
  Importer *importer = frame->importer;
  Site site = {importer,
               frame,
               node,
               row,
               attributes,
               importer->ir,
               &site.scope.builder,
               formula_scope(&importer->model->catalog, &importer->builder)};
  site.builder->path = frame->path;
  bind_inputs(&site, inputs);
  OperatorSlots slots = read_slots(site.ir->arena, row->attributes);
  FOR_EACH (slot, slots)
    bind_attribute(&site, slot);
  Object result = row->import ? row->import(&site) : site_formula(&site);
  Objects outputs = object_items(&site.scope, &result);
  pass_on_short_bits(row, inputs, outputs);
  return outputs;
}

Object site_apply(Site *site, const char *name, const char *inputs) {
  const Operator *row = map_get_named(&site->importer->model->operators, name);
  while (row[1].name && strcmp(row[1].name, name) == 0)
    row++;
  Frame frame = *site->frame;
  frame.opset = NEWEST_OPSET;
  Object given = site_evaluate(site, inputs);
  return apply_row(&frame, site->node, row, object_items(&site->scope, &given), site->attributes)
      .items[0];
}
