// The x86-64 levels, the CPU names that stand for a level with its own tuning, and the GPUs. LLVM
// aborts on a name that it does not know, so only names from these tables reach it.
#include "ir/target.h"

#include <assert.h>
#include <string.h>

// Fitted to a Zen 3. Some rates exceed its ports', since LLVM folds many of the counted operations.
#define COMMON_COSTS                                                                               \
  .instructions = 7.1, .multiplies = 2, .loads = 2, .stores = 1, .window = 160, .long_body = 3200, \
  .float_latency = 4, .gathered_lane = 0.9, .loop_entry = 3.3, .mispredicted_branch = 15,          \
  .fork_and_join = 2000, .store_to_load = 12, .pointer = 3.3, .guard = 3.4, .store_run = 1.2,      \
  .spill = 0.32, .transpose = 1.2, .unaligned = 1, .overlap = 1.7, .near_overlap = 3.5,            \
  .short_trip = 0.098, .stream = 0.0066, .store_factor = 1.2

static const CoreCosts narrow_costs = {
    COMMON_COSTS, .vector_operations = 5.4, .shuffles = 1.4, .masked_store = 9.1,
    .caches = {{32 << 10, 1.5, 0.97}, {512 << 10, 2.4, 1.6}, {32 << 20, 11, 14}}};

// Scaled by the published ports and caches of cores that have AVX-512.
static const CoreCosts wide_costs = {
    COMMON_COSTS, .vector_operations = 3, .shuffles = 1, .masked_store = 0.5,
    .caches = {{32 << 10, 1.5, 0.97}, {1 << 20, 3.6, 1.6}, {32 << 20, 11, 14}}};

static const Target levels[] = {
    {.name = "x86-64", .level = 1, .vector_bytes = 16, .vector_registers = 16},
    {.name = "x86-64-v2",
     .level = 2,
     .vector_bytes = 16,
     .vector_registers = 16,
     .has_rounding = true},
    {.name = "x86-64-v3",
     .level = 3,
     .vector_bytes = 32,
     .vector_registers = 16,
     .has_rounding = true,
     .has_fma = true,
     .has_f16_casts = true,
     .has_masked_loads = true},
    {.name = "x86-64-v4",
     .level = 4,
     .vector_bytes = 64,
     .vector_registers = 32,
     .has_rounding = true,
     .has_fma = true,
     .has_f16_casts = true,
     .has_masked_loads = true,
     .has_lane_masks = true},
};

static const struct {
  const char *name;
  int level;
} cpus[] = {
    {"core2", 1},          {"nehalem", 2},       {"westmere", 2},   {"sandybridge", 2},
    {"ivybridge", 2},      {"silvermont", 2},    {"goldmont", 2},   {"tremont", 2},
    {"haswell", 3},        {"broadwell", 3},     {"skylake", 3},    {"alderlake", 3},
    {"raptorlake", 3},     {"meteorlake", 3},    {"arrowlake", 3},  {"sierraforest", 3},
    {"skylake-avx512", 4}, {"cascadelake", 5},   {"cooperlake", 5}, {"icelake-client", 5},
    {"icelake-server", 5}, {"tigerlake", 5},     {"rocketlake", 5}, {"sapphirerapids", 5},
    {"emeraldrapids", 5},  {"graniterapids", 5}, {"znver1", 3},     {"znver2", 3},
    {"znver3", 3},         {"znver4", 6},        {"znver5", 6},
};

// The driver compiles PTX for its own GPU, so those that are newer than LLVM 19 take sm_90's.
static const struct {
  const char *name, *isa;
  int level;
} gpus[] = {
    {"sm_75", "sm_75", 75},   {"sm_80", "sm_80", 80},   {"sm_86", "sm_86", 86},
    {"sm_87", "sm_87", 87},   {"sm_89", "sm_89", 89},   {"sm_90", "sm_90", 90},
    {"sm_90a", "sm_90a", 90}, {"sm_100", "sm_90", 100}, {"sm_103", "sm_90", 103},
    {"sm_110", "sm_90", 110}, {"sm_120", "sm_90", 120}, {"sm_121", "sm_90", 121},
};

static Target gpu_target(const char *name, const char *isa, int level) {
  bool is_hopper = strcmp(isa, "sm_90a") == 0;
  int shared_kibibytes = is_hopper ? 227 : level >= 80 ? 99 : 64;
  return (Target){.name = name,
                  .isa = isa,
                  .tuning = isa,
                  .is_gpu = true,
                  .level = level,
                  .vector_bytes = 16,
                  .has_fma = true,
                  .has_rounding = true,
                  .has_f16_casts = true,
                  .has_bf16_casts = level >= 80,
                  .shared_bytes = shared_kibibytes * 1024,
                  .largest_team = 256,
                  .busy_threads = 128 * 1024,
                  .units = matrix_units_at(true, level, is_hopper),
                  .has_async_copies = level >= 80,
                  .is_exact = is_hopper};
}

bool target_runs_at(const Target *target, int level) {
  return target->is_exact ? level == target->level : level >= target->level;
}

Target target_of_level(int level) {
  assert(level >= 1 && level <= LEVEL_BF16);
  Target target = levels[(level < LEVEL_AVX512 ? level : LEVEL_AVX512) - 1];
  target.isa = target.name;
  target.tuning = "generic";
  target.costs = level < LEVEL_AVX512 ? &narrow_costs : &wide_costs;
  if (level > LEVEL_AVX512) {
    target.level = level;
    target.name = level == LEVEL_BF16 ? "x86-64-v4-bf16" : "x86-64-v4-vnni";
    target.features = level == LEVEL_BF16 ? "+avx512vnni,+avx512bf16" : "+avx512vnni";
  }
  target.units = matrix_units_at(false, level, false);
  return target;
}

bool target_from_name(const char *name, Target *target) {
  for (int level = 1; level <= LEVEL_BF16; level++)
    if (strcmp(name, target_of_level(level).name) == 0) {
      *target = target_of_level(level);
      return true;
    }
  for (int i = 0; i < COUNT_OF(cpus); i++)
    if (strcmp(name, cpus[i].name) == 0) {
      *target = target_of_level(cpus[i].level);
      target->name = target->tuning = cpus[i].name;
      return true;
    }
  for (int i = 0; i < COUNT_OF(gpus); i++)
    if (strcmp(name, gpus[i].name) == 0) {
      *target = gpu_target(gpus[i].name, gpus[i].isa, gpus[i].level);
      return true;
    }
  return false;
}

void target_suggest(Suggestion *suggestion) {
  for (int level = 1; level <= LEVEL_BF16; level++)
    suggestion_offer(suggestion, target_of_level(level).name);
  for (int i = 0; i < COUNT_OF(cpus); i++)
    suggestion_offer(suggestion, cpus[i].name);
  for (int i = 0; i < COUNT_OF(gpus); i++)
    suggestion_offer(suggestion, gpus[i].name);
}
