// What tells a tuning entry that its function has changed.
#ifndef KILN_DRIVER_TUNING_KEY_H
#define KILN_DRIVER_TUNING_KEY_H

#include "ir/tensor/function.h"

// A digest of a function as the frontend made it. It leaves out the doc, comments, layout, the
// names of temporaries and indices, and the data of consts.
const char *tuning_key(const Function *function);

#endif
