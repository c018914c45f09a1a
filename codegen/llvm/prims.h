// The pieces that primitives are made of, for back ends that make some in their own way.
#ifndef KILN_CODEGEN_LLVM_PRIMS_H
#define KILN_CODEGEN_LLVM_PRIMS_H

#include "codegen/llvm/emitter.h"

typedef struct PrimOperation {
  const Emitter *emitter;
  LLVMBuilderRef builder;
  DType type; // of the operands
  int lanes;
  LLVMValueRef a, b;
} PrimOperation;

PrimOperation operation_of(const Emitter *emitter, const Instr *instr);

LLVMValueRef op_choose(PrimOperation op, LLVMValueRef condition, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef op_compare(PrimOperation op, Prim prim, LLVMValueRef a, LLVMValueRef b);

// The minimum or maximum, or `a` if either is NaN.
LLVMValueRef op_extreme(PrimOperation op, Prim prim, LLVMValueRef a, LLVMValueRef b);

// From a signed integer, of the operation's type, with saturation.
LLVMValueRef op_narrow(PrimOperation op, LLVMValueRef words, DType type);

#endif
