// A stable argsort of one row of integer keys.
//
// It sorts words that hold a key's prefix above its position. If a whole key does not fit, the
// prefix is the leading bits of its distance from the least key, and keys that share a prefix are
// then sorted again among themselves.
//   - A few words are ranked by counting, in vectors. That is quadratic, but never mispredicts. A
//     CPU without wide integers has an insertion sort instead.
//   - Words that fit in the cache get a radix sort from the least significant digit (LSD), over
//     only the bits in which they differ.
//   - More are first split by their most significant digit (MSD).
// If only a few places are wanted, a threshold keeps most keys from being sorted at all.
#include "runtime/sort.h"

#include <stdalign.h>
#include <stdbool.h>

#include "runtime/internal.h"
#include "runtime/processor.h"

enum {
  MOST_INSERTED = 32,
  MOST_RANKED = 320,
  MOST_CACHED = 1 << 15,
  WIDEST_DIGIT = 11,
  FEWEST_CANDIDATES = 32,
  KEYS_FOR_A_CANDIDATE = 5,
};

typedef struct Sorter {
  const void *keys;
  bool is_wide;
  int position_bits; // 32, unless the row is longer
  uint64_t *spare;   // as many words as there are keys
  int64_t *tables;   // two, each with a count for every value of the widest digit
} Sorter;

typedef struct KeyWords {
  uint64_t *items;
  int64_t count;
  int64_t wanted; // the places from here on may be left in any order
} KeyWords;

typedef void RunSorter(const Sorter *sorter, KeyWords words);

static int bit_length(uint64_t number) {
  return number ? 64 - __builtin_clzll(number) : 0;
}

static uint64_t low_bits(uint64_t word, int count) {
  return word & ((UINT64_C(1) << count) - 1);
}

static int64_t key_at(const void *keys, bool is_wide, int64_t position) {
  return is_wide ? ((const int64_t *)keys)[position] : ((const int32_t *)keys)[position];
}

static bool can_rank(int64_t count) {
  return count <= MOST_RANKED && has_wide_integers();
}

// A key's rank is its position, less the greater keys before it, plus the lesser ones after it.
// A comparison gives -1 where it holds. `ranks` has room for whole vectors, and may be `keys`.
WITH_WIDE_INTEGERS static void rank_keys(const int32_t *keys, int count, int32_t *ranks) {
  const Lanes lane = {0, 1, 2, 3, 4, 5, 6, 7};
  alignas(Lanes) int32_t padded[MOST_RANKED];
  for (int first = 0; first < count; first += LANES) {
    Lanes is_real = lane < count - first;
    Lanes own;
    load_lanes(keys + first, count - first, &own);
    own |= INT32_MAX & ~is_real;
    __builtin_memcpy(padded + first, &own, sizeof own);
  }
  for (int first = 0; first < count; first += LANES) {
    const int32_t *near = padded + first;
    Lanes own;
    __builtin_memcpy(&own, near, sizeof own);
    Lanes rank = lane + first;
    for (const int32_t *other = padded; other < near; other += 4)
      rank += (other[0] > own) + (other[1] > own) + (other[2] > own) + (other[3] > own);
#pragma GCC unroll 8
    for (int i = 0; i < LANES; i++)
      rank += ((near[i] > own) & (lane > i)) - ((near[i] < own) & (lane < i));
    for (const int32_t *other = near + LANES; other < padded + count; other += 4)
      rank -= (other[0] < own) + (other[1] < own) + (other[2] < own) + (other[3] < own);
    __builtin_memcpy(ranks + first, &rank, sizeof rank);
  }
}

static void sort_by_insertion(KeyWords words) {
  for (int64_t i = 1; i < words.count; i++) {
    uint64_t word = words.items[i];
    int64_t at = i;
    for (; at && words.items[at - 1] > word; at--)
      words.items[at] = words.items[at - 1];
    words.items[at] = word;
  }
}

static void sort_by_rank(const Sorter *sorter, KeyWords words) {
  int32_t ranks[MOST_RANKED]; // at first the prefixes
  uint64_t *spare = sorter->spare;
  int count = 0;
  do {
    spare[count] = words.items[count];
    ranks[count] = (int32_t)((int64_t)(spare[count] >> 32) + INT32_MIN);
  } while (++count < words.count);
  rank_keys(ranks, count, ranks);
  for (int i = 0; i < count; i++)
    words.items[ranks[i]] = spare[i];
}

