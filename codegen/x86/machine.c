// The target is registered once for the process, since LLVM keeps its registry in globals.
#include "codegen/x86/machine.h"

#include <pthread.h>

#include "codegen/back_ends.h"

static void register_target(void) {
  back_ends_list();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
}

void x86_register(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, register_target);
}

LLVMTargetMachineRef x86_machine_create(LLVMCodeGenOptLevel level) {
  x86_register();
  return LLVMCreateTargetMachine(LLVMGetTargetFromName("x86-64"), "x86_64-unknown-linux-gnu",
                                 "x86-64", "", level, LLVMRelocPIC, LLVMCodeModelSmall);
}
