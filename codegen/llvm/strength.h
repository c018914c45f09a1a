// What LLVM's loop strength reduction gets to see.
#ifndef KILN_CODEGEN_LLVM_STRENGTH_H
#define KILN_CODEGEN_LLVM_STRENGTH_H

#include "codegen/llvm/emitter.h"

// Whether LLVM is to reduce the loop. If not, its counter must pass through `hide_integer`.
bool is_worth_reducing(const Instr *loop);

// The same i64, but LLVM cannot see where it comes from. It takes no instruction.
LLVMValueRef hide_integer(const Emitter *emitter, LLVMValueRef value);

// The long sums from outside that a loop should see only through `hide_integer`.
Instrs invariants_to_hide(const Emitter *emitter, const Instr *loop);

#endif
