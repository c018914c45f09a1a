// Loads and stores, which are aligned only to their element unless they say more. Where a CPU has
// no masked access, LLVM would branch for each lane; a partial vector instead passes through the
// stack in a few pieces.
#include <llvm/Config/llvm-config.h>

#include "codegen/llvm/emitter.h"

typedef struct MemoryOperands {
  const Emitter *emitter;
  Type type; // in memory
  LLVMValueRef address, active;
  bool is_scattered, is_counted;
} MemoryOperands;

static MemoryOperands locate(const Emitter *emitter, const Instr *instr, Type type, int active) {
  if (type.element == TYPE_BOOL)
    type.element = TYPE_U8;
  LLVMValueRef offset = operand_value(emitter, instr, 1);
  LLVMTypeRef element = llvm_type(emitter, (Type){type.element, 1, type.is_pointer});
  return (MemoryOperands){
      emitter,
      type,
      LLVMBuildGEP2(emitter->builder, element, operand_value(emitter, instr, 0), &offset, 1, ""),
      operand_value(emitter, instr, active),
      instr->operands.items[1]->type.lanes > 1,
      active < instr->operands.count && instr->operands.items[active]->type.lanes == 1};
}

static LLVMValueRef aligned(LLVMValueRef instruction, MemoryOperands access) {
  LLVMSetAlignment(instruction, type_bytes(access.type.element));
  return instruction;
}

static LLVMValueRef aligned_as_stated(LLVMValueRef instruction, MemoryOperands access,
                                      const Instr *instr) {
  aligned(instruction, access);
  if (instr->alignment)
    LLVMSetAlignment(instruction, instr->alignment);
  return instruction;
}

// Without lane masks, a masked store is slower than the pieces.
static bool goes_in_pieces(MemoryOperands access, bool is_store) {
  const Target *target = access.emitter->routine->target;
  if (!access.is_counted || access.is_scattered ||
      (target && (target->has_lane_masks || target->is_gpu)))
    return false;
  bool can_mask = target && target->has_masked_loads && type_bytes(access.type.element) >= 4;
  return is_store || !can_mask || LLVMIsConstant(access.active);
}

// Copies the active elements, a power of two at a time.
static void copy_in_pieces(MemoryOperands access, LLVMValueRef to, LLVMValueRef from) {
  const Emitter *emitter = access.emitter;
  LLVMBuilderRef builder = emitter->builder;
  LLVMTypeRef element = llvm_type(emitter, SCALAR(access.type.element));
  for (int piece = access.type.lanes; piece; piece /= 2) {
    LLVMBasicBlockRef copy = add_block(emitter, "piece");
    LLVMBasicBlockRef next = add_block(emitter, "next");
    LLVMValueRef bit =
        LLVMBuildAnd(builder, access.active, llvm_int(emitter, TYPE_I64, piece, 1), "");
    LLVMValueRef done = LLVMBuildAnd(builder, access.active,
                                     llvm_int(emitter, TYPE_I64, INT64_C(-2) * piece, 1), "");
    LLVMBuildCondBr(builder, LLVMBuildIsNotNull(builder, bit, ""), copy, next);
    LLVMPositionBuilderAtEnd(builder, copy);
    LLVMValueRef source = LLVMBuildGEP2(builder, element, from, &done, 1, "");
    LLVMValueRef part = aligned(
        LLVMBuildLoad2(builder, llvm_type(emitter, VECTOR(access.type.element, piece)), source, ""),
        access);
    aligned(LLVMBuildStore(builder, part, LLVMBuildGEP2(builder, element, to, &done, 1, "")),
            access);
    LLVMBuildBr(builder, next);
    LLVMPositionBuilderAtEnd(builder, next);
  }
}

static LLVMValueRef spill(MemoryOperands access, LLVMValueRef value) {
  LLVMValueRef slot = emit_alloca(access.emitter, LLVMTypeOf(value), 16);
  aligned(LLVMBuildStore(access.emitter->builder, value, slot), access);
  return slot;
}

static LLVMValueRef mask_of(MemoryOperands access) {
  const Emitter *emitter = access.emitter;
  if (!access.is_counted)
    return access.active ? access.active : llvm_int(emitter, TYPE_BOOL, 1, access.type.lanes);
  LLVMValueRef count =
      LLVMBuildTrunc(emitter->builder, access.active, llvm_type(emitter, SCALAR(TYPE_I32)), "");
  return LLVMBuildICmp(emitter->builder, LLVMIntSLT,
                       llvm_sequence(emitter, TYPE_I32, NULL, access.type.lanes),
                       emit_splat(emitter, count, access.type.lanes), "");
}

