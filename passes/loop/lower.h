// Schedules to loop IR.
#ifndef KILN_PASSES_LOOP_LOWER_H
#define KILN_PASSES_LOOP_LOWER_H

#include "ir/unit.h"

// Makes the unit's module: a routine for each kernel and variant, and the exported entry functions.
bool lower(Unit *unit);

// Removes the instructions whose values nothing uses.
bool sweep_instructions(Unit *unit);

// Where many kernels differ only in a few constant offsets, makes those their arguments.
bool pass_offsets(Unit *unit);

// Keeps the first of each set of equal kernels, and launches it in place of the others.
bool share_kernels(Unit *unit);

#endif
