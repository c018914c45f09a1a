// The memory of a call's outputs and inouts, kept to be put back or compared with.
#ifndef KILN_DRIVER_CALL_RESULTS_H
#define KILN_DRIVER_CALL_RESULTS_H

#include "driver/call/call.h"

// A copy of each, by parameter. It includes the gaps of views, and the rows past a length.
const Array *call_save_results(const Call *call, Arena *arena);

void call_restore_results(const Call *call, const Array *saved);

// "'y' at [2]: got 1.5, wanted 1.25" for the first that does not agree with its copy, or NULL.
const char *call_compare_results(const Call *call, const Array *wanted, Arena *arena);

#endif
