// The targets of each architecture. LLVM may warn or abort on a name that it does not know, so only
// names from these tables reach it.
#ifndef KILN_IR_TARGETS_FAMILIES_H
#define KILN_IR_TARGETS_FAMILIES_H

#include "ir/target.h"

// A processor's name stands for a level, with its own tuning.
typedef struct Processor {
  const char *name;
  int level;
} Processor;

typedef struct CpuFamily {
  Target (*target_at)(int level); // all but its units
  int level_count;
  const Processor *processors; // up to one without a name
  const int *usual_levels;     // of a library, from the most demanding, up to a 0
} CpuFamily;

extern const CpuFamily x86_family, aarch64_family;

// False past the last.
bool gpu_target_at(int position, Target *target);

// What is the same for all cores. It was fitted to a Zen 3.
#define COMMON_COSTS                                                                               \
  .long_body = 3200, .float_latency = 4, .gathered_lane = 0.9, .loop_entry = 3.3,                  \
  .mispredicted_branch = 15, .fork_and_join = 2000, .store_to_load = 12, .pointer = 3.3,           \
  .guard = 3.4, .store_run = 1.2, .transpose = 1.2, .unaligned = 1, .overlap = 1.7,                \
  .near_overlap = 3.5, .short_trip = 0.098, .stream = 0.0066, .store_factor = 1.2

#endif
