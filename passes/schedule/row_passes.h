// The passes that a kernel makes over each row, without the locals between them.
#ifndef KILN_PASSES_SCHEDULE_ROW_PASSES_H
#define KILN_PASSES_SCHEDULE_ROW_PASSES_H

#include "ir/schedule/schedule.h"

// Recomputes the maps that a later pass over a row reads, so that they need not be kept.
void recompute_across_phases(Kernel *kernel);

// Whether nothing but one value for each row goes from one phase to another.
bool streams_its_rows(const Kernel *kernel);

// Whether it makes one pass over each row, and after that only finishes the results.
bool makes_one_pass(const Kernel *kernel);

// Kernels that each make one pass, and meet in temporaries.
Kernels cut_into_passes(Schedule *schedule, Kernel *kernel);

// The same with every axis as a row, so that threads can share one long row. It takes a kernel of
// maps and reductions that then stores only a few values for each row.
bool can_share_rows(const Kernel *kernel);
Kernels share_rows(Schedule *schedule, Kernel *kernel);

#endif
