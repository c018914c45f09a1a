// Gives the directives of an op's `schedule:` to the stages that its statements make.
#ifndef KILN_FRONTENDS_LANG_STEERING_H
#define KILN_FRONTENDS_LANG_STEERING_H

#include "frontends/lang/scope.h"

// Finds the assignments that the schedule is about, and refuses the names that have none.
void resolve_schedule(Diagnostics *diagnostics, OpSyntax *op);

// Comes after an assignment, before which the function had `first_stage` stages.
void steer_assignment(Scope *scope, const Statement *statement, int first_stage);

#endif
