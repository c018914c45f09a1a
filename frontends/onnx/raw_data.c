// A walk over protobuf's wire format, led by the descriptors. A place is written as a field with
// a number that ONNX does not use, which the library keeps as an unknown one.
#include "frontends/onnx/raw_data.h"

#include <string.h>

enum { DEEPEST_MESSAGE = 100, LENGTH_BYTES = 5, VARINT_BITS = 7, MORE = 1 << VARINT_BITS };

typedef struct DataPlace {
  uint64_t offset, size;
} DataPlace;

// A varint of that number, with the wire type of bytes.
#define PLACE_TAG "\xfa\xff\x03"
enum { PLACE_FIELD = 0x1fff, LONG_BYTES = 256 };

typedef struct Wire {
  const char *at, *end;
} Wire;

static bool take_varint(Wire *wire, uint64_t *number) {
  *number = 0;
  for (int shift = 0; wire->at < wire->end && shift < 64; shift += VARINT_BITS) {
    uint8_t byte = (uint8_t)*wire->at++;
    *number |= (uint64_t)(byte % MORE) << shift;
    if (byte < MORE)
      return true;
  }
  return false;
}

// Moves past a field. Its payload is empty unless it has a length; `tag_end` is where that starts.
static bool take_field(Wire *wire, uint64_t *tag, const char **tag_end, Wire *payload) {
  uint64_t size = 0;
  if (!take_varint(wire, tag))
    return false;
  *tag_end = wire->at;
  ProtobufCWireType type = (ProtobufCWireType)(*tag % 8);
  if (type == PROTOBUF_C_WIRE_TYPE_64BIT || type == PROTOBUF_C_WIRE_TYPE_32BIT)
    size = type == PROTOBUF_C_WIRE_TYPE_64BIT ? 8 : 4;
  else if (!take_varint(wire, &size))
    return false;
  size = type == PROTOBUF_C_WIRE_TYPE_VARINT ? 0 : size;
  if (size > (uint64_t)(wire->end - wire->at))
    return false;
  *payload = (Wire){wire->at, wire->at + (type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED ? size : 0)};
  wire->at += size;
  return true;
}

// A varint may have leading zeros, so its room is taken before its value is known.
static void fill_in_length(Text *out, size_t start) {
  size_t length = out->length - start;
  for (int i = 0; i < LENGTH_BYTES; i++, length /= MORE)
    out->data[start - LENGTH_BYTES + i] = (char)(length % MORE + (i + 1 < LENGTH_BYTES ? MORE : 0));
}

static void copy_message(const Source *file, Wire wire, const ProtobufCMessageDescriptor *message,
                         int depth, Text *out) {
  const char *start = wire.at, *tag_end = NULL;
  uint64_t tag = 0;
  for (Wire payload; wire.at < wire.end && take_field(&wire, &tag, &tag_end, &payload);
       start = wire.at) {
    size_t size = (size_t)(payload.end - payload.at);
    const ProtobufCFieldDescriptor *field =
        size >= LONG_BYTES ? protobuf_c_message_descriptor_get_field(message, (unsigned)(tag / 8))
                           : NULL;
    bool is_raw =
        field && message == &onnx__tensor_proto__descriptor && strcmp(field->name, "raw_data") == 0;
    if (!is_raw && (!field || field->type != PROTOBUF_C_TYPE_MESSAGE)) {
      text_append(out, start, (size_t)(wire.at - start));
      continue;
    }
    text_append(out, is_raw ? PLACE_TAG : start,
                is_raw ? strlen(PLACE_TAG) : (size_t)(tag_end - start));
    text_extend(out, LENGTH_BYTES);
    size_t first = out->length;
    if (is_raw)
      text_append(out, &(DataPlace){(uint64_t)(payload.at - file->text), size}, sizeof(DataPlace));
    else if (depth < DEEPEST_MESSAGE)
      copy_message(file, payload, field->descriptor, depth + 1, out);
    else
      text_append(out, payload.at, size);
    fill_in_length(out, first);
  }
  text_append(out, start, (size_t)(wire.end - start));
}

Text model_without_raw_data(Arena *arena, const Source *file) {
  Text copy = {.arena = arena};
  copy_message(file, (Wire){file->text, file->text + file->length}, &onnx__model_proto__descriptor,
               0, &copy);
  span_release((ByteSpan){file->text, file->length, file->is_mapped});
  return copy;
}

bool find_raw_data(const TensorProto *tensor, const Source *file, ByteSpan *bytes) {
  *bytes = (ByteSpan){tensor->raw_data.data, .size = tensor->raw_data.len};
  for (unsigned i = 0; i < tensor->base.n_unknown_fields; i++) {
    ProtobufCMessageUnknownField field = tensor->base.unknown_fields[i];
    DataPlace place;
    if (field.tag != PLACE_FIELD || field.len != LENGTH_BYTES + sizeof place)
      continue;
    memcpy(&place, field.data + LENGTH_BYTES, sizeof place);
    if (place.offset <= file->length && place.size <= file->length - place.offset)
      *bytes = (ByteSpan){file->text + place.offset, place.size, file->is_mapped};
  }
  return tensor->has_raw_data || bytes->size;
}
