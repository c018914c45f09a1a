// The algebra's own arithmetic. These give NULL where a result is too large, and pass NULL on, so
// that a search for a proof can give up quietly.
#ifndef KILN_IR_INDEX_POLYNOMIAL_H
#define KILN_IR_INDEX_POLYNOMIAL_H

#include "ir/index/index.h"

// a + factor * b
const Index *polynomial_add(const Index *a, const Index *b, int64_t factor);
const Index *polynomial_mul(const Index *a, const Index *b);

// The low end of the range of `a - b`, which is not made. If it is negative, it may be lower.
int64_t lowest_difference(const Index *a, const Index *b);

// Interns an atom, whose id is ignored, and gives it as an index.
const Index *polynomial_of_atom(Ir *ir, Atom atom);

// A quotient or remainder as one atom.
const Index *division_atom(AtomKind kind, const Index *a, const Index *b);

// A product of sizes with more terms than this is not multiplied out.
enum { LONG_PRODUCT = 32 };

// A sum that is known on entry, as one atom: `sum // 1`. Any other index is returned as it is.
const Index *as_one_factor(const Index *index);
bool is_kept_sum(const Atom *atom);

// A remainder, written as `a - b * (a // b)`.
const Index *remainder_by_quotient(const Atom *remainder);

// The same for each appearance of it in an index.
const Index *expand_remainder(const Index *index, const Atom *remainder);

// The `c` of `index = c * atom + rest`, where no term of `rest` has the atom as a factor.
const Index *polynomial_coefficient(const Index *index, const Atom *atom);

// Divides terms; false if the quotient is no term.
bool term_divide(Arena *arena, Term dividend, Term divisor, Term *quotient);

// Turns NULL into a diagnostic.
const Index *polynomial_or_fail(Ir *ir, const Index *index);

Interval interval_add(Interval a, Interval b);
int64_t floor_divide(int64_t a, int64_t b);

#endif
