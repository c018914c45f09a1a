// The index algebra: one normal form for shapes, subscripts and loop bounds. An index is a sum of
// products of atoms, in exact arithmetic. Indices are interned, so equal forms are equal pointers.
#ifndef KILN_IR_INDEX_INDEX_H
#define KILN_IR_INDEX_INDEX_H

#include "ir/context.h"

// No dimension is larger; entry functions check it.
#define MAX_DIMENSION (INT64_C(1) << 48)

typedef struct Index Index;
typedef struct Expr Expr;

// A symbol, which is fixed for a whole call, or an axis, which runs over its range. Either lies in
// [begin, end); a symbol's bound is NULL if it has none.
typedef struct Var {
  int id;
  const char *name;
  bool is_axis;
  bool is_length;  // a symbol that the data decides; none outlives the building of its function
  bool is_counter; // a symbol that is fixed only for one round of a loop
  const Index *begin, *end;
  const Index *index; // the variable alone
} Var;

typedef LIST(const Var *) Axes;

// Constant bounds, both included. The extremes of int64_t stand for no bound.
typedef struct Interval {
  int64_t low, high;
} Interval;

typedef enum AtomKind { ATOM_VAR, ATOM_VALUE, ATOM_DIV, ATOM_MOD, ATOM_MIN, ATOM_MAX } AtomKind;

// An atom's id is larger than that of every atom in its operands and bounds.
typedef struct Atom {
  AtomKind kind;
  int id;
  const Var *var;            // ATOM_VAR
  const Expr *value;         // ATOM_VALUE: an i64 that the algebra cannot see into
  const Index *left, *right; // the others
  Axes axes;
  Interval range;
} Atom;

typedef struct Term {
  int64_t coefficient;
  int degree;
  const Atom *const *factors; // by falling id
} Term;

struct Index {
  Ir *ir;
  int id;
  int count;
  const Term *items; // by falling factors, so that a constant comes last
  Axes axes;         // those that it depends on, by rising id
  Interval range;
  bool has_values;
};

const Var *symbol_create(Ir *ir, const char *name, Interval range);
const Var *length_symbol_create(const char *name, const Index *most);
const Var *counter_create(const char *name, const Index *end); // from 0
const Var *axis_create(const char *name, const Index *extent);
const Var *axis_between(const char *name, const Index *begin, const Index *end);
const Index *axis_extent(const Var *axis); // negative for some empty ranges
bool axis_is_from_data(const Var *axis);
bool axis_is_ragged(const Var *axis); // its range depends on data or on another axis
bool axis_is_plain(const Var *axis);  // it runs from 0 over a size that is known on entry

bool axis_is_called(const Var *axis, const char *name); // but for the suffix of a dump
bool axes_contain(Axes axes, const Var *axis);
bool axes_meet(Axes a, Axes b);
int axes_find(Axes axes, const Var *axis);     // its position, or -1
Axes axes_union(Arena *arena, Axes a, Axes b); // of two lists by rising id
Axes axes_among(Axes axes, Axes others);
Axes axes_without(Axes axes, Axes others);
bool axes_same(Axes a, Axes b); // in any order
Axes axes_of(const Var *axis);  // none for NULL
Axes axes_joined(Axes first, Axes second);
bool axes_are_ragged(Axes axes); // any of them
bool axes_are_plain(Axes axes);  // all of them
void axes_as_subscripts(Axes axes, const Index **subscripts);

// Constructors simplify with the ranges of variables and the context's facts. They fail with a
// diagnostic if a coefficient overflows.
const Index *index_constant(Ir *ir, int64_t value);
const Index *index_of_term(Ir *ir, Term term);
const Index *index_value(Ir *ir, const Expr *value, Axes axes, Interval range);
const Index *index_add(const Index *a, const Index *b);
const Index *index_sub(const Index *a, const Index *b);
const Index *index_mul(const Index *a, const Index *b);
const Index *index_plus(const Index *a, int64_t constant);
const Index *index_times(const Index *a, int64_t constant);
const Index *index_min(const Index *a, const Index *b);
const Index *index_max(const Index *a, const Index *b);

// Multiplied out, `(A + 2) * (B + 2) * ...` doubles with each axis. So in a long product these two,
// and `index_flatten`, keep each sum as one factor, `(A + 2) // 1`. The value is the same, but the
// form is not that of `index_mul`, and does not cancel against it.
const Index *index_product(Ir *ir, const Index *const *factors, int count);
const Index *index_times_size(const Index *a, const Index *size);

// Multiplies such factors out again, unless that gives too many terms.
const Index *index_multiplied_out(const Index *index);

// These floor. The divisor must be positive wherever the result is used.
const Index *index_div(const Index *a, const Index *b);
const Index *index_mod(const Index *a, const Index *b);
const Index *index_ceil_div(const Index *a, const Index *b);

// A quotient, remainder, minimum or maximum that is simplified only if both operands are constants.
const Index *index_verbatim(AtomKind kind, const Index *a, const Index *b);

// The quotient if `b` divides `a` as a polynomial, else NULL.
const Index *index_exact_div(const Index *a, const Index *b);

// The largest power of two, up to `most`, that divides both as polynomials.
const Index *index_common_power(const Index *a, const Index *b, int64_t most);

// Writes remainders as `a - b * (a // b)`, where the quotient then cancels against another term.
const Index *index_cancel_remainders(const Index *index);

// The row-major position of `subscripts` in `shape`.
const Index *index_flatten(Ir *ir, const Index *const *subscripts, const Index *const *shape,
                           int rank);

bool index_as_constant(const Index *index, int64_t *value);
bool index_is(const Index *index, int64_t value);
const Atom *index_as_atom(const Index *index); // NULL unless it is one atom alone
const Var *index_as_var(const Index *index);
bool index_uses(const Index *index, const Var *axis);
bool index_mentions(const Index *index, const Var *var); // or a symbol, outside of values
bool index_has_length(const Index *index);
bool index_is_fixed(const Index *index); // it is known on entry: it has no axes and no values

// Whether it has more than this many terms when it is written out, nested ones included.
bool index_is_longer(const Index *index, int terms);

// Whether its range is bounded far enough inside 64 bits that sums of a few cannot wrap.
bool index_fits(const Index *index);

// The change for each step along `var`, or NULL if that depends on `var`.
const Index *index_stride(const Index *index, const Var *var);

// Rebuilds an index with each variable and value replaced by `replace`'s result, unless NULL.
typedef const Index *IndexReplace(void *state, const Atom *leaf);
const Index *index_rewrite(const Index *index, IndexReplace *replace, void *state);

const Index *index_simplified(const Index *index); // anew, under the context's facts
// Does not reach into values; `rewrite_index` does.
const Index *index_substitute(const Index *index, const Var *var, const Index *replacement);

// Calls `visit` for each variable and value, however deep.
void index_visit(const Index *index, void (*visit)(void *state, const Atom *leaf), void *state);

// The value in wrapping arithmetic, given the leaves'. Sets `*overflowed` if anything wrapped.
typedef int64_t IndexLeaf(void *state, const Atom *leaf);
int64_t index_evaluate(const Index *index, IndexLeaf *leaf, void *state, bool *overflowed);

#endif
