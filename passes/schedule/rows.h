// The plan `rows`.
#ifndef KILN_PASSES_SCHEDULE_ROWS_H
#define KILN_PASSES_SCHEDULE_ROWS_H

#include "ir/schedule/schedule.h"

enum { SHORT_AXIS = 15 }; // the most points that an open axis has in a case for few

// Cuts the reductions across rows into chunks. Returns the kernel that merges those, or NULL.
Kernel *split_rows(Schedule *schedule, Kernel *kernel, const Target *target);

void plan_row_loops(Kernel *kernel, const Target *target);

#endif
