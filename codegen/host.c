// The level and the cores come from the runtime, so that kiln and its libraries never disagree.
#include "codegen/host.h"

#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>

#include "runtime/runtime.h"

Target host_target(void) {
  Target target = target_of_level(HOST_ARCHITECTURE, RUNTIME_SYMBOL(cpu_level)());
  char *cpu_name = LLVMGetHostCPUName();
  Target cpu;
  // A virtual machine may hide some of its CPU's instructions.
  if (target_from_name(cpu_name, &cpu) && cpu.architecture == HOST_ARCHITECTURE) {
    target.tuning = cpu.tuning;
    target.name = cpu.level == target.level ? cpu.name : target.name;
  }
  LLVMDisposeMessage(cpu_name);
  return target;
}

int host_core_count(void) {
  return (int)RUNTIME_SYMBOL(workers)(NULL);
}

const char *host_llvm_version(Arena *arena) {
  unsigned major = 0, minor = 0, patch = 0;
  LLVMGetVersion(&major, &minor, &patch);
  return arena_format(arena, "%u.%u.%u", major, minor, patch);
}
