// The steps that take a CPU's kernel from its choices to its loops. Each is a pass of its own, and
// the pass `choose` runs them all on a copy of the kernel to price a candidate.
#ifndef KILN_PASSES_SCHEDULE_STEPS_H
#define KILN_PASSES_SCHEDULE_STEPS_H

#include "ir/schedule/schedule.h"

// Makes it the context's trial, with these choices given. The caller ends it by clearing that.
void start_trial(Trial *trial, const Kernel *kernel, ChoiceSet given);

// Settles the kind of plan, and a contraction's axes, in the kernel's choices.
void settle_structure(Kernel *kernel);

// Runs the later steps, and adds the kernel and any that come of it to the variant's schedule.
void finish_plan(Variant *variant, Kernel *kernel);

#endif
