// Hopper's tensor memory accelerator (TMA), and the mbarriers on which its copies complete.
#include "codegen/nvptx/nvptx.h"
#include "runtime/cuda.h"

enum { MAP_BYTES = TENSOR_MAP_WORDS * sizeof(uint64_t), MAP_ALIGNMENT = 64 };

// All of a kernel's maps are its last parameter. Only PTX names it, since LLVM would copy a
// parameter whose address is taken.
void declare_tensor_maps(const Emitter *emitter, LLVMValueRef function, int count) {
  static const char name[] = "byval";
  LLVMTypeRef bytes =
      LLVMArrayType2(llvm_type(emitter, SCALAR(TYPE_U8)), (uint64_t)count * MAP_BYTES);
  unsigned last = LLVMCountParams(function);
  LLVMAddAttributeAtIndex(
      function, last,
      LLVMCreateTypeAttribute(emitter->context,
                              LLVMGetEnumAttributeKindForName(name, sizeof name - 1), bytes));
  LLVMAddAttributeAtIndex(function, last, attribute(emitter, "align", MAP_ALIGNMENT));
}

static LLVMValueRef emit_map(const Emitter *emitter, const Instr *instr) {
  Instrs maps = routine_tensor_maps(emitter->arena, emitter->routine);
  int position = 0;
  while (maps.items[position] != instr)
    position++;
  const char *text = arena_format(
      emitter->arena, "mov.b64 $0, %s_param_%d;\n\tadd.s64 $0, $0, %d;\n\tcvta.param.u64 $0, $0;",
      gpu_kernel_name(emitter->arena, emitter->routine), emitter->routine->parameters.count + 1,
      position * MAP_BYTES);
  return emit_ptx(emitter, text, "=l", llvm_type(emitter, POINTER), NULL, 0);
}

static LLVMValueRef emit_tensor_copy(const Emitter *emitter, const Instr *instr) {
  LLVMValueRef arguments[3 + MAP_RANK];
  FOR_EACH (operand, instr->operands)
    arguments[operand_at] = operand_at == 0 || operand_at == 2
                                ? shared_address(emitter, operand)
                                : operand_value(emitter, instr, operand_at);
  return emit_ptx(
      emitter,
      "cp.async.bulk.tensor.4d.shared::cluster.global.tile.mbarrier::complete_tx::bytes "
      "[$0], [$1, {$3, $4, $5, $6}], [$2];",
      "r,l,r,r,r,r,r,~{memory}", NULL, arguments, COUNT_OF(arguments));
}

// `try_wait` gives up after a time of the hardware's choosing.
static LLVMValueRef emit_wait(const Emitter *emitter, const Instr *instr) {
  LLVMValueRef arguments[] = {shared_address(emitter, instr->operands.items[0]),
                              operand_value(emitter, instr, 1)};
  LLVMBasicBlockRef again = add_block(emitter, "wait");
  LLVMBasicBlockRef done = add_block(emitter, "arrived");
  LLVMBuildBr(emitter->builder, again);
  LLVMPositionBuilderAtEnd(emitter->builder, again);
  LLVMValueRef has_ended = emit_ptx(
      emitter, "mbarrier.try_wait.parity.shared::cta.b64 $0, [$1], $2;", "=b,r,r,~{memory}",
      llvm_type(emitter, SCALAR(TYPE_BOOL)), arguments, COUNT_OF(arguments));
  LLVMBuildCondBr(emitter->builder, has_ended, done, again);
  LLVMPositionBuilderAtEnd(emitter->builder, done);
  return has_ended;
}

static LLVMValueRef emit_on_mbarrier(const Emitter *emitter, const Instr *instr, const char *text) {
  LLVMValueRef arguments[] = {shared_address(emitter, instr->operands.items[0]),
                              llvm_int(emitter, TYPE_I32, (int64_t)instr->number, 1)};
  return emit_ptx(emitter, text, "r,n,~{memory}", NULL, arguments, COUNT_OF(arguments));
}

LLVMValueRef emit_tma(const Emitter *emitter, const Instr *instr) {
  switch (instr->opcode) {
  case OP_TENSOR_MAP:
    return emit_map(emitter, instr);
  case OP_TENSOR_COPY:
    return emit_tensor_copy(emitter, instr);
  case OP_MBARRIER_INIT:
    return emit_on_mbarrier(emitter, instr, "mbarrier.init.shared::cta.b64 [$0], $1;");
  case OP_MBARRIER_ARRIVE:
    return emit_on_mbarrier(emitter, instr,
                            instr->number ? "mbarrier.arrive.expect_tx.shared::cta.b64 _, [$0], $1;"
                                          : "mbarrier.arrive.shared::cta.b64 _, [$0];");
  case OP_MBARRIER_WAIT:
    return emit_wait(emitter, instr);
  default:
    return NULL;
  }
}
