// The primitives that multiply the parts of words.
#ifndef KILN_CODEGEN_LLVM_DOTS_H
#define KILN_CODEGEN_LLVM_DOTS_H

#include "codegen/llvm/emitter.h"

// An intrinsic that takes a sum and two vectors, or only the vectors and leaves the addition to us.
typedef struct DotInstruction {
  const char *unit;
  int level, lanes;
  const char *name;
  bool is_overloaded; // by the types of its sum and of its parts
  bool commutes;
  // In place of a name, for what takes several instructions.
  LLVMValueRef (*emit)(const Emitter *emitter, LLVMValueRef a, LLVMValueRef b, LLVMValueRef sum);
} DotInstruction;

// With the first row that serves, up to one without a unit. NULL if there is none, or if the
// instruction is no dot product.
LLVMValueRef emit_dot_instruction(const Emitter *emitter, const Instr *instr,
                                  const DotInstruction *rows);

// Without such an instruction.
LLVMValueRef emit_dot_by_parts(const Emitter *emitter, const Instr *instr);

LLVMValueRef emit_widen2(const Emitter *emitter, const Instr *instr);

#endif
