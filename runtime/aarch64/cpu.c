// The CPU's level: 1 is NEON, and the next add dot products, i8mm and bf16. Only the system can
// tell which it has.
#include "runtime/system.h"

#ifdef __aarch64__

static const struct {
  const char *name;  // on macOS
  int vector, place; // on Linux: AT_HWCAP or AT_HWCAP2, and the bit
} extensions[] = {{"hw.optional.arm.FEAT_DotProd", 16, 20},
                  {"hw.optional.arm.FEAT_I8MM", 26, 13},
                  {"hw.optional.arm.FEAT_BF16", 26, 14}};

#ifdef __APPLE__
int sysctlbyname(const char *name, void *value, size_t *size, void *new_value, size_t new_size);

static bool has_extension(int position) {
  int32_t value = 0;
  size_t size = sizeof value;
  return sysctlbyname(extensions[position].name, &value, &size, NULL, 0) == 0 && value;
}
#else
uint64_t getauxval(uint64_t type);

static bool has_extension(int position) {
  return getauxval((uint64_t)extensions[position].vector) >> extensions[position].place & 1;
}
#endif

RUNTIME_LINKAGE int32_t RUNTIME_SYMBOL(cpu_level)(void) {
  static _Atomic int32_t known;
  int32_t level = known;
  if (level)
    return level;
  while (level < (int)(sizeof extensions / sizeof *extensions) && has_extension(level))
    level++;
  return known = level + 1;
}

#endif
