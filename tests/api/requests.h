// Short ways to ask libkiln for things. What they return lasts until the test ends.
#ifndef KILN_TESTS_API_REQUESTS_H
#define KILN_TESTS_API_REQUESTS_H

#include "kiln/kiln.h"
#include "tests/support/process.h"

// Each list ends with NULL. Files are pairs of a path and a text; there may be no list of them.
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define FILES WORDS

kiln_request request_of(const char *const *files, const char *const *words);

typedef struct Built {
  int32_t status;
  kiln_outputs *outputs;
  kiln_diagnostics *diagnostics;
  const char *messages;
} Built;

Built build_request(const kiln_request *request);
Built build_words(const char *const *files, const char *const *words);

// The test ends if there is no such file.
const char *output_text(Built built, const char *name);

// Of the description `ops.yaml`, with these options. The test ends if that fails.
kiln_jit *jit_of(const char *description, const char *const *options);

// For example CALL(function, {x}, {y}, {.integer = 4}).
#define ARGUMENTS(...)                                                                             \
  (kiln_argument[]){__VA_ARGS__}, sizeof((kiln_argument[]){__VA_ARGS__}) / sizeof(kiln_argument)
#define CALL(function, ...) kiln_function_call(function, NULL, ARGUMENTS(__VA_ARGS__), NULL)
#define PROBE(function, ...) kiln_function_probe(function, ARGUMENTS(__VA_ARGS__))

// Destroys the diagnostics, and returns their text.
const char *take_text(kiln_diagnostics **diagnostics);

// Calls `action(state, i)` for each i below `count`, all at once and on threads with small stacks.
void on_threads(int count, void (*action)(void *state, int position), void *state);

#endif
