// The kiln program.
#include "codegen/llvm/memory_errors.h"
#include "driver/cli/commands.h"
#include "driver/cli/messages.h"
#include "ir/support/memory.h"

// LLVM's own constructors allocate, so this runs before them.
__attribute__((constructor(101))) static void catch_memory_errors(void) {
  exit_when_out_of_memory(out_of_memory_message(false));
  llvm_catch_memory_errors();
}

int main(int argc, char **argv) {
  return run_command_line(argc > 0 ? argc - 1 : 0, argv + 1);
}
