// Questions about stores whose points may meet at one element.
#ifndef KILN_PASSES_SCHEDULE_SCATTERS_H
#define KILN_PASSES_SCHEDULE_SCATTERS_H

#include "ir/schedule/schedule.h"

// The store, if it is the whole kernel, has ordered axes, and reads only the element that it
// replaces; else NULL.
Stage *lone_scatter(const Kernel *kernel);

// A buffer as rows that are each written whole, as in `h[ids[i], k] += x[i, k]`. A row may be one
// element.
typedef struct Destination {
  const Index *row, *row_count;
  Axes along; // the store's axes that run along the row
} Destination;

Destination scatter_destination(const Stage *store);

// The place of a point among those of these plain axes.
const Index *point_number(Ir *ir, Axes axes);

#endif