static void counts_to_starts(int64_t *table, int width) {
  int64_t start = 0;
  for (int digit = 0; digit < 1 << width; digit++) {
    int64_t count = table[digit];
    table[digit] = start;
    start += count;
  }
}

// Sorts by `passes` digits of `width` bits, from bit `shift` up. Each pass counts the next digit.
static void sort_by_digits(const Sorter *sorter, KeyWords words, int shift, int width, int passes) {
  uint64_t *from = words.items;
  uint64_t *to = sorter->spare;
  int64_t *starts = __builtin_memset(sorter->tables, 0, sizeof(int64_t) << width);
  int64_t *next = starts + (1 << width);
  for (int64_t i = 0; i < words.count; i++)
    starts[low_bits(from[i] >> shift, width)]++;
  for (; passes > 1; passes--, shift += width) {
    counts_to_starts(starts, width);
    __builtin_memset(next, 0, sizeof(int64_t) << width);
    for (int64_t i = 0; i < words.count; i++) {
      uint64_t word = from[i];
      to[starts[low_bits(word >> shift, width)]++] = word;
      next[low_bits(word >> shift >> width, width)]++;
    }
    uint64_t *filled = to;
    int64_t *counted = next;
    to = from, from = filled;
    next = starts, starts = counted;
  }
  counts_to_starts(starts, width);
  for (int64_t i = 0; i < words.count; i++)
    to[starts[low_bits(from[i] >> shift, width)]++] = from[i];
  if (to != words.items)
    __builtin_memcpy(words.items, to, (size_t)words.count * sizeof *to);
}

// Sorts each run of words that agree from bit `shift` up, as far as they are wanted.
static void sort_runs(const Sorter *sorter, KeyWords words, int shift, RunSorter *sort) {
  for (int64_t begin = 0, end = 1; begin < least(words.wanted, words.count); begin = end++) {
    while (end < words.count && !((words.items[end] ^ words.items[begin]) >> shift))
      end++;
    if (end - begin > 1)
      sort(sorter, (KeyWords){words.items + begin, end - begin, words.wanted - begin});
  }
}

static void sort_by_prefix(const Sorter *sorter, KeyWords words) {
  if (can_rank(words.count)) {
    sort_by_rank(sorter, words);
    return;
  }
  if (words.count <= MOST_INSERTED) {
    sort_by_insertion(words);
    return;
  }
  uint64_t differing = 0;
  for (int64_t i = 0; i < words.count; i++)
    differing |= words.items[i] ^ words.items[0];
  differing -= low_bits(differing, sorter->position_bits);
  if (!differing)
    return;
  int lowest = __builtin_ctzll(differing);
  int bits = bit_length(differing) - lowest;
  if (words.count > MOST_CACHED && bits > WIDEST_DIGIT) {
    int shift = lowest + bits - WIDEST_DIGIT;
    sort_by_digits(sorter, words, shift, WIDEST_DIGIT, 1);
    sort_runs(sorter, words, shift, sort_by_prefix);
    return;
  }
  // A table with more counts than there are words would cost more than it saves.
  int widest = (int)least(bit_length((uint64_t)words.count) - 1, WIDEST_DIGIT);
  int passes = (bits + widest - 1) / widest;
  sort_by_digits(sorter, words, lowest, (bits + passes - 1) / passes, passes);
}

static int64_t key_of(const Sorter *sorter, uint64_t word) {
  return key_at(sorter->keys, sorter->is_wide, (int64_t)low_bits(word, sorter->position_bits));
}

