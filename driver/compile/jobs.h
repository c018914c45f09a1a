// The same work for each of many units or kernels, on the pipeline's threads.
#ifndef KILN_DRIVER_COMPILE_JOBS_H
#define KILN_DRIVER_COMPILE_JOBS_H

#include "driver/pipeline.h"

// The passes and LLVM recurse deeply, and the default for a new thread can be small.
enum { STACK_BYTES = 16 << 20 };

// Works on the unit at a position. `own` is a copy of the pipeline whose diagnostics, arena and
// timings no other thread is using; the unit's context has the same ones meanwhile.
typedef void JobAction(Pipeline *own, int position, void *state);

// What the jobs allocate lasts as long as the pipeline's arena. Their messages are passed on in the
// order of the units, however many threads there are. Gives up at the end if any has failed.
void jobs_run(Pipeline *pipeline, Units units, JobAction *action, void *state);

// The same for jobs that have no unit of their own, and so may only read IR.
void jobs_run_any(Pipeline *pipeline, int count, JobAction *action, void *state);

#endif
