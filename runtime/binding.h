// The arguments of a DLPack entry, held against one function of its op.
#ifndef KILN_RUNTIME_BINDING_H
#define KILN_RUNTIME_BINDING_H

#include "runtime/query.h"

#include "runtime/internal.h"

typedef struct ShapeBinding {
  const RuntimeOp *op;
  const DLTensor *const *tensors;
  const kiln_number *numbers;
  size_t tensor_count, number_count;
  const RuntimeFunction *function;
  const RuntimeParameter *parameters;
  QuerySlot *slots; // one for each parameter
  bool ignores_strides;
  Findings findings;
} ShapeBinding;

static inline const void *record_at(const RuntimeOp *op, int64_t offset) {
  return (const char *)op + offset;
}

static inline int tensors_in(const RuntimeParameter *parameter) {
  return parameter->items ? parameter->items : parameter->role == RUNTIME_TENSOR;
}

// A u64 holds any bits.
static inline bool holds_integer(const RuntimeParameter *parameter, int64_t value) {
  int spare = 64 - (parameter->code == RUNTIME_BOOL_CODE ? 1 : parameter->bits);
  int64_t most = (int64_t)(UINT64_MAX >> spare >> (parameter->code == kDLInt));
  return !spare || (value <= most && value >= (parameter->code == kDLInt ? -most - 1 : 0));
}

// The steps of a binding that look at shapes, in order. Each returns a status. The first gives the
// numbers that are not yet known the values that the shapes and strides imply.
int32_t DLPACK_SYMBOL(infer_numbers)(ShapeBinding *binding);
int32_t DLPACK_SYMBOL(check_shapes)(ShapeBinding *binding);
int32_t DLPACK_SYMBOL(check_strides)(ShapeBinding *binding);

// KILN_OVERLAP if a written tensor shares a byte with another, other than as `in_place` allows.
// The tensors lie at these addresses, of which those of absent ones are 0.
int32_t DLPACK_SYMBOL(check_overlaps)(ShapeBinding *binding, const uintptr_t *addresses);

#endif