// Gives each word its prefix, and says whether that leaves out some bits of the keys.
static bool set_prefixes(Sorter sorter, KeyWords words) {
  if (!sorter.is_wide && sorter.position_bits == 32) {
    const uint32_t *keys = sorter.keys;
    for (int64_t i = 0; i < words.count; i++) {
      uint32_t position = (uint32_t)words.items[i];
      words.items[i] = (uint64_t)(keys[position] ^ UINT32_C(1) << 31) << 32 | position;
    }
    return false;
  }
  int64_t low = INT64_MAX;
  int64_t high = INT64_MIN;
  for (int64_t i = 0; i < words.count; i++) {
    int64_t key = key_of(&sorter, words.items[i]);
    low = key < low ? key : low;
    high = key > high ? key : high;
  }
  int excess = bit_length((uint64_t)high - (uint64_t)low) + sorter.position_bits - 64;
  int dropped = excess > 0 ? excess : 0;
  for (int64_t i = 0; i < words.count; i++) {
    uint64_t distance = (uint64_t)key_of(&sorter, words.items[i]) - (uint64_t)low;
    words.items[i] = distance >> dropped << sorter.position_bits |
                     low_bits(words.items[i], sorter.position_bits);
  }
  return dropped > 0;
}

// Of words with equal keys, the earlier must have the lower position.
static void sort_by_key(const Sorter *sorter, KeyWords words) {
  bool is_partial = set_prefixes(*sorter, words);
  sort_by_prefix(sorter, words);
  if (is_partial)
    sort_runs(sorter, words, sorter->position_bits, sort_by_key);
}

// The first position from `at` on whose key is below the threshold, or else `count`.
static int64_t find_below(const Sorter *sorter, int64_t at, int64_t count, int64_t threshold) {
  for (; !sorter->is_wide && at + FILTER_BLOCK <= count; at += FILTER_BLOCK) {
    int first = first_below((const int32_t *)sorter->keys + at, (int32_t)threshold);
    if (first < FILTER_BLOCK)
      return at + first;
  }
  while (at < count && key_at(sorter->keys, sorter->is_wide, at) >= threshold)
    at++;
  return at;
}

// The candidates are sorted several times, so unless they are few it is faster to take all keys.
static int64_t count_candidates(int64_t count, int64_t wanted) {
  int64_t candidates = 2 * wanted > FEWEST_CANDIDATES ? 2 * wanted : FEWEST_CANDIDATES;
  return KEYS_FOR_A_CANDIDATE * candidates <= count ? candidates : count;
}

// Sorts the first keys, which fill `candidates`. Of the others, only one that is below the last
// wanted key so far can matter. Those take the unwanted places, and then all are sorted again.
static void select_least(const Sorter *sorter, KeyWords candidates, int64_t count) {
  int64_t capacity = candidates.count;
  for (int64_t i = 0; i < capacity; i++)
    candidates.items[i] = (uint64_t)i;
  int64_t at = capacity;
  do {
    sort_by_key(sorter, candidates);
    int64_t threshold = key_of(sorter, candidates.items[candidates.wanted - 1]);
    candidates.count = candidates.wanted;
    while (candidates.count < capacity && (at = find_below(sorter, at, count, threshold)) < count)
      candidates.items[candidates.count++] = (uint64_t)at++;
  } while (candidates.count > candidates.wanted);
}

static void order_by_rank(const int32_t *keys, int count, int64_t *order, int64_t wanted) {
  int32_t ranks[MOST_RANKED];
  int64_t unwanted = 0;
  rank_keys(keys, count, ranks);
  for (int i = 0; i < count; i++)
    *(ranks[i] < wanted ? &order[ranks[i]] : &unwanted) = i;
}

RUNTIME_LINKAGE void RUNTIME_SYMBOL(sort)(const void *keys, int64_t key_bytes, int64_t count,
                                          int64_t *order, int64_t wanted, void *room) {
  bool is_wide = key_bytes == sizeof(int64_t);
  if (!is_wide && can_rank(count) && count_candidates(count, wanted) == count) {
    order_by_rank(keys, (int)count, order, wanted);
    return;
  }
  // A row whose length is from data is padded with the highest key, which is in its place already.
  while (count && key_at(keys, is_wide, count - 1) == (is_wide ? INT64_MAX : INT32_MAX))
    if (--count < wanted)
      order[count] = count;
  wanted = least(wanted, count);
  if (wanted <= 0)
    return;
  uint64_t *words = (uint64_t *)room + (2 << WIDEST_DIGIT);
  Sorter sorter = {keys, is_wide, bit_length((uint64_t)count | UINT32_MAX), words + count, room};
  select_least(&sorter, (KeyWords){words, count_candidates(count, wanted), wanted}, count);
  for (int64_t i = 0; i < wanted; i++)
    order[i] = (int64_t)low_bits(words[i], sorter.position_bits);
}
