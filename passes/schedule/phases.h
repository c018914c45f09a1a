// The passes that a kernel makes over each of its rows.
#ifndef KILN_PASSES_SCHEDULE_PHASES_H
#define KILN_PASSES_SCHEDULE_PHASES_H

#include "ir/schedule/schedule.h"

// Stages that share their loops, over the same axes besides the rows.
typedef struct Phase {
  Stages stages;
  Axes axes;
} Phase;

typedef LIST(Phase) Phases;

// Puts each stage in the earliest phase that its inputs allow.
Phases find_phases(Stages stages, Axes rows);

#endif
