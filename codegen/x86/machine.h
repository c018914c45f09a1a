// LLVM's x86-64 back end.
#ifndef KILN_CODEGEN_X86_MACHINE_H
#define KILN_CODEGEN_X86_MACHINE_H

#include <llvm-c/TargetMachine.h>

// Lets LLVM find the back end, however often it is called.
void x86_register(void);

// Makes position-independent code for the baseline; each kernel names its own ISA.
LLVMTargetMachineRef x86_machine_create(LLVMCodeGenOptLevel level);

#endif
