// The CPU's level: one of the four of the x86-64 psABI, or of two more with dot products.
#include "runtime/system.h"

#ifdef __x86_64__

#include <cpuid.h>

typedef struct Features {
  uint32_t basic;      // ECX of CPUID leaf 1
  uint32_t structured; // EBX of leaf 7
  uint32_t extended;   // ECX of leaf 0x80000001
  uint32_t further;    // ECX of leaf 7
  uint32_t newest;     // EAX of its subleaf 1
  uint32_t saved;      // XCR0: the registers that the operating system saves
} Features;

enum { SAVES_XMM_AND_YMM = 0x06, SAVES_MASKS_AND_ZMM = 0xe0, HIGHEST_LEVEL = 6 };

enum { HAS_AVX512_BF16 = 1 << 5 };

// What each level adds to the one below.
static const Features needed[HIGHEST_LEVEL + 1] = {
    [2] = {.basic = bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT | bit_CMPXCHG16B,
           .extended = bit_LAHF_LM},
    [3] = {.basic = bit_AVX | bit_F16C | bit_FMA | bit_MOVBE | bit_OSXSAVE,
           .structured = bit_AVX2 | bit_BMI | bit_BMI2,
           .extended = bit_LZCNT,
           .saved = SAVES_XMM_AND_YMM},
    [4] = {.structured = bit_AVX512F | bit_AVX512BW | bit_AVX512CD | bit_AVX512DQ | bit_AVX512VL,
           .saved = SAVES_MASKS_AND_ZMM},
    [5] = {.further = bit_AVX512VNNI},
    // Intel's bf16 products are no faster than its f32 ones. Only AMD has SSE4a.
    [6] = {.newest = HAS_AVX512_BF16, .extended = bit_SSE4a},
};

static Features read_features(void) {
  Features features = {0};
  uint32_t unused = 0;
  __get_cpuid(1, &unused, &unused, &features.basic, &unused);
  __get_cpuid_count(7, 0, &unused, &features.structured, &features.further, &unused);
  __get_cpuid_count(7, 1, &features.newest, &unused, &unused, &unused);
  __get_cpuid(0x80000001, &unused, &unused, &features.extended, &unused);
  if (features.basic & bit_OSXSAVE)
    __asm__ volatile("xgetbv" : "=a"(features.saved), "=d"(unused) : "c"(0));
  return features;
}

static bool has_all(Features have, Features need) {
  return !((need.basic & ~have.basic) | (need.structured & ~have.structured) |
           (need.extended & ~have.extended) | (need.further & ~have.further) |
           (need.newest & ~have.newest) | (need.saved & ~have.saved));
}

__attribute__((cold, noinline)) static int32_t find_level(void) {
  Features features = read_features();
  int32_t level = 1;
  while (level < HIGHEST_LEVEL && has_all(features, needed[level + 1]))
    level++;
  return level;
}

RUNTIME_LINKAGE int32_t RUNTIME_SYMBOL(cpu_level)(void) {
  static _Atomic int32_t known;
  int32_t level = known;
  if (!level)
    known = level = find_level();
  return level;
}

#endif
