// Which routine runs each kernel of a lowered variant, and what the user calls its parts.
#ifndef KILN_DRIVER_EXPLAIN_LAUNCHES_H
#define KILN_DRIVER_EXPLAIN_LAUNCHES_H

#include "driver/names.h"
#include "ir/loop/loop.h"
#include "ir/schedule/schedule.h"

typedef struct KernelLaunch {
  Instr *instr;
  const Rounds *loop; // if the routine runs that whole loop; else NULL
  int first, last;    // its kernels, of which only such a loop has several
  int original;       // the first kernel that has the same routine
} KernelLaunch;

typedef LIST(KernelLaunch) KernelLaunches;

Routine *variant_routine(const Unit *unit, const Variant *variant);
KernelLaunches variant_launches(const Unit *unit, const Variant *variant);

Names kernel_origin_names(const Kernel *kernel);

// Tells apart the temporaries that have one name, as `conv` and `conv.1`.
void rename_temporaries(const Schedule *schedule);

#endif
