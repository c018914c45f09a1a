// Runs other programs from a test, with no shell between.
#ifndef KILN_TESTS_SUPPORT_PROCESS_H
#define KILN_TESTS_SUPPORT_PROCESS_H

#include "tests/support/harness.h"

typedef struct Outcome {
  int status; // the exit status, 128 plus a fatal signal, or 127 if there is no such program
  const char *out, *err;
  const char *command; // for messages
} Outcome;

// The list ends with NULL. To set a variable, start it with "env", "NAME=VALUE".
Outcome run_program(const char *const *arguments);

// Whether a program is on the PATH.
bool has_program(const char *name);

// Whether qemu-x86_64 can run what the tests compile. If it cannot, this skips the test.
bool can_emulate_cpus(void);

const char *kiln_program(void);
const char *c_compiler(void);

#define RUN(...) run_program((const char *const[]){__VA_ARGS__, NULL})
#define KILN(...) RUN(kiln_program(), __VA_ARGS__)

// For example COMPILE_C("main.c", "out/libnn.a", "-o", "main"). Warnings are errors.
#define COMPILE_C(...)                                                                             \
  RUN(c_compiler(), "-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Werror",                       \
      "-Wno-unused-command-line-argument", __VA_ARGS__, "-lm", "-lpthread")

// On a mismatch these print the command and its output.
#define EXPECT_STATUS(outcome, status) expect_status(HERE, outcome, status)
#define EXPECT_SUCCESS(outcome) expect_status(HERE, outcome, 0)
#define REQUIRE_SUCCESS(outcome) REQUIRE(EXPECT_SUCCESS(outcome))

bool expect_status(Place place, Outcome outcome, int status);

#endif
