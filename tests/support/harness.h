// Runs a table of test functions under CUnit. A test file ends with
//
//   TEST_MAIN(TEST(adds_rows), TEST(rejects_bad_axes))
//
// Each test starts in an empty folder of its own, which is kept if the test fails. Arguments to the
// program choose the tests whose names contain one of them.
#ifndef KILN_TESTS_SUPPORT_HARNESS_H
#define KILN_TESTS_SUPPORT_HARNESS_H

#include <stdint.h>

#include "ir/support/diagnostics.h"

typedef struct Test {
  const char *name;
  void (*run)(void);
} Test;

int run_tests(const Test *tests, int count, int argc, char **argv);

#define TEST(function) {#function, function}
#define TEST_MAIN(...)                                                                             \
  int main(int argc, char **argv) {                                                                \
    static const Test tests[] = {__VA_ARGS__};                                                     \
    return run_tests(tests, COUNT_OF(tests), argc, argv);                                          \
  }

// Both last until the test ends.
Arena *test_arena(void);
Diagnostics *test_diagnostics(void);

#define FORMAT(...) arena_format(test_arena(), __VA_ARGS__)

// Runs `action(state)` and returns the messages that it added to `test_diagnostics`, as printed.
const char *messages_of(void (*action)(void *state), void *state);

// Says that the rest of a test cannot run on this machine, and why. The caller then returns.
void skip_test(const char *reason);

// Under ThreadSanitizer this skips the test, and returns true. Libraries then need its run time.
bool skip_if_sanitizing_threads(const char *reason);

// Files. A relative path is in the test's folder; missing folders on it are made.
void write_file(const char *path, const char *text);
void write_bytes(const char *path, const void *bytes, size_t length);
Text read_file(const char *path);        // the test ends if it is missing
const char *file_text(const char *path); // the same, as a string
bool file_exists(const char *path);
const char *list_folder(const char *path);     // the sorted names, each followed by a space
const char *source_path(const char *relative); // in the repository

// An expectation that fails prints what differed, and the test goes on. Each returns whether it
// held. They are for the test's own thread.
#define EXPECT(condition) expect(HERE, condition, "%s", #condition)
#define EXPECT_THAT(condition, ...) expect(HERE, condition, __VA_ARGS__)
#define EXPECT_INT(actual, expected)                                                               \
  expect_int(HERE, #actual, (int64_t)(actual), (int64_t)(expected))
#define EXPECT_NEAR(actual, expected, error) expect_near(HERE, #actual, actual, expected, error)
#define EXPECT_STRING(actual, expected) expect_string(HERE, #actual, actual, expected)
#define EXPECT_CONTAINS(text, part) expect_part(HERE, #text, text, part, true)
#define EXPECT_LACKS(text, part) expect_part(HERE, #text, text, part, false)

// Ends the test unless the condition holds.
#define REQUIRE(condition) ((condition) ? (void)0 : abandon_test(HERE, "%s", #condition))

typedef struct Place {
  const char *file;
  int line;
} Place;

#define HERE ((Place){__FILE__, __LINE__})

PRINTF_LIKE(3, 4) bool expect(Place place, bool holds, const char *format, ...);
PRINTF_LIKE(2, 3) _Noreturn void abandon_test(Place place, const char *format, ...);
bool expect_int(Place place, const char *what, int64_t actual, int64_t expected);
bool expect_near(Place place, const char *what, double actual, double expected, double error);
bool expect_string(Place place, const char *what, const char *actual, const char *expected);
bool expect_part(Place place, const char *what, const char *text, const char *part, bool wanted);

#endif
