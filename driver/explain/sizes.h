// The numbers that the user gave for some of a function's symbols, and what follows from them.
#ifndef KILN_DRIVER_EXPLAIN_SIZES_H
#define KILN_DRIVER_EXPLAIN_SIZES_H

#include "driver/call/bind.h"
#include "ir/tensor/conditions.h"

// From each variable to a constant index. A zeroed one knows nothing.
typedef Map GivenSizes;

// The functions that have the given generics. Fails if a name is neither a generic nor a symbol of
// any function, or if none is left.
Functions sizes_select(Functions functions, Bindings bindings, Diagnostics *diagnostics);

// Ignores the names that the function lacks, and fails if a value does not suit its name.
GivenSizes sizes_create(const Function *function, Bindings bindings);

GivenSizes sizes_of_arguments(const Function *function, const Argument *arguments);

// UNKNOWN if no size was given. A NULL condition is true.
Verdict sizes_decide(GivenSizes sizes, const Expr *condition);

// False if the sizes do not decide it, or if it overflows.
bool sizes_evaluate(GivenSizes sizes, const Index *amount, int64_t *value);

const char *number_text(Arena *arena, int64_t number);  // 16,384
const char *estimate_text(Arena *arena, double number); // 16,000, with the two digits it deserves

// `4 * M * N`, or with the sizes `4 * M * N = 16,384`.
const char *sizes_amount_text(GivenSizes sizes, const Index *amount);

#endif
