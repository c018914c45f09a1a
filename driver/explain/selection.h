// How a kernel's plan was chosen, in words.
#ifndef KILN_DRIVER_EXPLAIN_SELECTION_H
#define KILN_DRIVER_EXPLAIN_SELECTION_H

#include "driver/explain/explanation.h"

// The choices, their price and the runner-up; none if the kernel had no choice. `first` is the
// number of an earlier kernel that is part of the same plan, or else -1.
Rows selection_rows(const Kernel *kernel, int first);

#endif
