// LLVM's part of a build, kernel by kernel.
#ifndef KILN_DRIVER_COMPILE_KERNELS_H
#define KILN_DRIVER_COMPILE_KERNELS_H

#include "codegen/compile.h"
#include "driver/pipeline.h"

// As `compile_units`, but each partition is a job for the pipeline's threads, and has an entry in
// `cache`, which may be NULL. Gives up after an error.
Text compile_by_kernels(Pipeline *pipeline, Units units, CodeOptions options, Cache *cache);

#endif
