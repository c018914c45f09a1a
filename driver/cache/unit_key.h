// All about a unit that can change its code, its header or its manifest, for the key of an entry.
#ifndef KILN_DRIVER_CACHE_UNIT_KEY_H
#define KILN_DRIVER_CACHE_UNIT_KEY_H

#include "codegen/compile.h"
#include "driver/pipeline.h"

// What a pipeline that has a cache does to every unit: its passes.
// Any other setting that can change the code, and is not kept in the IR, belongs here.
CacheKey pipeline_key(const Pipeline *pipeline);

// Of a unit that the pipeline has yet to lower. It has the types and shapes of the consts, and not
// their elements.
CacheKey unit_key(const Pipeline *pipeline, const Unit *unit, bool debug_info);

// Of all that a partition's code depends on.
CacheKey partition_key(const Cache *cache, const Partition *partition, CodeOptions options);

#endif
