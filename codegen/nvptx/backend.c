// LLVM's NVPTX back end. It picks the oldest version of PTX that has the GPU, which the most
// drivers can read, unless a kernel's parameters or instructions need a newer one.
#include <llvm-c/Target.h>
#include <pthread.h>

#include "codegen/nvptx/nvptx.h"

static void set_up_once(void) {
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
}

static void set_up(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, set_up_once);
}

const Backend nvptx_backend = {.llvm_name = "nvptx64",
                               .list = LLVMInitializeNVPTXTargetInfo,
                               .set_up = set_up,
                               .emit = emit_gpu_instr,
                               .same_register = "=l,0"};

// Parameters of over 4 KiB came with PTX 8.1, which is newer than the `isa` of every target, and
// products of fp8 with 8.4.
LLVMTargetMachineRef nvptx_machine_create(const Target *target, int most_parameters) {
  bool needs_more_room = most_parameters >= 4096 / (int)sizeof(uint64_t);
  bool has_fp8 = matrix_unit_for(target->units, WARP_THREADS, TYPE_F8E4M3, TYPE_F8E4M3);
  return LLVMCreateTargetMachine(backend_start(&nvptx_backend), "nvptx64-nvidia-cuda", target->isa,
                                 has_fp8           ? "+ptx84"
                                 : needs_more_room ? "+ptx81"
                                                   : "",
                                 LLVMCodeGenLevelDefault, LLVMRelocDefault, LLVMCodeModelDefault);
}
