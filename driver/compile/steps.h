// Takes units through the pipeline's passes.
#ifndef KILN_DRIVER_COMPILE_STEPS_H
#define KILN_DRIVER_COMPILE_STEPS_H

#include "driver/pipeline.h"

// The position among the passes of the last that the unit has been through, or -1.
int pipeline_last_step(const Pipeline *pipeline, const Unit *unit);

// Runs the passes that each unit has yet to go through.
void pipeline_lower(Pipeline *pipeline, Units units);

// The same for one of several, without checking that the ops to dump are among them.
void pipeline_lower_unit(Pipeline *pipeline, Unit *unit);

// The same, up to the pass at the position `last`. Fails if the unit is past that.
void pipeline_run_until(Pipeline *pipeline, Unit *unit, int last);

// Runs the pass of this name, which must be one of the pipeline's. Fails if it does not take the
// unit's level. The pass that leaves a level first runs those that are required at it, and those
// that mark for it.
void pipeline_run_pass(Pipeline *pipeline, Unit *unit, const char *name);

// Runs just the passes that warn of a function's checks and guards.
void pipeline_warn_of_conditions(Pipeline *pipeline, Unit *unit);

#endif
