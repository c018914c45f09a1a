// Part of runtime/processor.h.
#ifndef KILN_RUNTIME_AARCH64_PROCESSOR_H
#define KILN_RUNTIME_AARCH64_PROCESSOR_H

#define FLOAT_MODE UINT32_MAX // FPCR has no flags
#define WITH_WIDE_INTEGERS

// The counter runs at anything from a few MHz to 1 GHz.
static inline uint64_t ticks(void) {
  uint64_t count = 0, frequency = 0;
  __asm__ volatile("mrs %0, cntvct_el0\nmrs %1, cntfrq_el0" : "=r"(count), "=r"(frequency));
  return count * (UINT32_C(3000000000) / ((uint32_t)frequency | 1) + 1);
}

// Most cores take `yield` for nothing at all.
static inline void relax(void) {
  __asm__ volatile("isb");
}

static inline uint32_t float_state(void) {
  uint64_t state = 0;
  __asm__ volatile("mrs %0, fpcr" : "=r"(state));
  return (uint32_t)state;
}

static inline void set_float_state(uint32_t state) {
  __asm__ volatile("msr fpcr, %0" : : "r"((uint64_t)state));
}

static inline bool has_wide_integers(void) {
  return true;
}

static inline void load_lanes(const int32_t *keys, int count, Lanes *lanes) {
  *lanes = (Lanes){0};
  if (count >= LANES)
    __builtin_memcpy(lanes, keys, sizeof *lanes);
  for (int i = 0; count < LANES && i < count; i++)
    (*lanes)[i] = keys[i];
}

static inline int first_below(const int32_t *keys, int32_t limit) {
  const FourKeys *block = (const FourKeys *)keys;
  FourKeys any = (block[0] < limit) | (block[1] < limit) | (block[2] < limit) | (block[3] < limit);
  uint64_t halves[2];
  __builtin_memcpy(halves, &any, sizeof halves);
  int first = halves[0] | halves[1] ? 0 : FILTER_BLOCK;
  while (first < FILTER_BLOCK && keys[first] >= limit)
    first++;
  return first;
}

#endif
