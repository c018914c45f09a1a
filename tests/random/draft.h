// A description while it is being generated. Every float in it is a whole number that f32 holds, or
// NaN, so that no order of adding and no fusing can change a bit; `bound` keeps track of that.
#ifndef KILN_TESTS_RANDOM_DRAFT_H
#define KILN_TESTS_RANDOM_DRAFT_H

#include "ir/types.h"
#include "tests/random/checker.h"

enum { MOST_AXES = 4, EXACT_LIMIT = 1 << 24 };

// Extents with the same text are equal.
typedef struct Extent {
  const char *text;
  int constant;     // or 0 if it is not known
  bool is_declared; // it may stand in an argument's type
} Extent;

typedef struct Shape {
  Extent items[2 * MOST_AXES];
  int count;
} Shape;

// An expression, of single numbers or of tensors.
typedef struct Formula {
  const char *text;
  DType type;
  double bound; // of its magnitude
} Formula;

typedef struct Value {
  Formula formula; // its name
  Shape shape;
  bool is_argument, is_inout, is_used, is_output, is_steered;
} Value;

typedef struct Draft {
  Arena *arena;
  Dice dice;
  DType usual_type;
  int fixed_in_8;   // how many extents are constants
  int inout_rarity; // one in this many arguments is an inout
  LIST(Value *) values;
  LIST(Extent) extents;
  LIST(Extent) loose_extents;    // only checks on entry relate them to the others
  LIST(const char *) conditions; // on optional inputs and attrs
  Text inputs, consts, inouts, attrs, body, outputs, schedule;
  int names;
  bool may_skip_indices, may_be_empty, is_too_large;
} Draft;

#define WRITE(draft, ...) arena_format((draft)->arena, __VA_ARGS__)

// draft.c
Extent fixed_extent(Draft *draft, int size);
Extent draw_extent(Draft *draft);          // may be a new dimension, which an input must then have
Shape loosened(Draft *draft, Shape shape); // now and then, one extent becomes an unrelated one
bool is_loose(Draft *draft, Extent extent);
Extent extent_of(Draft *draft, const Value *value, int axis); // as read from its `shape`
Extent extent_scaled(Draft *draft, Extent extent, int factor, int addend);
bool same_extent(Extent a, Extent b);
Shape shape_with(Shape shape, int axis, Extent extent);
Shape shape_without(Shape shape, int axis);
const char *list_extents(Draft *draft, Shape shape);
double most_points(Draft *draft, Shape shape); // also rejects the draft if they are too many
DType draw_type(Draft *draft);
const char *new_name(Draft *draft, const char *prefix);
PRINTF_LIKE(2, 3) void add_line(Draft *draft, const char *format, ...);
void add_output(Draft *draft, const char *name);
Value *add_value(Draft *draft, Formula name, Shape shape);
Value *define(Draft *draft, Formula formula, Shape shape);
Value *new_argument(Draft *draft, const char *prefix, DType type, Shape shape);
Value *draw_value(Draft *draft, int least_rank); // most often a recent one
Value *value_shaped(Draft *draft, Shape shape);  // an old one or a new one
Value *positions_below(Draft *draft, Extent limit, Shape shape);
void note_indexing(Draft *draft, Value *result);

// formulas.c
Formula converted(Draft *draft, Formula formula, DType type);
Formula limited(Draft *draft, Formula formula, double bound); // only floats need it
Formula combined(Draft *draft, Formula a, Formula b);         // has the type of `a`
Formula multiplied(Draft *draft, Formula a, Formula b, double bound);
Formula transformed(Draft *draft, Formula formula);
Formula draw_scalar(Draft *draft, DType type);

// Any reduction of at most `count` terms. `rest` is the call's text after its first argument.
Formula reduced(Draft *draft, Formula term, double count, const char *rest, bool may_find_position);
Formula summed(Draft *draft, const char *function, Formula term, double count, const char *rest);

// arrays.c: each adds a statement or a few in NumPy's style.
void add_elementwise(Draft *draft);
void add_cast(Draft *draft);
void add_reduction(Draft *draft);
void add_normalization(Draft *draft);
void add_sibling_reductions(Draft *draft);
void add_scan(Draft *draft);
void add_matmul(Draft *draft);
void add_optional(Draft *draft);
void add_branch(Draft *draft);

// numbers.c: statements that stretch the arithmetic.
void add_inexact(Draft *draft);
void add_extremes(Draft *draft);
void add_weak(Draft *draft);
void add_counting(Draft *draft);

// complex.c
void add_complex(Draft *draft);
void add_fourier(Draft *draft);

// statements.c
void add_loop(Draft *draft);
void add_heavy_branch(Draft *draft);

// movement.c
void add_transpose(Draft *draft);
void add_slice(Draft *draft);
void add_reshape(Draft *draft);
void add_join(Draft *draft);
void add_growth(Draft *draft);
void add_take(Draft *draft);

// layers.c
void add_layers(Draft *draft);

// schedules.c
void add_stencil_chain(Draft *draft); // with directives of its own
void add_directives(Draft *draft);    // to the values that have none

// sorting.c
void add_sort(Draft *draft);

// indexed.c: statements in index notation.
void add_indexed_map(Draft *draft);
void add_stencil(Draft *draft);
void add_indexed_reduction(Draft *draft);
void add_contraction(Draft *draft);
void add_scatter(Draft *draft);
void add_recurrence(Draft *draft);
void update_inout(Draft *draft, Value *inout);

#endif
