// Runs compiled code on another machine.
#ifndef KILN_TESTS_RANDOM_ABROAD_H
#define KILN_TESTS_RANDOM_ABROAD_H

#include "tests/random/calls.h"
#include "tests/support/machines.h"

typedef struct RunAbroad {
  Run run;
  int threads;
  Edge edge;
} RunAbroad;

// Links the lowered unit into a program in the current folder, and has that make the calls. Gives
// them their statuses and results. Returns false after reporting an error.
bool run_abroad(const Machine *machine, Unit *unit, RunAbroad *runs, int count);

#endif
