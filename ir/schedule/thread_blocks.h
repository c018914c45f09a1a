// The rules for loops with a count, and for the threads of a GPU's kernel. Each function gives one
// that is broken, or NULL.
#ifndef KILN_IR_SCHEDULE_THREAD_BLOCKS_H
#define KILN_IR_SCHEDULE_THREAD_BLOCKS_H

#include "ir/schedule/schedule.h"

// For a loop or leaf, once those around it are found to be right.
const char *thread_block_problem(const Target *target, const Kernel *kernel, Child child);

// For the locals that a stage reads, once the whole tree is.
const char *sharing_problem(const Kernel *kernel, const Stage *reader);

#endif
