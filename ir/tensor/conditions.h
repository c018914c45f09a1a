// The bridge between expressions, whose integers wrap, and the exact index algebra.
#ifndef KILN_IR_TENSOR_CONDITIONS_H
#define KILN_IR_TENSOR_CONDITIONS_H

#include "ir/index/prove.h"
#include "ir/tensor/expr.h"

// The values of an integer or bool type; a u64 is given no bounds.
Interval type_range(DType type);

// The index that an integer or bool expression equals, or NULL if it reads data or might wrap.
const Index *expr_as_index(const Expr *expr);

// Any integer expression as a subscript. What the algebra cannot follow becomes a value in it.
const Index *expr_to_subscript(const Expr *expr);
const Index *expr_as_opaque(const Expr *expr); // all of it as one value

// a < b, a <= b and a == b, as conditions.
const Expr *condition_less(const Index *a, const Index *b);
const Expr *condition_at_most(const Index *a, const Index *b);
const Expr *condition_equal(const Index *a, const Index *b);

// 0 <= subscript < extent, as one unsigned comparison, which stays true to its meaning even if the
// subscript wraps.
const Expr *condition_within(const Index *subscript, const Index *extent);

// A comparison of two indices. `within` is set, with PRIM_LT, for the result of `condition_within`.
typedef struct Comparison {
  Prim prim;
  const Index *left, *right;
  bool within;
} Comparison;

bool expr_as_comparison(const Expr *expr, Comparison *comparison);

// Whether the condition is the guard, which may be NULL, or a part that is joined by `and`.
bool includes_condition(const Expr *guard, const Expr *condition);

// Whether it uses only dimensions, attrs and pointers.
bool is_known_on_entry(const Expr *expr);

typedef enum Verdict { NEVER, ALWAYS, UNKNOWN } Verdict;

Verdict decide(const Facts *facts, const Expr *condition);

// Adds what follows for indices if `condition` has this value. A NULL condition adds nothing.
const Facts *facts_assume(const Facts *facts, const Expr *condition, bool value);

// Whether the subscripts are proved to lie in the tensor.
bool prove_in_bounds(const Facts *facts, const Tensor *tensor, const Index *const *subscripts);

#endif
