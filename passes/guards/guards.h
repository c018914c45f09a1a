// The passes over guards and checks. A check goes only by proof, and the general variant always
// remains.
#ifndef KILN_PASSES_GUARDS_GUARDS_H
#define KILN_PASSES_GUARDS_GUARDS_H

#include "ir/unit.h"

// Makes a variant for each target and guard, in which the guard is a fact.
bool specialize(Unit *unit);

// Drops the guards and checks of the loads and stores that are proved to stay in bounds.
bool prove_accesses(Function *function);

#endif
