// Applies a rule to the expressions of kernels that may already have their loops.
#ifndef KILN_IR_SCHEDULE_REWRITE_H
#define KILN_IR_SCHEDULE_REWRITE_H

#include "ir/schedule/schedule.h"
#include "ir/tensor/rewrite.h"

// Says whether anything changed. The rule must keep each expression's value.
bool rewrite_kernels(Variant *variant, Rule *rule, void *state);

#endif
