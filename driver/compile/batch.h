// Code for units as the frontend made them, from the pipeline's cache or else from its passes and
// LLVM. So a unit may or may not be lowered afterwards. Neither the code nor the messages depend on
// the cache or on the number of threads. Each function gives up if any unit has an error.
#ifndef KILN_DRIVER_COMPILE_BATCH_H
#define KILN_DRIVER_COMPILE_BATCH_H

#include "codegen/compile.h"
#include "driver/cache/summary.h"
#include "driver/pipeline.h"

typedef LIST(MemoryFile) MemoryFiles;

// Units that are wanted in several forms, for which each is lowered once at most.
typedef struct Batch Batch;

Batch *batch_create(Pipeline *pipeline, Units units, const Triple *triple, bool debug_info);
Batch *batch_for_jit(Pipeline *pipeline, Units units);

const Triple *batch_triple(const Batch *batch);

// An object for each unit, each with an entry of its own.
const Text *batch_objects(Batch *batch);

// One module of all the units, as from `compile_units` or, for a GPU, `compile_gpu_kernels`.
// Its triple, and whether it has debug information, are the batch's choice.
Text batch_module(Batch *batch, CodeOptions options, const Target *gpu);

// Of the unit at a position. It comes with the code, so it costs least after that.
const Summary *batch_summary(Batch *batch, int position);

#endif
