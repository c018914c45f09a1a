// The loops that find this machine's limits. They are in assembly, so that the figures do not
// depend on how kiln itself was compiled. Each architecture has a file.
#ifndef KILN_DRIVER_BENCH_PEAK_LOOPS_H
#define KILN_DRIVER_BENCH_PEAK_LOOPS_H

#include "ir/target.h"

enum { STEP_BYTES = 256 }; // of one round of a pass

#define REPEAT(values, instruction) ".irp n," values "\n" instruction "\n.endr\n"

typedef void PeakLoop(char *at, int64_t count);

typedef struct Loops {
  PeakLoop *compute, *read, *write, *stream;
  int chains; // the multiply-adds in a round of `compute`
} Loops;

Loops loops_for(const Target *target);

#endif
