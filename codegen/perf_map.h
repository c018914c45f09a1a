// Names for the code that the JIT loads, in the file where Linux's `perf` looks for them.
#ifndef KILN_CODEGEN_PERF_MAP_H
#define KILN_CODEGEN_PERF_MAP_H

#include <stdint.h>

#include "ir/support/diagnostics.h"

typedef struct CodeRange {
  uintptr_t begin, end;
} CodeRange;

bool perf_map_is_wanted(void); // KILN_PERF_MAP is 1

// Adds the functions of a loaded object, of which the one called `landmark` lies at `address`, and
// returns where they all lie. It is only a warning if the file cannot be written.
CodeRange perf_map_add(Text object, const char *landmark, uintptr_t address,
                       Diagnostics *diagnostics);

// The file cannot say when a name ends, so this keeps later code from where unloaded code was.
void perf_map_retire(CodeRange range);

#endif
