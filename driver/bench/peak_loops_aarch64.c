// The loops for AArch64.
#include "driver/bench/peak_loops.h"

#ifdef __aarch64__

#define EACH_CHAIN(instruction)                                                                    \
  REPEAT("0,1,2,3,4,5,6,7,16,17,18,19,20,21,22,23,24,25,26,27", instruction)
#define EACH_PAIR(instruction)                                                                     \
  REPEAT("0,32,64,96,128,160,192,224", instruction " q0, q1, [%0, #\\n]")

// Runs `body` `count` times, with `at` moving on by a step each time.
#define LOOP(name, before, body)                                                                   \
  static void name(char *at, int64_t count) {                                                      \
    if (count)                                                                                     \
      __asm__ volatile(before "\n.p2align 5\n1:\n" body "add %0, %0, %2\nsubs %1, %1, #1\nb.ne 1b" \
                       : "+r"(at), "+r"(count)                                                     \
                       : "i"(STEP_BYTES)                                                           \
                       : "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v16", "v17", "v18",      \
                         "v19", "v20", "v21", "v22", "v23", "v24", "v25", "v26", "v27", "v28",     \
                         "memory", "cc");                                                          \
  }

LOOP(neon_compute, EACH_CHAIN("movi v\\n\\().2d, #0") "movi v28.2d, #0",
     EACH_CHAIN("fmla v\\n\\().4s, v28.4s, v28.4s"))
LOOP(neon_read, "", EACH_PAIR("ldp"))
LOOP(neon_write, "", EACH_PAIR("stp"))
LOOP(neon_stream, "", EACH_PAIR("stnp"))

Loops loops_for(const Target *target) {
  (void)target;
  return (Loops){neon_compute, neon_read, neon_write, neon_stream, 20};
}

#endif
