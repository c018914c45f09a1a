// What kiln finds out about the process that it runs in.
#ifndef KILN_CODEGEN_HOST_H
#define KILN_CODEGEN_HOST_H

#include "ir/target.h"

// The highest level that this machine runs, tuned for its CPU if kiln knows that.
Target host_target(void);

// The cores that the process may use.
int host_core_count(void);

const char *host_llvm_version(Arena *arena);

#endif
