// The RuntimeConsts that a module reads.
#ifndef KILN_CODEGEN_LLVM_CONSTS_H
#define KILN_CODEGEN_LLVM_CONSTS_H

#include "codegen/const_object.h"
#include "codegen/llvm/emitter.h"

// Declares one of the current unit's, under its placeholder.
LLVMValueRef emit_const(const Emitter *emitter, int number);

// For the forms of code that no object can be merged into: LLVM's own, and assembly.
void link_consts(const Emitter *emitter, const ConstLinking *linking);

#endif
