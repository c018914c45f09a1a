// The primitives that multiply the parts of words.
#ifndef KILN_CODEGEN_X86_DOTS_H
#define KILN_CODEGEN_X86_DOTS_H

#include "codegen/llvm/emitter.h"

LLVMValueRef emit_dot(const Emitter *emitter, const Instr *instr);

LLVMValueRef emit_widen2(const Emitter *emitter, const Instr *instr);

#endif
