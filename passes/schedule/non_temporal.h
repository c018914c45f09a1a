// Non-temporal stores.
#ifndef KILN_PASSES_SCHEDULE_NON_TEMPORAL_H
#define KILN_PASSES_SCHEDULE_NON_TEMPORAL_H

#include "ir/schedule/schedule.h"

// Marks the stores of a planned kernel that may, and says for which sizes they do.
void mark_non_temporal_stores(Kernel *kernel);

#endif
