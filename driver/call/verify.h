// Holds compiled code to the interpreter on one call, and finds the pass at fault if they differ.
#ifndef KILN_DRIVER_CALL_VERIFY_H
#define KILN_DRIVER_CALL_VERIFY_H

#include "driver/call/call.h"
#include "driver/pipeline.h"

// Lowers and calls `unit`, and returns the status if that and every result agree with what the
// interpreter makes of `reference`, which may be the same unit. Otherwise fails, and names the
// first pass after which they do not.
int verify_call(Pipeline *pipeline, Unit *unit, const Unit *reference, const Call *call);

#endif
