// The planner for a CPU's kernel that sorts.
#ifndef KILN_PASSES_SCHEDULE_SORTS_H
#define KILN_PASSES_SCHEDULE_SORTS_H

#include "ir/schedule/schedule.h"

// Does nothing, and returns false, if the kernel has no sort.
bool plan_sort(Kernel *kernel, const Target *target);

#endif
