// Checks on sizes that cannot be made on entry, because the data decides a size or whether the
// check is reached at all.
#ifndef KILN_IR_NUMPY_LATE_CHECKS_H
#define KILN_IR_NUMPY_LATE_CHECKS_H

#include "ir/numpy/builder.h"

// Fails the call if the builder's path is taken and the condition, which uses no axis, is false.
void add_late_check(Builder *builder, const Expr *condition);

// Makes a stage safe to run where `relied_on`, which its accesses may need, is false.
void guard_unproved_accesses(Stage *stage, const Expr *relied_on);

// Makes the results among the stages from `first` on depend on the late checks among them.
void keep_late_checks(Builder *builder, int first);

#endif
