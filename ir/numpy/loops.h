// Builds a loop. Its body is appended like any other stages, reading the tensors around it as they
// are, and is moved into a stage of its own at the end.
#ifndef KILN_IR_NUMPY_LOOPS_H
#define KILN_IR_NUMPY_LOOPS_H

#include "ir/numpy/value.h"

// A real tensor that passes from each round to the next.
typedef struct Carried {
  Value current; // what the body reads
  Value initial; // must broadcast to that, and convert to its type
  Value next;    // the same, at the end of the body
  Value result;  // set by `loop_end`
} Carried;

typedef struct Looping {
  Builder *builder;
  Stage *stage;
  const Index *counter;
  Tensor *limit;
  Milestone start;
  const Facts *facts; // at the start of the body
} Looping;

// Starts a loop of at most `count` rounds, which may read tensors; NULL is no bound. It runs only
// on the builder's path, so the body is on no path at all.
Looping loop_begin(Builder *builder, const char *counter, const Index *count);

// A carried value of this type, which is held as `stored`, without its other fields.
Carried loop_carry(const Looping *looping, const char *name, DType type, DType stored,
                   const Shape *shape);

// Takes back the body so far, for another try.
void loop_restart(Looping *looping);

// `stop` is one of the carried values, a bool that ends the loop once it is true, or NULL.
void loop_end(Looping *looping, Carried *carried, int count, const Carried *stop);

// A carried f64 as a weak f32, which is that f64 again wherever it meets one.
Value value_as_python_float(Builder *builder, Value carried);

// Whether the expression has a counter or reads a tensor.
bool may_change_with_round(const Expr *expr);

// Whether it reads a number that a loop carried out, or one that is made of it in a few statements.
bool reads_number_from_loop(const Expr *expr);

// Whether a tensor is the result of a loop that has no rounds unless the condition holds.
bool loop_runs_only_if(const Tensor *result, const Expr *condition);

#endif
