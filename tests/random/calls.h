// Random arguments for a function, in memory that faults when a kernel strays.
#ifndef KILN_TESTS_RANDOM_CALLS_H
#define KILN_TESTS_RANDOM_CALLS_H

#include "codegen/jit.h"
#include "tests/random/dice.h"

typedef struct DrawnCall {
  const Function *function;
  Argument *arguments; // never written; each run works on a copy
  Array *arrays;       // by parameter, for the tensors
} DrawnCall;

// Calls of at most this many points often have empty axes.
enum { TINY_CALL = 2048 };

// False if no sizes were found that give at most this many points.
bool draw_call(const Function *function, Dice *dice, int64_t most_points, DrawnCall *call);
// `sizes` has the dimensions in their order. The function has no attrs.
DrawnCall *call_with_sizes(const Function *function, Dice *dice, const int64_t *sizes);
const char *call_text(const DrawnCall *call);

// Memory between two unmapped pages, touching one of them.
typedef struct Fenced {
  char *data, *mapping;
  size_t mapped;
} Fenced;

typedef enum Edge { AT_START, AT_END } Edge;

Fenced fenced_create(size_t bytes, Edge edge); // full of rubbish
void fenced_destroy(Fenced fenced);

// A copy of a call's arguments in fenced memory, with the inputs read-only.
typedef struct Run {
  const DrawnCall *call;
  Argument *arguments;
  Fenced *memory;
  int status;
} Run;

Run run_create(const DrawnCall *call, Edge edge);
Array run_result(const Run *run, int param);
int run_on_gpu(Run *run, const Jit *jit, const Unit *unit); // sets the status, and returns it
void run_destroy(Run run);

#endif
