// Runs another program to its end.
#ifndef KILN_IR_SUPPORT_PROCESS_H
#define KILN_IR_SUPPORT_PROCESS_H

#include "ir/support/diagnostics.h"

typedef struct Process {
  const char *const *words; // up to a NULL; the first is the program's path
  Text input;
  double seconds; // after which it is killed, unless this is 0
} Process;

typedef struct Ending {
  int status; // as from `waitpid`
  bool is_late;
  Text output, errors;
} Ending;

// The texts are in the arena of the diagnostics. Fails if the program cannot be started.
Ending process_run(Process process, Diagnostics *diagnostics);

// "exits with 1", or "is ended by signal 11".
const char *ending_text(Arena *arena, const Ending *ending);

#endif
