// Syntax trees to tensor IR.
#ifndef KILN_FRONTENDS_LANG_ELABORATE_H
#define KILN_FRONTENDS_LANG_ELABORATE_H

#include "frontends/lang/syntax.h"
#include "ir/tensor/function.h"

// Appends a function for each combination of the op's generics, the last of which varies fastest.
// `ops` has the name of each op in the file. Fails at the first mistake.
void elaborate_op(Diagnostics *diagnostics, const OpSyntax *op, const Map *ops,
                  Functions *functions);

#endif
