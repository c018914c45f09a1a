// Descriptions to running code, with the IR verified after every pass.
#ifndef KILN_TESTS_RANDOM_BUILD_H
#define KILN_TESTS_RANDOM_BUILD_H

#include "codegen/jit.h"

// Both give NULL after reporting an error. The description has one function.
Function *read_function(const char *yaml, Diagnostics *diagnostics);
Unit *lower_function(Function *function, Target target, const char *disabled_pass);

// A level's schedules and vector widths, in instructions that this machine has.
Target runnable_target(int level);

#endif
