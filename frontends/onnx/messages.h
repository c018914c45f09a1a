// The protobuf messages of a model. The system's onnx.proto may be older than a file.
#ifndef KILN_FRONTENDS_ONNX_MESSAGES_H
#define KILN_FRONTENDS_ONNX_MESSAGES_H

#include <onnx.pb-c.h>

#include "ir/support/diagnostics.h"

typedef Onnx__AttributeProto AttributeProto;
typedef Onnx__FunctionProto FunctionProto;
typedef Onnx__GraphProto GraphProto;
typedef Onnx__ModelProto ModelProto;
typedef Onnx__NodeProto NodeProto;
typedef Onnx__SparseTensorProto SparseTensorProto;
typedef Onnx__TensorProto TensorProto;
typedef Onnx__ValueInfoProto ValueInfoProto;
typedef Onnx__TensorShapeProto ShapeProto;
typedef Onnx__TensorShapeProto__Dimension AxisProto;
typedef Onnx__TypeProto__Tensor TensorTypeProto;

typedef LIST(const AttributeProto *) AttributeProtos;

// A model with a graph, in the arena. Errors point at `position`.
const ModelProto *decode_model(Diagnostics *diagnostics, Position position, const Source *source);

// The string of a field that may be missing.
static inline const char *or_empty(const char *text) {
  return text ? text : "";
}

const TensorTypeProto *tensor_type_of(const ValueInfoProto *info); // NULL unless it is a tensor
const ShapeProto *
declared_shape(const ValueInfoProto *info); // NULL if not even the rank is declared
bool axis_has_size(const AxisProto *axis);

// These fields came after the oldest onnx.proto that kiln builds with.
AttributeProtos function_defaults(Diagnostics *diagnostics, Position position,
                                  const FunctionProto *function);
const char *function_overload(Arena *arena, const FunctionProto *function);
const char *node_overload(Arena *arena, const NodeProto *node);

#endif
