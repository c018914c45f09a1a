// Seeded random choices. C leaves the order of a call's arguments open, so code that must give the
// same result under every compiler rolls at most once in each expression.
#ifndef KILN_TESTS_RANDOM_DICE_H
#define KILN_TESTS_RANDOM_DICE_H

#include <assert.h>

#include "ir/support/map.h"

typedef struct Dice {
  uint64_t state;
} Dice;

static inline uint64_t roll_bits(Dice *dice) {
  return hash_mix(hash_mix(hash_mix(1, ++dice->state), 2), 3);
}

// In [0, count).
static inline int roll(Dice *dice, int count) {
  assert(count > 0);
  return (int)(roll_bits(dice) % (uint64_t)count);
}

static inline int roll_between(Dice *dice, int least, int most) {
  return least + roll(dice, most - least + 1);
}

static inline bool one_in(Dice *dice, int count) {
  return roll(dice, count) == 0;
}

static inline Dice dice_create(uint64_t seed) {
  return (Dice){roll_bits(&(Dice){seed})};
}

#define PICK(dice, array) ((array)[roll(dice, COUNT_OF(array))])
#define PICK_FROM(dice, list) ((list).items[roll(dice, (list).count)])
#define PICK_TEXT(dice, ...) PICK(dice, ((const char *const[]){__VA_ARGS__}))

// A size near a vector's or a block's, a prime, or a tiny one. Never 0.
static inline int roll_size(Dice *dice) {
  static const int sizes[] = {1,  1,  2,  2,  3,  3,  4,  4,  5,  6,  7,  8,  8,  9,  11, 12,  13,
                              15, 16, 16, 17, 23, 24, 31, 32, 33, 37, 48, 63, 64, 65, 97, 128, 131};
  return PICK(dice, sizes);
}

// One that takes several blocks, chunks or threads.
static inline int roll_long_size(Dice *dice) {
  static const int sizes[] = {255,  256,  257,  300,  513,  1031, 2048,
                              2049, 2100, 4096, 4097, 4133, 8209};
  return PICK(dice, sizes);
}

#endif
