// From functions to units, which have a symbol and targets.
#ifndef KILN_DRIVER_COMPILE_UNITS_H
#define KILN_DRIVER_COMPILE_UNITS_H

#include "driver/pipeline.h"

// The name of the library that the first function was dumped from, or else one made of the stem of
// the first file's name, which may not be a usable one.
const char *pipeline_library_name(const Pipeline *pipeline, Functions functions, const char *path);

// Gives a dump these targets. Fails if it has variants for others.
void pipeline_retarget(Pipeline *pipeline, Unit *unit, Targets targets);

// The symbol of a function for CPUs, or of that for GPUs.
const char *pipeline_symbol(const char *library, const Function *function, bool is_gpu);

// For each function, a unit for the CPUs among the targets and one for the GPUs, where there are
// any. Each has a symbol of its own that starts with the library's name, and its tuned choices.
Units pipeline_make_units(Pipeline *pipeline, Functions functions, const char *library,
                          Targets targets);

// The same for one function, and targets of one kind.
Unit *pipeline_make_unit(Pipeline *pipeline, Function *function, const char *library,
                         Targets targets);

#endif
