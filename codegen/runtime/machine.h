// How much of the machine the process may use. Whoever includes this defines _GNU_SOURCE.
#ifndef KILN_CODEGEN_RUNTIME_MACHINE_H
#define KILN_CODEGEN_RUNTIME_MACHINE_H

#include <sched.h>

#include "codegen/runtime/internal.h"

static inline int32_t at_most(int32_t limit, int64_t count) {
  return count < limit ? (int32_t)count : limit;
}

// Reads digits, or gives 0. Not strtol, whose symbol depends on the version of libc's headers.
static inline int64_t take_number(const char **at) {
  int64_t number = 0;
  for (; **at >= '0' && **at <= '9'; ++*at)
    number = at_most(INT32_MAX, 10 * number + (**at - '0'));
  return number;
}

// The cores that some thread of the process may run on. There are none if the system will not say.
void RUNTIME_SYMBOL(process_cores)(cpu_set_t *cores);

#endif
