// Other threads may be anywhere, so nothing is flushed and no handler of `atexit` runs.
#include "ir/support/memory.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "ir/support/staging.h"

static const char *programs_message;

void out_of_memory(void) {
  static atomic_flag is_ending = ATOMIC_FLAG_INIT;
  staging_abandon_all();
  while (atomic_flag_test_and_set(&is_ending))
    pause();
  fputs(programs_message ? programs_message : "kiln: out of memory\n", stderr);
  if (programs_message)
    _exit(EXIT_FAILURE);
  abort();
}

void exit_when_out_of_memory(const char *message) {
  programs_message = message;
}
