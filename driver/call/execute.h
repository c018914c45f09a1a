// Makes a call of a unit, by the interpreter or by compiled code.
#ifndef KILN_DRIVER_CALL_EXECUTE_H
#define KILN_DRIVER_CALL_EXECUTE_H

#include "driver/call/call.h"
#include "driver/pipeline.h"

// Of a condition on symbols and attrs. NULL is true.
bool holds_on_entry(const Function *function, const Expr *condition, const Argument *arguments);

// The variant that this machine would run for the arguments, or NULL if it has none of the targets.
Variant *variant_to_run(const Unit *unit, const Argument *arguments);

// Interprets the function, or the variant that this machine would run, and returns the status.
// Fails if the unit is past the tensor IR.
int interpret_unit(const Unit *unit, const Argument *arguments);

const size_t *argument_bytes(const Call *call, Arena *arena); // by parameter

// Fails if the status blames the machine, or the driver has given an `error`.
void fail_if_device_failed(const Unit *unit, int status, int32_t error);

// Compiles a unit in memory, through the pipeline's cache, calls it, and returns the status. A GPU
// unit works on copies of the arrays, and fails if the machine or its driver is at fault.
int call_unit(Pipeline *pipeline, Unit *unit, const Call *call);

#endif
