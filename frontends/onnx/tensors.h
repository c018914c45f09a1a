// The types and the stored tensors of a model.
#ifndef KILN_FRONTENDS_ONNX_TENSORS_H
#define KILN_FRONTENDS_ONNX_TENSORS_H

#include "frontends/onnx/importer.h"

// The type that ONNX gives this number. `owner` is what has it, for messages.
DType import_type(Importer *importer, int64_t number, const char *owner);

// Integers of 2 or 4 bits are held in an i8 or a u8. It is 0 for any other type.
int short_bits_of_type(int64_t number);

// The one number, if all the elements of a stored tensor are the same; else the value.
Value as_uniform(Value value);

Value import_tensor(Importer *importer, const TensorProto *tensor, const char *name);
Value import_sparse_tensor(Importer *importer, const SparseTensorProto *tensor, const char *name);

// A const, or a number if it has one element. It joins the function in `keep_live_consts`.
Value import_array(Importer *importer, const Array *array, const char *name);

// Gives the function the consts that its stages read.
void keep_live_consts(Importer *importer);

#endif
