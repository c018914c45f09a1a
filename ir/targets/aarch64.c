// AArch64 with NEON. The levels after the first add only dot products, and casts of bf16.
#include "ir/targets/families.h"

// From the ports and caches that Arm publishes for the Neoverse V2, which Apple's cores resemble.
static const CoreCosts costs = {
    COMMON_COSTS,
    .instructions = 8,
    .vector_operations = 4.4,
    .multiplies = 4,
    .shuffles = 4,
    .loads = 3,
    .stores = 2,
    .window = 320,
    .masked_store = 9.1,
    .spill = 2,
    .reload = 1,
    .pointer_registers = 22,
    .caches = {{64 << 10, 1.5, 0.97}, {1 << 20, 2.4, 1.6}, {32 << 20, 11, 14}}};

static const struct {
  const char *name, *features;
} levels[] = {{"aarch64", "+neon"},
              {"aarch64-dotprod", "+neon,+dotprod"},
              {"aarch64-i8mm", "+neon,+dotprod,+i8mm"},
              {"aarch64-bf16", "+neon,+dotprod,+i8mm,+bf16"}};

static Target target_at(int level) {
  return (Target){.name = levels[level - 1].name,
                  .architecture = ARCH_AARCH64,
                  .isa = "aarch64",
                  .llvm_cpu = "generic",
                  .features = levels[level - 1].features,
                  .tuning = "neoverse-n2",
                  .level = level,
                  .plain_level = 1,
                  .vector_bytes = 16,
                  .vector_registers = 32,
                  .narrow_lanes = 8,
                  .has_fma = true,
                  .has_rounding = true,
                  .has_f16_casts = true,
                  .has_interleaving = true,
                  .has_bf16_casts = level >= LEVEL_ARM_BF16,
                  .costs = &costs};
}

static const Processor processors[] = {
    {"cortex-a53", 1},
    {"cortex-a57", 1},
    {"cortex-a72", 1},
    {"cortex-a73", 1},
    {"carmel", 1},
    {"cortex-a55", LEVEL_DOTPROD},
    {"cortex-a76", LEVEL_DOTPROD},
    {"cortex-a77", LEVEL_DOTPROD},
    {"cortex-a78", LEVEL_DOTPROD},
    {"cortex-a78ae", LEVEL_DOTPROD},
    {"cortex-x1", LEVEL_DOTPROD},
    {"neoverse-n1", LEVEL_DOTPROD},
    {"apple-m1", LEVEL_DOTPROD},
    {"cortex-a510", LEVEL_ARM_BF16},
    {"cortex-a710", LEVEL_ARM_BF16},
    {"cortex-a720", LEVEL_ARM_BF16},
    {"cortex-x2", LEVEL_ARM_BF16},
    {"cortex-x4", LEVEL_ARM_BF16},
    {"neoverse-n2", LEVEL_ARM_BF16},
    {"neoverse-v1", LEVEL_ARM_BF16},
    {"neoverse-v2", LEVEL_ARM_BF16},
    {"ampere1", LEVEL_ARM_BF16},
    {"apple-m2", LEVEL_ARM_BF16},
    {"apple-m3", LEVEL_ARM_BF16},
    {"apple-m4", LEVEL_ARM_BF16},
    {0},
};

const CpuFamily aarch64_family = {target_at, COUNT_OF(levels), processors,
                                  (const int[]){LEVEL_ARM_BF16, LEVEL_I8MM, LEVEL_DOTPROD, 1, 0}};
