// DWARF line tables that point into the description. The functions after the first do nothing for
// an emitter that has not had `debug_start`.
#ifndef KILN_CODEGEN_LLVM_DEBUG_H
#define KILN_CODEGEN_LLVM_DEBUG_H

#include "codegen/llvm/emitter.h"

// The module is named after the position's file.
void debug_start(Emitter *emitter, Position position);

// Describes a function that has just been begun, and puts the builder at its position.
void debug_describe(Emitter *emitter, LLVMValueRef function, Position position);

// Gives the position to the instructions that are built from now on.
void debug_locate(const Emitter *emitter, Position position);

void debug_finish(const Emitter *emitter);

// Copies assembly, with each `.file 1 "FOLDER" "NAME"` as `.file 1 "FOLDER/NAME"`. GNU as takes the
// first form only for DWARF 5.
void debug_join_paths(const char *assembly, Text *out);

#endif
