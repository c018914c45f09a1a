// What the fuzzers share. Besides a crash, a hang or a sanitizer's report, a finding is IR that
// does not verify, or that reads back as something else than was printed.
#ifndef KILN_TESTS_FUZZ_FUZZER_H
#define KILN_TESTS_FUZZ_FUZZER_H

#include "ir/unit.h"

// Each fuzzer defines this. It may fail with a diagnostic.
void fuzz_input(Diagnostics *diagnostics, Text input);

// Prints the messages so far and aborts, unless the condition holds.
void insist(const Diagnostics *diagnostics, bool holds, const char *claim);

// The input as a file of words, such as a tuning file, is read.
const Source *word_file_of(Diagnostics *diagnostics, Text input);

void check_round_trip(const Unit *unit);

// Takes a unit at the first level or the second through the passes that come before scheduling.
void check_tensor_passes(Unit *unit);

#endif
