// Appends stages and entry checks to a function. The tensor functions in this folder are written
// over a builder and know nothing of syntax; they report mistakes at the context's position.
#ifndef KILN_IR_NUMPY_BUILDER_H
#define KILN_IR_NUMPY_BUILDER_H

#include "ir/tensor/function.h"

enum { MAX_CHECKS = 1000 };

// When the value being built is wanted. NULL is always.
typedef struct Path {
  const Expr *here;     // the whole condition, which may use the axes of an unfinished stage
  const Expr *uniform;  // the part that uses no axis
  const Expr *on_entry; // the part that reads no tensor either
  Axes around; // of the unfinished stages, by rising id; it is not wanted where one has no points
  int loop_depth;
  const Expr *relied_on; // what was checked without becoming a fact, and accesses may need
} Path;

typedef struct Builder {
  Ir *ir;
  Function *function;
  Path path;
  int loop_count;
  bool equates_sizes; // any two that must match and may be equal get a check
} Builder;

PRINTF_LIKE(2, 3) _Noreturn void builder_fail(const Builder *builder, const char *format, ...);

// Whether the function is built to be differentiated. It may then have a slower formula for the
// same value, whose derivative is right at more points.
bool builder_is_for_gradient(const Builder *builder);

// Narrows the path, and returns the old one for the caller to put back.
Path builder_assume(Builder *builder, const Expr *condition);

// Adds an axis to those of the path.
void builder_enter(Builder *builder, const Var *axis);

// Whether the condition is proved wherever the path holds.
bool builder_knows(const Builder *builder, const Expr *condition);

// Checks a condition where the path holds: on entry, or when it is reached if the data decides
// either. Stages run on every path, so a load that relies on the condition needs the guard that
// this returns.
PRINTF_LIKE(3, 4)
const Expr *builder_require(Builder *builder, const Expr *condition, const char *reason, ...);

// Has the accesses of later stages on this path guarded by a condition that was required, unless
// they are safe without it.
void builder_rely_on(Builder *builder, const Expr *condition);

// The checks so far and their facts, for taking back those that a trial adds.
typedef struct Checkpoint {
  int check_count;
  const Facts *facts;
} Checkpoint;

Checkpoint builder_checkpoint(const Builder *builder);
void builder_forget_checks(Builder *builder, Checkpoint since);

// The same for all that a trial adds.
typedef struct Milestone {
  Checkpoint checkpoint;
  Path path;
  int stage_count, length_count, loop_count;
} Milestone;

Milestone builder_milestone(const Builder *builder);
void builder_return_to(Builder *builder, Milestone milestone);

// `size`, which is checked not to be negative.
const Index *builder_extent(Builder *builder, const Index *size);

// Whether a stage's subscripts are in bounds by construction, or came from the user or from data.
typedef enum Trust { TRUSTED, UNTRUSTED } Trust;

void builder_append(Builder *builder, Stage *stage, Trust trust);

#endif
