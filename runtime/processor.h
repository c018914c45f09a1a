// What the runtime needs from a processor. Each architecture's folder defines `cpu_level`, and in
// its header these:
//
//   uint64_t ticks(void)              a clock, of which a microsecond has two to four thousand
//   void relax(void)                  one round of a wait
//   uint32_t float_state(void)        and `set_float_state`; FLOAT_MODE masks the rounding and the
//                                     treatment of subnormals
//   bool has_wide_integers(void)      and WITH_WIDE_INTEGERS, for functions that may then run
//   load_lanes(keys, count, &lanes)   the first `count` of LANES keys, and zeros
//   int first_below(keys, limit)      among FILTER_BLOCK keys, or else that number
#ifndef KILN_RUNTIME_PROCESSOR_H
#define KILN_RUNTIME_PROCESSOR_H

#include "runtime/runtime.h"

enum { LANES = 8, FILTER_BLOCK = 16 };

typedef int32_t Lanes __attribute__((vector_size(LANES * sizeof(int32_t))));
typedef int32_t FourKeys __attribute__((vector_size(4 * sizeof(int32_t)), aligned(4), may_alias));

#ifdef __x86_64__
#include "runtime/x86/processor.h"
#else
#include "runtime/aarch64/processor.h"
#endif

#endif
