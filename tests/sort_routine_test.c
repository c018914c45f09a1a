// Holds the runtime's sort to qsort, at the lengths where it changes its method.
#include <inttypes.h>
#include <stdlib.h>

#include "runtime/sort.h"
#include "tests/random/dice.h"
#include "tests/support/harness.h"

typedef enum Spread { ANY_BITS, FEW_VALUES, CLUSTERS, FALLING, EXTREMES, SPREAD_COUNT } Spread;

typedef struct Pair {
  int64_t key, position;
} Pair;

static int compare_pairs(const void *first, const void *second) {
  const Pair *a = first;
  const Pair *b = second;
  if (a->key != b->key)
    return a->key < b->key ? -1 : 1;
  return a->position < b->position ? -1 : 1;
}

static int64_t draw_key(Dice *dice, Spread spread, int bytes, int64_t position) {
  int64_t highest = bytes == 4 ? INT32_MAX : INT64_MAX;
  switch (spread) {
  case FEW_VALUES:
    return roll(dice, 7) - 3;
  case CLUSTERS: // wide keys then share their prefixes
    return (roll(dice, 5) - 2) * (highest / 3) + roll(dice, 1 << 20);
  case FALLING: // every key passes the threshold
    return -position / 2;
  case EXTREMES:
    return one_in(dice, 4) ? ~highest : highest - one_in(dice, 4);
  default:
    return bytes == 4 ? (int32_t)roll_bits(dice) : (int64_t)roll_bits(dice);
  }
}

// Each array is an allocation of its exact size, for the sanitizers.
static bool sorts_rightly(const void *keys, int bytes, const Pair *sorted, int64_t count,
                          int64_t wanted) {
  int64_t *order = malloc((size_t)wanted * sizeof *order + 1);
  void *room = malloc((size_t)(2 * count + 4096) * sizeof(uint64_t));
  RUNTIME_SYMBOL(sort)(keys, bytes, count, order, wanted, room);
  bool is_right = true;
  for (int64_t i = 0; i < wanted && i < count; i++)
    is_right &= order[i] == sorted[i].position;
  free(room);
  free(order);
  return is_right;
}

static void check_row(Dice *dice, Spread spread, int bytes, int64_t count) {
  Pair *pairs = malloc((size_t)count * sizeof *pairs + 1);
  void *keys = malloc((size_t)(count * bytes) + 1);
  for (int64_t i = 0; i < count; i++) {
    pairs[i] = (Pair){draw_key(dice, spread, bytes, i), i};
    if (bytes == 4)
      ((int32_t *)keys)[i] = (int32_t)pairs[i].key;
    else
      ((int64_t *)keys)[i] = pairs[i].key;
  }
  qsort(pairs, (size_t)count, sizeof *pairs, compare_pairs);
  int64_t places[] = {0, 1, 17, count / 11, count / 2 + 1, count};
  for (int i = 0; i < COUNT_OF(places); i++)
    EXPECT_THAT(sorts_rightly(keys, bytes, pairs, count, places[i]),
                "%" PRId64 " of %" PRId64 " keys of %d bytes, spread %d", places[i], count, bytes,
                spread);
  free(keys);
  free(pairs);
}

static void rows_are_sorted_stably(void) {
  static const int counts[] = {0,   1,   2,   7,   8,    9,     32,    33,
                               159, 160, 320, 321, 3000, 32768, 32769, 120000};
  Dice dice = dice_create(1);
  for (int i = 0; i < COUNT_OF(counts); i++)
    for (Spread spread = 0; spread < SPREAD_COUNT; spread++)
      for (int bytes = 4; bytes <= 8; bytes += 4)
        check_row(&dice, spread, bytes, counts[i]);
}

TEST_MAIN(TEST(rows_are_sorted_stably))
