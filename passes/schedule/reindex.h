// Walking the same points of a kernel by other axes, as a reshape does.
#ifndef KILN_PASSES_SCHEDULE_REINDEX_H
#define KILN_PASSES_SCHEDULE_REINDEX_H

#include "ir/schedule/schedule.h"

// Both lists have the same points, in row-major order.
typedef struct Reindexing {
  Axes from, to;
  // An index over `from` as one over `to`, or NULL if that would not be worth it.
  const Index *(*translate)(const struct Reindexing *reindexing, const Index *index);
} Reindexing;

// Says whether the kernel could be changed; if not, it is left as it was.
bool reindex_kernel(Kernel *kernel, const Reindexing *reindexing);

// Makes plain axes one, even if subscripts must then divide it. Says whether they now are one.
bool flatten_axes(Kernel *kernel, Axes axes);

#endif
