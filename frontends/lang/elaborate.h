// Syntax trees to tensor IR.
#ifndef KILN_FRONTENDS_LANG_ELABORATE_H
#define KILN_FRONTENDS_LANG_ELABORATE_H

#include "frontends/catalog.h"

int count_combinations(const OpSyntax *op);

// Appends a function for each combination of the op's generics, the last of which varies fastest.
// If the op has `grad`, each follows once more, with `gradients` to be found. Fails at the first
// mistake.
void elaborate_op(Op *exported, Functions *functions);

#endif
