// LLVM's NVPTX back end. It picks the oldest version of PTX that has the GPU, which the most
// drivers can read, unless a kernel's parameters need a newer one.
#include <llvm-c/Target.h>
#include <pthread.h>

#include "codegen/back_ends.h"
#include "codegen/nvptx/nvptx.h"

static void register_target(void) {
  back_ends_list();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
}

// Parameters of over 4 KiB came with PTX 8.1, which is newer than the `isa` of every target.
LLVMTargetMachineRef nvptx_machine_create(const Target *target, int most_parameters) {
  bool needs_more_room = most_parameters >= 4096 / (int)sizeof(uint64_t);
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, register_target);
  return LLVMCreateTargetMachine(LLVMGetTargetFromName("nvptx64"), "nvptx64-nvidia-cuda",
                                 target->isa, needs_more_room ? "+ptx81" : "",
                                 LLVMCodeGenLevelDefault, LLVMRelocDefault, LLVMCodeModelDefault);
}
