// Functions as code in this process, with their consts.
#ifndef KILN_DRIVER_COMPILE_LOAD_H
#define KILN_DRIVER_COMPILE_LOAD_H

#include "codegen/jit.h"

typedef struct Pipeline Pipeline;
typedef struct WeightStore WeightStore;

// Of a unit as the frontend made it, through the pipeline's cache. The store must outlive the code.
Jit *load_through_cache(Pipeline *pipeline, Unit *unit, WeightStore *store);

// Of units that are lowered. The probe may be NULL, and so may the store, for one that lasts as
// long as the diagnostics' arena. NULL after reporting an error.
Jit *load_lowered(Units units, WeightStore *store, JitProbe *probe, Diagnostics *diagnostics);

#endif
