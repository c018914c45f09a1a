// Keeps the memory busy while the core computes, or waits for another address.
#ifndef KILN_PASSES_SCHEDULE_PREFETCH_H
#define KILN_PASSES_SCHEDULE_PREFETCH_H

#include "passes/schedule/phases.h"
#include "passes/schedule/tiling.h"

// For a planned kernel whose phases run one after another for each point of `row`.
void prefetch_rows(Kernel *kernel, Phases phases, const Var *row);

// Fetches ahead the rows that a reduction gathers.
void prefetch_gathers(Kernel *kernel);

// Where a tile reads rows and writes columns, or the reverse, fetches the next line of each.
void prefetch_transposes(Kernel *kernel, Stages stages, Tiling tiling);

#endif
