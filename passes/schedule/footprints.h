// Bounds inference, as in Halide: which elements some subscripts reach while a kernel's rows stand
// still and its other axes run.
#ifndef KILN_PASSES_SCHEDULE_FOOTPRINTS_H
#define KILN_PASSES_SCHEDULE_FOOTPRINTS_H

#include "ir/support/map.h"
#include "ir/tensor/stage.h"

// The numbers from `low` to `low + spread`. Only `low` may use the rows.
typedef struct Footprint {
  const Index *low, *spread;
} Footprint;

typedef struct FootprintFrame {
  Axes rows;
  Map blocks; // from each axis over one block, to its longest extent as an Index
} FootprintFrame;

typedef LIST(const Index *) Subscripts;

// Covers all the values of the subscripts that lie from 0 to before `extent`. Has no `low` if they
// come from data, or if the spread is not the same for all rows.
Footprint find_footprint(const FootprintFrame *frame, Subscripts subscripts, const Index *extent);

#endif
