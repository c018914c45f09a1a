// The plain interpreter, which defines the right answer.
#ifndef KILN_IR_TENSOR_INTERPRET_H
#define KILN_IR_TENSOR_INTERPRET_H

#include "ir/tensor/function.h"

// What a call passes for one parameter: a tensor's first element, or a number.
typedef struct Argument {
  void *data;
  Scalar scalar;
} Argument;

// Runs the function on one argument for each parameter, and returns a status of kiln/runtime.h.
// Like compiled code, it stops after the checks on entry if it has no element to write.
// Sums are kept in extended precision, so that a result is a reference for any order of adding.
int interpret(const Function *function, const Argument *arguments);

// The first of the function's checks that these arguments fail, or NULL.
const Check *find_failed_check(const Function *function, const Argument *arguments);

// Where a call fails once it has begun.
typedef struct Failure {
  int status;
  Position position;
  const char *reason; // the condition, if it is checked at the start of a round; else NULL
  const Stage *loop;  // the innermost around it, or NULL
  int64_t round;      // of that loop, from 0
} Failure;

// Runs the function up to its first failure, and writes to no argument. It gives up after about a
// second, and the status is then KILN_OK.
Failure find_failure(const Function *function, const Argument *arguments);

// The value of an index over symbols; false if it overflows.
bool interpret_index(const Function *function, const Argument *arguments, const Index *index,
                     int64_t *value);

#endif
