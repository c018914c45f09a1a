// The constant records that describe an op to its DLPack entry. They refer to each other by their
// offsets in bytes from the RuntimeOp, which comes first.
#ifndef KILN_RUNTIME_RECORDS_H
#define KILN_RUNTIME_RECORDS_H

#include <dlpack/dlpack.h>

#include "runtime/runtime.h"

// The symbols that read these records. Those with the number 1 take records that do not say what is
// written, and come with the libraries that have such records.
#define DLPACK_SYMBOL(name) kiln_rt2_##name
#define DLPACK_PREFIX "kiln_rt2_"

// DLPack has had kDLBool only since 0.8, and the floats of 8 bits since 1.1.
enum { RUNTIME_BOOL_CODE = 6, RUNTIME_F8E4M3_CODE = 10, RUNTIME_F8E5M2_CODE = 12 };

typedef int32_t RuntimeOffset;

typedef enum RuntimeOperator {
  RUNTIME_CONSTANT,
  RUNTIME_PARAMETER,
  RUNTIME_ADD,
  RUNTIME_MUL,
  RUNTIME_DIV,
  RUNTIME_MOD,
  RUNTIME_MIN,
  RUNTIME_MAX
} RuntimeOperator;

// An axis or a stride. The `right` of a leaf is the constant, or the position of the parameter.
typedef struct RuntimeTerm {
  RuntimeOperator kind;
  RuntimeOffset left;
  int64_t right;
} RuntimeTerm;

typedef enum RuntimeRole {
  RUNTIME_TENSOR,
  RUNTIME_DIMENSION,
  RUNTIME_ATTR,
  RUNTIME_GENERIC
} RuntimeRole;

// An argument of the C function or, after those, an integer generic.
typedef struct RuntimeParameter {
  int64_t value;                // the bits of an attr's default, or a generic's value
  RuntimeOffset name;           // of a number
  RuntimeOffset shape, strides; // each is an array of the offsets of terms; a dense one's is 0
  uint16_t items;               // of a list, else 0
  uint16_t ellipses;            // a bit for each axis that stands for `...`
  int32_t in_place;             // 1 + the position of the input that may have its address, or 0
  uint8_t role, rank;
  uint8_t code, bits; // as in a DLDataType
  bool is_optional, is_written, has_value;
  uint8_t padding[5]; // so that no byte is left unset
} RuntimeParameter;

_Static_assert(sizeof(RuntimeParameter) == 40, "a parameter has no hidden padding");

typedef struct RuntimeFunction {
  RuntimeOffset parameters;
  int32_t parameter_count, tensor_count, is_gpu;
} RuntimeFunction;

// The addresses are those of the functions' packed entries and then, if one is for a GPU, that of
// `cuda_device`.
typedef struct RuntimeOp {
  RuntimeOffset functions, addresses;
  int32_t function_count;
} RuntimeOp;

// Calls the one function of the op that the arguments fit.
int32_t DLPACK_SYMBOL(dlpack)(const kiln_context *context, const DLTensor *const *tensors,
                              size_t tensor_count, const kiln_number *numbers, size_t number_count,
                              const RuntimeOp *op);

// Is given the position of that function, and the words for its packed entry.
typedef int32_t RuntimeCaller(const void *state, int32_t function, const kiln_context *context,
                              const uint64_t *words);

// The same, for functions that have no addresses.
int32_t DLPACK_SYMBOL(dlpack_with)(const kiln_context *context, const DLTensor *const *tensors,
                                   size_t tensor_count, const kiln_number *numbers,
                                   size_t number_count, const RuntimeOp *op, RuntimeCaller *caller,
                                   const void *state);

#endif