// Loads if `value` is NULL.
static LLVMValueRef emit_masked(MemoryOperands access, LLVMValueRef value) {
  static const char *const names[2][2] = {{"llvm.masked.load", "llvm.masked.gather"},
                                          {"llvm.masked.store", "llvm.masked.scatter"}};
  const Emitter *emitter = access.emitter;
  LLVMTypeRef overloads[] = {llvm_type(emitter, access.type), LLVMTypeOf(access.address)};
  LLVMValueRef arguments[4];
  int count = 0;
  if (value)
    arguments[count++] = value;
  arguments[count++] = access.address;
  if (LLVM_VERSION_MAJOR < 22) // later, the alignment is an attribute of the address
    arguments[count++] = llvm_int(emitter, TYPE_I32, type_bytes(access.type.element), 1);
  LLVMValueRef mask = mask_of(access);
  if (!value && !access.is_scattered && emitter->backend->load_mask)
    mask = emitter->backend->load_mask(emitter, access.type, mask);
  if (value && !access.is_scattered && emitter->backend->store_mask)
    mask = emitter->backend->store_mask(emitter, access.type, mask);
  arguments[count++] = mask;
  if (!value)
    arguments[count++] = LLVMConstNull(overloads[0]);
  LLVMValueRef call = emit_call(
      emitter, intrinsic(emitter, names[value != NULL][access.is_scattered], overloads, 2),
      arguments, count);
  if (LLVM_VERSION_MAJOR >= 22)
    LLVMAddCallSiteAttribute(call, value ? 2 : 1,
                             attribute(emitter, "align", type_bytes(access.type.element)));
  return call;
}

// Without lane masks, a gather instruction is seldom faster than loads, and none takes narrow
// elements.
static bool goes_lane_by_lane(const Emitter *emitter, const Instr *load) {
  const Target *target = emitter->routine->target;
  return load->operands.count == 2 && load->operands.items[1]->type.lanes > 1 && target &&
         !target->is_gpu && (!target->has_lane_masks || type_bytes(load->type.element) < 4);
}

// LLVM would work out a vector of addresses, where the addressing of each load does that for
// nothing.
static LLVMValueRef load_lane_by_lane(MemoryOperands access, LLVMValueRef pointer,
                                      LLVMValueRef offsets) {
  const Emitter *emitter = access.emitter;
  LLVMBuilderRef builder = emitter->builder;
  LLVMTypeRef element = llvm_type(emitter, SCALAR(access.type.element));
  LLVMValueRef vector = LLVMGetPoison(llvm_type(emitter, access.type));
  for (int i = 0; i < access.type.lanes; i++) {
    LLVMValueRef lane = llvm_int(emitter, TYPE_I32, i, 1);
    LLVMValueRef offset = LLVMBuildExtractElement(builder, offsets, lane, "");
    LLVMValueRef address = LLVMBuildGEP2(builder, element, pointer, &offset, 1, "");
    vector = LLVMBuildInsertElement(
        builder, vector, aligned(LLVMBuildLoad2(builder, element, address, ""), access), lane, "");
  }
  return vector;
}

LLVMValueRef emit_load(const Emitter *emitter, const Instr *instr) {
  MemoryOperands access = locate(emitter, instr, instr->type, 2);
  LLVMTypeRef type = llvm_type(emitter, access.type);
  if (goes_in_pieces(access, false)) {
    LLVMValueRef slot = spill(access, LLVMConstNull(type));
    copy_in_pieces(access, slot, access.address);
    access.address = slot;
    access.active = NULL;
  }
  LLVMValueRef value =
      goes_lane_by_lane(emitter, instr)
          ? load_lane_by_lane(access, operand_value(emitter, instr, 0),
                              operand_value(emitter, instr, 1))
      : access.active || access.is_scattered
          ? emit_masked(access, NULL)
          : aligned_as_stated(LLVMBuildLoad2(emitter->builder, type, access.address, ""), access,
                              instr);
  return instr->type.element == TYPE_BOOL ? LLVMBuildIsNotNull(emitter->builder, value, "") : value;
}

void emit_store(const Emitter *emitter, const Instr *instr) {
  MemoryOperands access = locate(emitter, instr, instr->operands.items[2]->type, 3);
  LLVMValueRef value = LLVMBuildZExtOrBitCast(emitter->builder, operand_value(emitter, instr, 2),
                                              llvm_type(emitter, access.type), "");
  if (goes_in_pieces(access, true))
    copy_in_pieces(access, access.address, spill(access, value));
  else if (access.active || access.is_scattered)
    emit_masked(access, value);
  else
    aligned_as_stated(LLVMBuildStore(emitter->builder, value, access.address), access, instr);
}

LLVMValueRef emit_prefetch(const Emitter *emitter, LLVMValueRef address) {
  enum { TO_READ = 0, INTO_SECOND_CACHE = 2, DATA = 1 };
  LLVMTypeRef pointer = LLVMTypeOf(address);
  LLVMValueRef arguments[] = {address, llvm_int(emitter, TYPE_I32, TO_READ, 1),
                              llvm_int(emitter, TYPE_I32, INTO_SECOND_CACHE, 1),
                              llvm_int(emitter, TYPE_I32, DATA, 1)};
  return emit_call(emitter, intrinsic(emitter, "llvm.prefetch", &pointer, 1), arguments,
                   COUNT_OF(arguments));
}

void emit_stream(const Emitter *emitter, LLVMValueRef address, LLVMValueRef value) {
  LLVMContextRef context = emitter->context;
  LLVMValueRef store = LLVMBuildStore(emitter->builder, value, address);
  LLVMMetadataRef one = LLVMValueAsMetadata(llvm_int(emitter, TYPE_I32, 1, 1));
  LLVMSetAlignment(store, STREAM_ALIGNMENT);
  LLVMSetMetadata(store, LLVMGetMDKindIDInContext(context, "nontemporal", sizeof "nontemporal" - 1),
                  LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, &one, 1)));
}
