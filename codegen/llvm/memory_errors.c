// LLVM's C API lacks the handlers for allocation, so they are named by their symbols.
#include "codegen/llvm/memory_errors.h"

#include <llvm-c/ErrorHandling.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "ir/support/memory.h"

typedef void BadAllocHandler(void *state, const char *reason, bool wants_report);

void install_bad_alloc_error_handler(BadAllocHandler *handler, void *state) __asm__(
    "_ZN4llvm31install_bad_alloc_error_handlerEPFvPvPKcbES0_");
void install_out_of_memory_new_handler(void) __asm__(
    "_ZN4llvm33install_out_of_memory_new_handlerEv");

static void end_without_memory(void *state, const char *reason, bool wants_report) {
  (void)state;
  (void)reason;
  (void)wants_report;
  out_of_memory();
}

// The JIT's linker reports a mapping that fails as a fatal error. LLVM ends the process after any
// other.
static void sort_fatal_error(const char *reason) {
  if (strstr(reason, "Unable to allocate"))
    out_of_memory();
  fprintf(stderr, "LLVM ERROR: %s\n", reason);
}

void llvm_catch_memory_errors(void) {
  install_bad_alloc_error_handler(end_without_memory, NULL);
  install_out_of_memory_new_handler();
  LLVMInstallFatalErrorHandler(sort_fatal_error);
}
