// NVIDIA's GPUs.
#include <string.h>

#include "ir/targets/families.h"

// The driver compiles PTX for its own GPU, so those that are newer than LLVM 19 take sm_90's.
static const struct {
  const char *name, *isa;
  int level;
} gpus[] = {
    {"sm_75", "sm_75", 75},           {"sm_80", "sm_80", 80},
    {"sm_86", "sm_86", 86},           {"sm_87", "sm_87", 87},
    {"sm_89", "sm_89", 89},           {"sm_90", "sm_90", 90},
    {"sm_90a", "sm_90a", 90},         {"sm_100", "sm_90", 100},
    {"sm_103", "sm_90", 103},         {"sm_110", "sm_90", 110},
    {"sm_120", "sm_90", 120},         {"sm_121", "sm_90", 121},
    {"sm_80-preview", "sm_80", 80},   {"sm_89-preview", "sm_89", 89},
    {"sm_90a-preview", "sm_90a", 90},
};

static Target gpu_target(const char *name, const char *isa, int level) {
  bool is_hopper = strcmp(isa, "sm_90a") == 0;
  bool is_preview = strchr(name, '-');
  int shared_kibibytes = is_hopper ? 227 : level >= 80 ? 99 : 64;
  return (Target){.name = name,
                  .isa = isa,
                  .tuning = isa,
                  .architecture = ARCH_NVPTX,
                  .is_gpu = true,
                  .level = level,
                  .vector_bytes = 16,
                  .has_fma = true,
                  .has_rounding = true,
                  .has_f16_casts = true,
                  .has_bf16_casts = level >= 80,
                  .shared_bytes = shared_kibibytes * 1024,
                  .largest_thread_block = 256,
                  .busy_threads = 128 * 1024,
                  .units = matrix_units_at(ARCH_NVPTX, level, is_hopper, is_preview),
                  .has_async_copies = level >= 80,
                  .has_tma = is_hopper && is_preview,
                  .is_exact = is_hopper,
                  .is_preview = is_preview};
}

bool gpu_target_at(int position, Target *target) {
  if (position < COUNT_OF(gpus))
    *target = gpu_target(gpus[position].name, gpus[position].isa, gpus[position].level);
  return position < COUNT_OF(gpus);
}
