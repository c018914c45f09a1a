// Keeps a model's weights out of the protobuf library, which would copy them.
#ifndef KILN_FRONTENDS_ONNX_RAW_DATA_H
#define KILN_FRONTENDS_ONNX_RAW_DATA_H

#include "frontends/onnx/messages.h"
#include "ir/support/mapping.h"

// A copy of a model in which each long `raw_data` only says where it lies in the file. What cannot
// be understood is copied as it is, for the library to refuse.
Text model_without_raw_data(Arena *arena, const Source *file);

// The `raw_data` of a tensor in such a copy, if it has any.
bool find_raw_data(const TensorProto *tensor, const Source *file, ByteSpan *bytes);

#endif
