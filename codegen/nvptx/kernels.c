// A routine as a PTX entry. It takes the address of the status word before its own parameters.
#include <llvm/Config/llvm-config.h>
#include <string.h>

#include "codegen/nvptx/nvptx.h"

const char *gpu_kernel_name(Arena *arena, const Routine *routine) {
  char *name = arena_format(arena, "%s", routine->name);
  for (char *dot = name; (dot = strchr(dot, '.'));)
    *dot = '_';
  return name;
}

static bool writes_through(const Block *block, const Instr *parameter) {
  FOR_EACH (instr, block->instrs) {
    for (int i = 0; i < 2 && instr->blocks[i]; i++)
      if (writes_through(instr->blocks[i], parameter))
        return true;
    if (instr->opcode != OP_STORE && instr->opcode != OP_ATOMIC)
      continue;
    const Instr *pointer = instr->operands.items[0];
    while (pointer->opcode == OP_ADVANCE)
      pointer = pointer->operands.items[0];
    if (pointer == parameter)
      return true;
  }
  return false;
}

// These give loads that go through the read-only cache, and may pass stores. A buffer that is
// written is not `noalias`, which would let its accesses pass barriers too.
static void mark_inputs(const Emitter *emitter, LLVMValueRef function, const Routine *routine) {
  FOR_EACH (parameter, routine->parameters)
    if (parameter->type.is_pointer && !writes_through(routine->body, parameter)) {
      LLVMAddAttributeAtIndex(function, parameter_at + 2, attribute(emitter, "noalias", 0));
      LLVMAddAttributeAtIndex(function, parameter_at + 2, attribute(emitter, "readonly", 0));
    }
}

// LLVM 21 made attributes of the annotations.
static void annotate(const Emitter *emitter, LLVMValueRef function, const char *attribute_name,
                     const char *key, int value) {
  if (LLVM_VERSION_MAJOR > 20) {
    add_text_attribute(emitter, function, attribute_name,
                       arena_format(emitter->arena, "%d", value));
    return;
  }
  LLVMContextRef context = emitter->context;
  LLVMMetadataRef parts[] = {LLVMValueAsMetadata(function),
                             LLVMMDStringInContext2(context, key, strlen(key)),
                             LLVMValueAsMetadata(llvm_int(emitter, TYPE_I32, value, 1))};
  LLVMAddNamedMetadataOperand(
      emitter->module, "nvvm.annotations",
      LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, parts, COUNT_OF(parts))));
}

// The threads of a large block must make do with fewer registers. Once it knows a block's size, the
// assembler would spill a little to fit one more, so that of a small block is left unsaid.
static void state_block_size(const Emitter *emitter, LLVMValueRef function, int threads) {
  enum { LARGEST_WITH_ALL_REGISTERS = 256 };
  if (threads <= LARGEST_WITH_ALL_REGISTERS)
    return;
  annotate(emitter, function, "nvvm.maxntid", "maxntidx", threads);
  annotate(emitter, function, "nvvm.minctasm", "minctasm", 1);
}

void emit_gpu_kernel(Emitter *emitter, const Routine *routine) {
  int maps = routine_tensor_maps(emitter->arena, routine).count;
  LIST(LLVMTypeRef) types = {0};
  PUSH(emitter->arena, types, llvm_type(emitter, POINTER));
  FOR_EACH (parameter, routine->parameters)
    PUSH(emitter->arena, types, llvm_type(emitter, parameter->type));
  if (maps)
    PUSH(emitter->arena, types, llvm_type(emitter, POINTER));
  LLVMTypeRef type =
      LLVMFunctionType(llvm_type(emitter, NO_VALUE), types.items, types.count, false);
  LLVMValueRef function = begin_function(emitter, gpu_kernel_name(emitter->arena, routine), type,
                                         true, routine->position);
  LLVMSetFunctionCallConv(function, LLVMPTXKernelCallConv);
  LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                          attribute(emitter, "convergent", 0));
  state_block_size(emitter, function, routine->threads);
  mark_inputs(emitter, function, routine);
  if (maps)
    declare_tensor_maps(emitter, function, maps);
  emit_body(emitter, routine, function, 1);
}

LLVMValueRef emit_gpu_return(const Emitter *emitter, LLVMValueRef status) {
  LLVMBuilderRef builder = emitter->builder;
  LLVMBasicBlockRef failed = add_block(emitter, "failed");
  LLVMBasicBlockRef done = add_block(emitter, "return");
  LLVMBuildCondBr(builder, LLVMBuildIsNotNull(builder, status, ""), failed, done);
  LLVMPositionBuilderAtEnd(builder, failed);
  LLVMBuildStore(builder, status, LLVMGetParam(LLVMGetBasicBlockParent(failed), 0));
  LLVMBuildBr(builder, done);
  LLVMPositionBuilderAtEnd(builder, done);
  return LLVMBuildRetVoid(builder);
}
