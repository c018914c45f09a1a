// LLVM's list of back ends is global and has no lock. So all are listed before any is set up, and
// the list never grows while another thread searches it.
#include "codegen/backend.h"

#include <pthread.h>

static const Backend *const backends[] = {
    [ARCH_X86_64] = &x86_backend, [ARCH_AARCH64] = &aarch64_backend, [ARCH_NVPTX] = &nvptx_backend};

const Backend *backend_of(Architecture architecture) {
  return backends[architecture];
}

static void list_all(void) {
  for (int i = 0; i < COUNT_OF(backends); i++)
    backends[i]->list();
}

LLVMTargetRef backend_start(const Backend *backend) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, list_all);
  backend->set_up();
  return LLVMGetTargetFromName(backend->llvm_name);
}

LLVMTargetMachineRef cpu_machine_create(const Triple *triple, LLVMCodeGenOptLevel level) {
  const Backend *backend = backend_of(triple->architecture);
  return LLVMCreateTargetMachine(backend_start(backend), triple->llvm_name, backend->baseline, "",
                                 level, LLVMRelocPIC, LLVMCodeModelSmall);
}
