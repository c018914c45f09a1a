// What the emitter does for a GPU's kernels alone.
#ifndef KILN_CODEGEN_NVPTX_NVPTX_H
#define KILN_CODEGEN_NVPTX_NVPTX_H

#include <llvm-c/TargetMachine.h>

#include "codegen/llvm/emitter.h"

// backend.c
LLVMTargetMachineRef nvptx_machine_create(const Target *target, int most_parameters);

// kernels.c
const char *gpu_kernel_name(Arena *arena, const Routine *routine); // in PTX
void emit_gpu_kernel(Emitter *emitter, const Routine *routine);
LLVMValueRef emit_gpu_return(const Emitter *emitter, LLVMValueRef status);

// instructions.c
bool emit_gpu_instr(Emitter *emitter, const Instr *instr, LLVMValueRef *value);
// LLVM keeps these in order, and under the branches that they stand in. A NULL `result` is none.
LLVMValueRef emit_ptx(const Emitter *emitter, const char *text, const char *constraints,
                      LLVMTypeRef result, LLVMValueRef *arguments, int count);
// The offset in the block's shared memory, as an i32.
LLVMValueRef shared_address(const Emitter *emitter, const Instr *pointer);

// shorts.c. Appends the PTX, with other instructions for those that NVIDIA assembles wrongly.
void widen_shorts(const char *ptx, Text *out);

// tma.c
void declare_tensor_maps(const Emitter *emitter, LLVMValueRef function, int count);
LLVMValueRef emit_tma(const Emitter *emitter, const Instr *instr); // NULL for other instructions

// wgmma.c
void emit_wgmma(const Emitter *emitter, const Instr *instr);

#endif
