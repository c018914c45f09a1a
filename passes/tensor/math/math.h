// The passes that leave a target only primitives that it has instructions for. All but the first
// take planned kernels, so planners see functions and casts as they were written.
#ifndef KILN_PASSES_TENSOR_MATH_MATH_H
#define KILN_PASSES_TENSOR_MATH_MATH_H

#include "ir/unit.h"

// Takes the liberties of `--math fast`, before `expand_math` sees the functions that remain.
bool relax_math(Variant *variant);

// Replaces each mathematical function by basic primitives, to within 3.5 ULP. The formulas count on
// every operation being rounded as written, so no later pass may fuse or reassociate them.
bool expand_math(Variant *variant);

// Trades some divisions by constants for multiplications that give the same bits.
bool relieve_divider(Variant *variant);

// Runs after `expand_math`, and replaces the casts and roundings that the target lacks by exact
// equivalents. The only casts of half types that remain are to and from f32, if it has them.
bool legalize(Variant *variant);

// The same for one expression.
const Expr *expr_fast_math(const Expr *expr, const Target *target); // only at its root
const Expr *expr_expand_math(const Expr *expr, const Target *target);
const Expr *expr_legalize(const Expr *expr, const Target *target);
const Expr *expr_legalize_root(const Expr *expr, const Target *target);

// What `expand_math` or `legalize` will make of one node, with its operands as they are.
const Expr *expr_expand_root(const Expr *expr, const Target *target);

// An f32 `exp` or `exp2` by a GPU's own instruction. The error grows with the argument, so it suits
// the weights of a softmax, which are tiny where that is large. Anything else is given back.
const Expr *rough_exponential(const Expr *expr);

#endif
