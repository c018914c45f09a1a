// protobuf-c recurses as deep as messages nest, and allocates what a file asks for. It allocates
// for each message, so the allocator is where both are limited.
#include "frontends/onnx/messages.h"
#include "frontends/onnx/raw_data.h"

enum { STACK_BYTES = 96 << 10, LARGEST_GROWTH = 256, SPARE_BYTES = 1 << 20 };
enum { NODE_OVERLOAD = 8, FUNCTION_DEFAULTS = 11, FUNCTION_OVERLOAD = 13 }; // fields' numbers

typedef struct Allowance {
  Arena *arena;
  size_t bytes;
  uintptr_t stack_end;
  bool is_spent;
} Allowance;

static void *allocate(void *state, size_t size) {
  Allowance *allowance = state;
  allowance->is_spent |=
      size > allowance->bytes || (uintptr_t)__builtin_frame_address(0) < allowance->stack_end;
  if (allowance->is_spent)
    return NULL;
  allowance->bytes -= size;
  return arena_alloc(allowance->arena, size);
}

static void keep(void *state, void *memory) {
  (void)state;
  (void)memory;
}

static const ProtobufCMessage *decode(Diagnostics *diagnostics, Position position,
                                      const ProtobufCMessageDescriptor *descriptor,
                                      const void *bytes, size_t length) {
  Allowance allowance = {diagnostics->arena, LARGEST_GROWTH * length + SPARE_BYTES,
                         .stack_end = (uintptr_t)__builtin_frame_address(0) - STACK_BYTES};
  ProtobufCAllocator allocator = {allocate, keep, &allowance};
  const ProtobufCMessage *message =
      protobuf_c_message_unpack(descriptor, &allocator, length, bytes);
  if (allowance.is_spent)
    fail(diagnostics, position,
         "this model's messages are nested or repeated beyond reason; export it again");
  if (!message)
    fail(diagnostics, position,
         "this is not an ONNX model, or it is truncated or damaged; export or copy it again");
  return message;
}

const ModelProto *decode_model(Diagnostics *diagnostics, Position position, const Source *source) {
  Text lean = model_without_raw_data(diagnostics->arena, source);
  const ModelProto *model = (const ModelProto *)decode(
      diagnostics, position, &onnx__model_proto__descriptor, text_string(&lean), lean.length);
  if (!model->graph || !model->n_opset_import)
    fail(diagnostics, position, "this model has no %s, so it may be truncated; export it again",
         model->graph ? "opset" : "graph");
  return model;
}

typedef LIST(ProtobufCBinaryData) Payloads;

// The bytes of each string or message under a number that onnx.proto lacks.
static Payloads unknown_payloads(Arena *arena, const ProtobufCMessage *message, unsigned number) {
  Payloads payloads = {0};
  for (unsigned i = 0; i < message->n_unknown_fields; i++) {
    ProtobufCMessageUnknownField field = message->unknown_fields[i];
    if (field.tag != number || field.wire_type != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
      continue;
    size_t prefix = 1;
    while (field.data[prefix - 1] & 0x80)
      prefix++;
    PUSH(arena, payloads, (ProtobufCBinaryData){field.len - prefix, field.data + prefix});
  }
  return payloads;
}

static const void *member_at(const ProtobufCMessage *message, unsigned offset) {
  return (const char *)message + offset;
}

static const char *later_string(Arena *arena, const ProtobufCMessage *message, unsigned number) {
  const ProtobufCFieldDescriptor *field =
      protobuf_c_message_descriptor_get_field(message->descriptor, number);
  if (field)
    return or_empty(*(const char *const *)member_at(message, field->offset));
  Payloads payloads = unknown_payloads(arena, message, number);
  return payloads.count ? arena_string(arena, (char *)LAST(payloads).data, LAST(payloads).len) : "";
}

const char *function_overload(Arena *arena, const FunctionProto *function) {
  return later_string(arena, &function->base, FUNCTION_OVERLOAD);
}

const char *node_overload(Arena *arena, const NodeProto *node) {
  return later_string(arena, &node->base, NODE_OVERLOAD);
}

AttributeProtos function_defaults(Diagnostics *diagnostics, Position position,
                                  const FunctionProto *function) {
  const ProtobufCMessage *message = &function->base;
  const ProtobufCFieldDescriptor *field =
      protobuf_c_message_descriptor_get_field(message->descriptor, FUNCTION_DEFAULTS);
  if (field)
    return (AttributeProtos){
        .items = *(const AttributeProto **const *)member_at(message, field->offset),
        .count = (int)*(const size_t *)member_at(message, field->quantifier_offset)};
  AttributeProtos defaults = {0};
  Payloads payloads = unknown_payloads(diagnostics->arena, message, FUNCTION_DEFAULTS);
  FOR_EACH (payload, payloads)
    PUSH(diagnostics->arena, defaults,
         (const AttributeProto *)decode(diagnostics, position, &onnx__attribute_proto__descriptor,
                                        payload.data, payload.len));
  return defaults;
}

const TensorTypeProto *tensor_type_of(const ValueInfoProto *info) {
  bool is_tensor = info->type && info->type->value_case == ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE;
  return is_tensor ? info->type->tensor_type : NULL;
}

const ShapeProto *declared_shape(const ValueInfoProto *info) {
  return tensor_type_of(info) ? tensor_type_of(info)->shape : NULL;
}

bool axis_has_size(const AxisProto *axis) {
  return axis->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE &&
         axis->dim_value >= 0;
}
