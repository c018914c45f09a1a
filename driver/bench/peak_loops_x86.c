// The loops for x86-64.
#include "driver/bench/peak_loops.h"

#ifdef __x86_64__

#define VECTOR_REGISTERS                                                                           \
  "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10",         \
      "xmm11", "xmm12"
#define EACH_CHAIN(instruction) REPEAT("0,1,2,3,4,5,6,7,8,9,10,11", instruction)

// Runs `body` `count` times, with `at` moving on by a step each time.
#define LOOP(name, before, body, after)                                                            \
  static void name(char *at, int64_t count) {                                                      \
    if (count)                                                                                     \
      __asm__ volatile(before "\n.p2align 5\n1:\n" body "add %2, %0\ndec %1\njnz 1b\n" after       \
                       : "+r"(at), "+r"(count)                                                     \
                       : "i"(STEP_BYTES)                                                           \
                       : VECTOR_REGISTERS, "memory", "cc");                                        \
  }

#define PASSES(name, prefix, vector, offsets, after)                                               \
  LOOP(name##_read, "", REPEAT(offsets, prefix "movaps \\n(%0), %%" vector), after)                \
  LOOP(name##_write, "", REPEAT(offsets, prefix "movaps %%" vector ", \\n(%0)"), after)            \
  LOOP(name##_stream, "", REPEAT(offsets, prefix "movntps %%" vector ", \\n(%0)"), after)

// NOLINTBEGIN(readability-non-const-parameter): the assembly writes
PASSES(sse, "", "xmm0", "0,16,32,48,64,80,96,112,128,144,160,176,192,208,224,240", "")
PASSES(avx2, "v", "ymm0", "0,32,64,96,128,160,192,224", "vzeroupper")
PASSES(avx512, "v", "zmm0", "0,64,128,192", "vzeroupper")
LOOP(sse_compute, EACH_CHAIN("xorps %%xmm\\n, %%xmm\\n") "xorps %%xmm12, %%xmm12",
     EACH_CHAIN("mulps %%xmm12, %%xmm\\n\naddps %%xmm12, %%xmm\\n"), "")
LOOP(avx2_compute, "vzeroall", EACH_CHAIN("vfmadd231ps %%ymm12, %%ymm12, %%ymm\\n"), "vzeroupper")
LOOP(avx512_compute, "vzeroall", EACH_CHAIN("vfmadd231ps %%zmm12, %%zmm12, %%zmm\\n"), "vzeroupper")
// NOLINTEND(readability-non-const-parameter)

Loops loops_for(const Target *target) {
  static const Loops loops[] = {{sse_compute, sse_read, sse_write, sse_stream, 12},
                                {avx2_compute, avx2_read, avx2_write, avx2_stream, 12},
                                {avx512_compute, avx512_read, avx512_write, avx512_stream, 12}};
  return loops[target->vector_bytes / 32];
}

#endif
