// The passes over guards and checks. A check goes only by proof, and the general variant always
// remains.
#ifndef KILN_PASSES_GUARDS_GUARDS_H
#define KILN_PASSES_GUARDS_GUARDS_H

#include "ir/unit.h"

// Drops the checks on entry, and the parts of them, that follow from the checks before.
bool prune_checks(Unit *unit);

// Drops the parts of guards that are settled or implied, and with a warning the guards that can
// never be the first to match.
bool prune_guards(Unit *unit);

// Gives each alternative of a guard, such as each size of `N in (768, 1024)`, a guard of its own.
bool split_guards(Unit *unit);

// Makes a variant for each target and guard, in which the guard is a fact.
bool specialize(Unit *unit);

// Drops the guards and checks of the loads that are proved to stay in bounds.
bool prove_accesses(Function *function);

// Computes positions and subscripts from data in 32 bits, where they are proved to fit.
bool narrow_indices(Function *function);
Stages narrow_indices_in(Stages all, bool *changed);

#endif
