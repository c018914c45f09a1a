// From files of any kind to functions.
#ifndef KILN_DRIVER_READ_SOURCES_H
#define KILN_DRIVER_READ_SOURCES_H

#include "driver/pipeline.h"

// Reads it to its end, and keeps it as the file STANDARD_INPUT.
void pipeline_take_standard_input(Pipeline *pipeline);

// Reads descriptions, dumps, models, and kernel files or folders of them.
Functions pipeline_read(Pipeline *pipeline, Names paths);

// The unit that a function came in, or NULL unless it came from a dump.
Unit *pipeline_dump_of(const Pipeline *pipeline, const Function *function);

// Each gives a function that has been read once more, in a context of its own, and says nothing
// about it again. The second leaves the trunk and its function alone, so it is told the name.
Function *pipeline_twin_of(Pipeline *pipeline, const Function *function);
Function *pipeline_read_again(Pipeline *branch, const Pipeline *trunk, const Function *function,
                              const char *name);

#endif
