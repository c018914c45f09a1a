// Types, constants and other small pieces of LLVM IR.
#include <assert.h>
#include <string.h>

#include "codegen/llvm/emitter.h"

static LLVMTypeRef element_type(const Emitter *emitter, DType type) {
  if (type == TYPE_F32)
    return LLVMFloatTypeInContext(emitter->context);
  if (type == TYPE_F64)
    return LLVMDoubleTypeInContext(emitter->context);
  return LLVMIntTypeInContext(emitter->context, type == TYPE_BOOL ? 1 : 8 * type_bytes(type));
}

LLVMTypeRef llvm_type(const Emitter *emitter, Type type) {
  if (!type.lanes)
    return LLVMVoidTypeInContext(emitter->context);
  LLVMTypeRef element = type.is_pointer ? LLVMPointerTypeInContext(emitter->context, 0)
                                        : element_type(emitter, type.element);
  return type.lanes == 1 ? element : LLVMVectorType(element, type.lanes);
}

LLVMValueRef llvm_constant(const Emitter *emitter, Scalar value, int lanes) {
  int width = value.type == TYPE_BOOL ? 1 : 8 * type_bytes(value.type);
  LLVMValueRef bits = LLVMConstInt(LLVMIntTypeInContext(emitter->context, width),
                                   value.bits & (UINT64_MAX >> (64 - width)), false);
  LLVMValueRef elements[MAX_LANES] = {LLVMConstBitCast(bits, element_type(emitter, value.type))};
  assert(lanes <= MAX_LANES);
  for (int i = 1; i < lanes; i++)
    elements[i] = elements[0];
  return lanes == 1 ? elements[0] : LLVMConstVector(elements, lanes);
}

LLVMValueRef llvm_int(const Emitter *emitter, DType type, int64_t value, int lanes) {
  return llvm_constant(emitter, scalar_from_int(type, value), lanes);
}

LLVMValueRef llvm_sequence(const Emitter *emitter, DType type, const uint8_t *numbers, int lanes) {
  LLVMValueRef *elements = NEW_ARRAY(emitter->arena, LLVMValueRef, lanes);
  for (int i = 0; i < lanes; i++)
    elements[i] = llvm_int(emitter, type, numbers ? numbers[i] : i, 1);
  return LLVMConstVector(elements, lanes);
}

LLVMValueRef operand_value(const Emitter *emitter, const Instr *instr, int operand) {
  return operand < instr->operands.count ? emitter->values[instr->operands.items[operand]->id]
                                         : NULL;
}

LLVMValueRef emit_splat(const Emitter *emitter, LLVMValueRef scalar, int lanes) {
  LLVMValueRef empty = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(scalar), lanes));
  LLVMValueRef first = LLVMBuildInsertElement(emitter->builder, empty, scalar,
                                              llvm_int(emitter, TYPE_I32, 0, 1), "");
  return LLVMBuildShuffleVector(emitter->builder, first, empty,
                                llvm_int(emitter, TYPE_I32, 0, lanes), "");
}

LLVMValueRef emit_alloca(const Emitter *emitter, LLVMTypeRef type, unsigned alignment) {
  LLVMValueRef memory = LLVMBuildAlloca(emitter->allocas, type, "");
  LLVMSetAlignment(memory, alignment);
  return memory;
}

LLVMValueRef emit_call(const Emitter *emitter, LLVMValueRef function, LLVMValueRef *arguments,
                       int count) {
  return LLVMBuildCall2(emitter->builder, LLVMGlobalGetValueType(function), function, arguments,
                        count, "");
}

LLVMValueRef intrinsic(const Emitter *emitter, const char *name, LLVMTypeRef *overloads,
                       int count) {
  return LLVMGetIntrinsicDeclaration(emitter->module, LLVMLookupIntrinsicID(name, strlen(name)),
                                     overloads, count);
}

LLVMBasicBlockRef add_block(const Emitter *emitter, const char *name) {
  LLVMValueRef function = LLVMGetBasicBlockParent(LLVMGetInsertBlock(emitter->builder));
  return LLVMAppendBasicBlockInContext(emitter->context, function, name);
}

LLVMAttributeRef attribute(const Emitter *emitter, const char *name, uint64_t value) {
  return LLVMCreateEnumAttribute(emitter->context,
                                 LLVMGetEnumAttributeKindForName(name, strlen(name)), value);
}

LLVMValueRef emit_picks(const Emitter *emitter, LLVMValueRef a, LLVMValueRef b,
                        const uint8_t *picks, int lanes) {
  return LLVMBuildShuffleVector(emitter->builder, a, b,
                                llvm_sequence(emitter, TYPE_I32, picks, lanes), "");
}

LLVMValueRef emit_opaque(const Emitter *emitter, LLVMValueRef reals) {
  LLVMTypeRef type = LLVMTypeOf(reals);
  return emit_call(emitter, intrinsic(emitter, "llvm.arithmetic.fence", &type, 1), &reals, 1);
}

LLVMValueRef emit_slice(const Emitter *emitter, LLVMValueRef vector, int first, int lanes) {
  uint8_t picks[MAX_LANES];
  for (int i = 0; i < lanes; i++)
    picks[i] = (uint8_t)(first + i);
  return emit_picks(emitter, vector, vector, picks, lanes);
}

LLVMValueRef emit_through_assembly(const Emitter *emitter, LLVMValueRef value,
                                   const char *constraints, bool stays) {
  LLVMTypeRef own = LLVMTypeOf(value);
  LLVMTypeRef type = LLVMFunctionType(own, &own, 1, false);
  LLVMValueRef nothing = LLVMGetInlineAsm(type, "", 0, constraints, strlen(constraints), stays,
                                          false, LLVMInlineAsmDialectATT, false);
  LLVMValueRef call = LLVMBuildCall2(emitter->builder, type, nothing, &value, 1, "");
  enum { NO_MEMORY = 0, ONLY_INACCESSIBLE_MEMORY = 3 << 2 };
  LLVMAddCallSiteAttribute(
      call, LLVMAttributeFunctionIndex,
      attribute(emitter, "memory", stays ? ONLY_INACCESSIBLE_MEMORY : NO_MEMORY));
  LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex, attribute(emitter, "nounwind", 0));
  return call;
}
