// Random products with weights that are consts, quantized or both.
#ifndef KILN_TESTS_RANDOM_WEIGHTS_H
#define KILN_TESTS_RANDOM_WEIGHTS_H

#include "ir/array.h"
#include "ir/index/index.h"
#include "tests/random/dice.h"

// Saves NAME.npy with whole numbers from a range. `array` has only its type and shape.
void save_random_const(const char *name, Array array, Interval range, Dice *dice);

void random_weights_agree(void);

#endif
