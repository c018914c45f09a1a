// Changes to bytes seldom leave protobuf's lengths right, so most mutations decode the model and
// change one field. Crossing two models feeds the first one's result to the nodes of the second.
#include <string.h>

#include "frontends/onnx/messages.h"
#include "frontends/onnx/operators.h"
#include "tests/random/dice.h"

// NOLINTBEGIN(readability-identifier-naming): libFuzzer chooses the names
size_t LLVMFuzzerMutate(uint8_t *data, size_t length, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t length, size_t room, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_length, const uint8_t *second,
                                 size_t second_length, uint8_t *out, size_t room, unsigned seed);
// NOLINTEND(readability-identifier-naming)

// One value in a model. `count` is that of its list, if it is in one.
typedef struct Item {
  const ProtobufCFieldDescriptor *field;
  char *value;
  size_t *count;
} Item;

typedef struct Specimen {
  Diagnostics diagnostics;
  Source source;
  ModelProto *model;
  LIST(Item) items;
} Specimen;

static size_t item_size(const ProtobufCFieldDescriptor *field) {
  switch (field->type) {
  case PROTOBUF_C_TYPE_BYTES:
    return sizeof(ProtobufCBinaryData);
  case PROTOBUF_C_TYPE_INT32:
  case PROTOBUF_C_TYPE_ENUM:
  case PROTOBUF_C_TYPE_FLOAT:
    return sizeof(int32_t);
  default:
    return sizeof(int64_t);
  }
}

static void list_items(Specimen *specimen, ProtobufCMessage *message) {
  for (unsigned i = 0; message && i < message->descriptor->n_fields; i++) {
    const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
    char *value = (char *)message + field->offset;
    void *quantifier = field->quantifier_offset ? (char *)message + field->quantifier_offset : NULL;
    size_t *count = field->label == PROTOBUF_C_LABEL_REPEATED ? quantifier : NULL;
    unsigned presence = field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF ? field->id : 1;
    if (!count && (quantifier ? *(unsigned *)quantifier != presence : !*(void **)value))
      continue;
    for (size_t j = 0; j < (count ? *count : 1); j++) {
      Item item = {field, count ? *(char **)value + j * item_size(field) : value, count};
      PUSH(specimen->diagnostics.arena, specimen->items, item);
      if (field->type == PROTOBUF_C_TYPE_MESSAGE)
        list_items(specimen, *(ProtobufCMessage **)item.value);
    }
  }
}

static void decode_specimen(void *state) {
  Specimen *specimen = state;
  specimen->model = (ModelProto *)decode_model(&specimen->diagnostics, NOWHERE, &specimen->source);
  list_items(specimen, &specimen->model->base);
}

static Specimen specimen_of(Arena *arena, const uint8_t *bytes, size_t length) {
  Specimen specimen = {{.arena = arena}, .source = {"", (const char *)bytes, .length = length}};
  diagnostics_try(&specimen.diagnostics, decode_specimen, &specimen);
  return specimen;
}

static int64_t roll_number(Dice *dice) {
  static const int64_t extremes[] = {INT64_MIN, INT64_MAX, INT32_MAX, 1 << 20, INT64_C(1) << 48};
  return one_in(dice, 8) ? PICK(dice, extremes) : roll_between(dice, -2, one_in(dice, 4) ? 27 : 4);
}

static const char *roll_operator(Dice *dice, Arena *arena) {
  LIST(const char *) names = {0};
  for (const Operator *const *table = operator_tables; *table; table++)
    for (const Operator *row = *table; row->name; row++)
      PUSH(arena, names, row->name);
  return PICK_FROM(dice, names);
}

static void change_value(Dice *dice, Arena *arena, Item item) {
  int64_t number = roll_number(dice);
  ProtobufCBinaryData *bytes = (ProtobufCBinaryData *)item.value;
  switch (item.field->type) {
  case PROTOBUF_C_TYPE_MESSAGE:
    break;
  case PROTOBUF_C_TYPE_STRING:
    *(const char **)item.value = one_in(dice, 4) ? "" : roll_operator(dice, arena);
    break;
  case PROTOBUF_C_TYPE_BYTES:
    if (bytes->len >= sizeof number)
      memcpy(bytes->data + sizeof number * (size_t)roll(dice, (int)(bytes->len / sizeof number)),
             &number, sizeof number);
    break;
  case PROTOBUF_C_TYPE_FLOAT:
    *(float *)item.value = (float)number / 2;
    break;
  default:
    memcpy(item.value, &number, item_size(item.field));
  }
}

static void mutate(Dice *dice, Specimen *specimen) {
  Item item = PICK_FROM(dice, specimen->items);
  Item other = PICK_FROM(dice, specimen->items);
  bool is_message = item.field->type == PROTOBUF_C_TYPE_MESSAGE;
  if (item.count && *item.count && (is_message || one_in(dice, 4)))
    --*item.count;
  else if (!is_message && other.field->type == item.field->type)
    memmove(item.value, other.value, item_size(item.field));
  else
    change_value(dice, specimen->diagnostics.arena, item);
}

static size_t pack(const ModelProto *model, uint8_t *out, size_t room) {
  return onnx__model_proto__get_packed_size(model) <= room ? onnx__model_proto__pack(model, out)
                                                           : 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t length, size_t room, unsigned seed) {
  Dice dice = dice_create(seed);
  Arena *arena = arena_create();
  Specimen specimen = specimen_of(arena, data, length);
  size_t packed = 0;
  if (specimen.model && !one_in(&dice, 5)) {
    mutate(&dice, &specimen);
    packed = pack(specimen.model, data, room);
  }
  arena_destroy(arena);
  return packed ? packed : LLVMFuzzerMutate(data, length, room);
}

// Two lists of pointers, as one.
static void *joined(Arena *arena, const void *first, size_t *count, const void *second,
                    size_t more) {
  Text both = {.arena = arena};
  text_append(&both, first, *count * sizeof(void *));
  text_append(&both, second, more * sizeof(void *));
  *count += more;
  return both.data;
}

// The seeds name their tensors x0, y0 and so on.
static void chain(Arena *arena, GraphProto *first, Specimen *second) {
  GraphProto *rest = second->model->graph;
  if (!first->n_output || !rest->n_input)
    return;
  const char *fed = or_empty(rest->input[0]->name);
  FOR_EACH (item, second->items) {
    char **name = (char **)item.value;
    if (item.field->type == PROTOBUF_C_TYPE_STRING && (**name == 'x' || **name == 'y'))
      *name = strcmp(*name, fed) == 0 ? arena_format(arena, "%s", or_empty(first->output[0]->name))
                                      : arena_format(arena, "%s.%zu", *name, first->n_node);
  }
  first->node = joined(arena, first->node, &first->n_node, rest->node, rest->n_node);
  first->input = joined(arena, first->input, &first->n_input, rest->input + 1, rest->n_input - 1);
  first->initializer = joined(arena, first->initializer, &first->n_initializer, rest->initializer,
                              rest->n_initializer);
  first->output = rest->output;
  first->n_output = rest->n_output;
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_length, const uint8_t *second,
                                 size_t second_length, uint8_t *out, size_t room, unsigned seed) {
  (void)seed;
  Arena *arena = arena_create();
  Specimen head = specimen_of(arena, first, first_length);
  Specimen tail = specimen_of(arena, second, second_length);
  if (head.model && tail.model)
    chain(arena, head.model->graph, &tail);
  size_t packed = head.model ? pack(head.model, out, room) : 0;
  arena_destroy(arena);
  return packed;
}
