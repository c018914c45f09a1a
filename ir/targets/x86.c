// The levels of x86-64.
#include "ir/targets/families.h"

// Fitted to a Zen 3. Some rates exceed its ports', since LLVM folds many of the counted operations.
#define X86_COSTS                                                                                  \
  COMMON_COSTS, .instructions = 7.1, .multiplies = 2, .loads = 2, .stores = 1, .window = 160,      \
      .spill = 0.32, .pointer_registers = 9

static const CoreCosts narrow_costs = {
    X86_COSTS, .vector_operations = 5.4, .shuffles = 1.4, .masked_store = 9.1,
    .caches = {{32 << 10, 1.5, 0.97}, {512 << 10, 2.4, 1.6}, {32 << 20, 11, 14}}};

// Scaled by the published ports and caches of cores that have AVX-512.
static const CoreCosts wide_costs = {
    X86_COSTS, .vector_operations = 3, .shuffles = 1, .masked_store = 0.5,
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

static const Processor processors[] = {
    {"core2", 1},
    {"nehalem", 2},
    {"westmere", 2},
    {"sandybridge", 2},
    {"ivybridge", 2},
    {"silvermont", 2},
    {"goldmont", 2},
    {"tremont", 2},
    {"haswell", LEVEL_AVX2},
    {"broadwell", LEVEL_AVX2},
    {"skylake", LEVEL_AVX2},
    {"alderlake", LEVEL_AVX2},
    {"raptorlake", LEVEL_AVX2},
    {"meteorlake", LEVEL_AVX2},
    {"arrowlake", LEVEL_AVX2},
    {"sierraforest", LEVEL_AVX2},
    {"skylake-avx512", LEVEL_AVX512},
    {"cascadelake", LEVEL_VNNI},
    {"cooperlake", LEVEL_VNNI},
    {"icelake-client", LEVEL_VNNI},
    {"icelake-server", LEVEL_VNNI},
    {"tigerlake", LEVEL_VNNI},
    {"rocketlake", LEVEL_VNNI},
    {"sapphirerapids", LEVEL_VNNI},
    {"emeraldrapids", LEVEL_VNNI},
    {"graniterapids", LEVEL_VNNI},
    {"znver1", LEVEL_AVX2},
    {"znver2", LEVEL_AVX2},
    {"znver3", LEVEL_AVX2},
    {"znver4", LEVEL_BF16},
    {"znver5", LEVEL_BF16},
    {0},
};

static Target target_at(int level) {
  Target target = levels[(level < LEVEL_AVX512 ? level : LEVEL_AVX512) - 1];
  target.architecture = ARCH_X86_64;
  target.reads_before_writing = true;
  target.plain_level = target.level;
  target.isa = target.name;
  target.tuning = "generic";
  target.costs = level < LEVEL_AVX512 ? &narrow_costs : &wide_costs;
  if (level > LEVEL_AVX512) {
    target.level = level;
    target.name = level == LEVEL_BF16 ? "x86-64-v4-bf16" : "x86-64-v4-vnni";
    target.features = level == LEVEL_BF16 ? "+avx512vnni,+avx512bf16" : "+avx512vnni";
  }
  return target;
}

const CpuFamily x86_family = {
    target_at, LEVEL_BF16, processors,
    (const int[]){LEVEL_BF16, LEVEL_VNNI, LEVEL_AVX512, LEVEL_AVX2, 1, 0}};
