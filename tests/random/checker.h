// Compiles a description in every way that this machine can run, and holds the results to the
// interpreter's. Names in the description say how to treat an argument:
//   wide...      an input or attr of any bits; others hold whole numbers from -4 to 4, and now and
//                then NaN
//   below_E_...  an input of positions under E, a dimension or a number; now and then one is not
//   near...      an output that need only be close; others must have the interpreter's bits
#ifndef KILN_TESTS_RANDOM_CHECKER_H
#define KILN_TESTS_RANDOM_CHECKER_H

#include "ir/support/list.h"
#include "ir/support/text.h"
#include "tests/random/dice.h"

// No call has more points in all its stages together.
enum { MOST_POINTS = 1 << 18, SMALL_NUMBER = 4 };

typedef struct Program {
  const char *yaml;
  // The interpreter finds every bad index or empty range, but a kernel only those that matter.
  bool may_skip_indices;
  // A slice may leave an axis that is always empty, and a `max` along that is rightly refused.
  bool may_be_empty;
  // It ends with a schedule that has a line for each value, and those may be refused.
  bool may_be_refused;
  // Even its smallest call has many points, so all calls get more.
  bool has_large_weights;
  const char *disabled_pass; // if NULL, the seed may choose one
} Program;

// The seed chooses sizes, data and a pass to leave out. `level` is an x86-64 level, or 0 for all.
// The work is done in a child process, so that a crash is a failure like any other. On a failure
// it prints what was being run, and returns false.
bool check_program(Program program, uint64_t seed, int level);

// One that is written by hand, and named for what it is hard to get right.
typedef struct HardProgram {
  const char *name;
  const char *signature; // as fields of a YAML flow mapping
  const char *body;
} HardProgram;

void expect_programs_agree(const HardProgram *programs, int count);

// A number from the environment.
uint64_t setting(const char *name, uint64_t otherwise);

#endif
