// Part of runtime/processor.h.
#ifndef KILN_RUNTIME_X86_PROCESSOR_H
#define KILN_RUNTIME_X86_PROCESSOR_H

#define FLOAT_MODE (~UINT32_C(0x3f)) // all but the flags of exceptions
#define WITH_WIDE_INTEGERS __attribute__((target("avx2")))

static inline uint64_t ticks(void) {
  return __builtin_ia32_rdtsc();
}

static inline void relax(void) {
  __builtin_ia32_pause();
}

static inline uint32_t float_state(void) {
  return __builtin_ia32_stmxcsr();
}

static inline void set_float_state(uint32_t state) {
  __builtin_ia32_ldmxcsr(state);
}

static inline bool has_wide_integers(void) {
  enum { LEVEL_WITH_AVX2 = 3 };
  return RUNTIME_SYMBOL(cpu_level)() >= LEVEL_WITH_AVX2;
}

WITH_WIDE_INTEGERS static inline void load_lanes(const int32_t *keys, int count, Lanes *lanes) {
  *lanes =
      __builtin_ia32_maskloadd256((const Lanes *)keys, (Lanes){0, 1, 2, 3, 4, 5, 6, 7} < count);
}

static inline int first_below(const int32_t *keys, int32_t limit) {
  const FourKeys *block = (const FourKeys *)keys;
  int found = __builtin_ia32_pmovmskb128(
      __builtin_ia32_packsswb128(__builtin_ia32_packssdw128(block[0] < limit, block[1] < limit),
                                 __builtin_ia32_packssdw128(block[2] < limit, block[3] < limit)));
  return found ? __builtin_ctz((unsigned)found) : FILTER_BLOCK;
}

#endif
