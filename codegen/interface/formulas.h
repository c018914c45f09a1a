// Sizes as text, in the manifest's grammar of expressions.
#ifndef KILN_CODEGEN_INTERFACE_FORMULAS_H
#define KILN_CODEGEN_INTERFACE_FORMULAS_H

#include "ir/unit.h"

// The bytes from a tensor's first element to the end of its last.
const char *bytes_formula(Arena *arena, const Param *param);

// Formulas that may use those before them as `part(0)` and so on.
typedef LIST(const char *) FormulaParts;

// The last is what a lowered unit's workspace query answers on a machine of this target, unless it
// fails. There are none if that needs more than the grammar has.
FormulaParts workspace_formula(Arena *arena, const Unit *unit, const Target *target);

#endif
