// Directives about loops. They narrow the candidates: each planner is given the choices that they
// imply, and a plan whose loops still disobey is dropped. The plan `steered` takes them literally,
// so if that disobeys too, they cannot hold.
#ifndef KILN_PASSES_SCHEDULE_STEERED_H
#define KILN_PASSES_SCHEDULE_STEERED_H

#include "ir/schedule/schedule.h"

// steered.c
void plan_steered_loops(Kernel *kernel, const Target *target);

// obey.c
bool kernel_is_steered(const Kernel *kernel);

// The first directive of that kind in the stages, or the first that is about that axis. Or NULL.
const Directive *find_directive(Stages stages, DirectiveKind kind, const Var *axis);

// The axes, where those that an `order` names have traded places to suit it.
Axes in_steered_order(Stages stages, Axes axes);

ChoiceSet steered_choices(const Kernel *kernel, const Target *target);

// Gives the parallel loops of any plan the sizes, the order and the threads that are asked for.
void steer_items(Kernel *kernel);

// A directive that a planned kernel's loops do not meet, and why; or no directive.
typedef struct Breach {
  const Directive *directive;
  const char *reason;
} Breach;

Breach find_breach(const Kernel *kernel);

// Fails at a breach, and else takes away the directives, whose work is done.
void settle_directives(Kernel *kernel);

// The reverse: the directives that ask for the loops that a stage of a planned kernel has.
Directives directives_of_loops(const Kernel *kernel, const Stage *stage);

#endif
