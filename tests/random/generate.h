// Random descriptions.
#ifndef KILN_TESTS_RANDOM_GENERATE_H
#define KILN_TESTS_RANDOM_GENERATE_H

#include "tests/random/checker.h"

Program generate_program(Arena *arena, uint64_t seed);

#endif
