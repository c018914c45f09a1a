// The matrix units of all targets.
#include "ir/matrix_units.h"

#include <string.h>

#include "ir/target.h"

// clang-format off
static const MatrixUnit units[] = {
  // Intel's is slower than two of `fma`, so their CPUs stay a level below it.
  {"vdpbf16ps", .m = 1, .n = 1, .k = 2, .factors = {{{TYPE_BF16, TYPE_BF16}}, 1}, .sum = TYPE_F32,
   .threads = 1, .place = FACTORS_VNNI_PACKED, .prim = PRIM_DOT2,
   .architecture = ARCH_X86_64, .level = LEVEL_BF16},
  {"vpdpbusd", .m = 1, .n = 1, .k = 4, .factors = {{{TYPE_U8, TYPE_I8}}, 1}, .sum = TYPE_I32,
   .threads = 1, .place = FACTORS_VNNI_PACKED, .prim = PRIM_DOT4,
   .architecture = ARCH_X86_64, .level = LEVEL_VNNI},
  {"pmaddubsw", .m = 1, .n = 1, .k = 4, .factors = {{{TYPE_U8, TYPE_I8}}, 1}, .sum = TYPE_I32,
   .threads = 1, .place = FACTORS_VNNI_PACKED, .prim = PRIM_DOT4_HALVES, .adds_apart = true,
   .architecture = ARCH_X86_64, .level = 2},
  {"pmaddwd", .m = 1, .n = 1, .k = 2, .factors = {{{TYPE_I16, TYPE_I16}}, 1}, .sum = TYPE_I32,
   .threads = 1, .place = FACTORS_VNNI_PACKED, .prim = PRIM_DOT2, .adds_apart = true,
   .architecture = ARCH_X86_64, .level = 1},
  {"bfdot", .m = 1, .n = 1, .k = 2, .factors = {{{TYPE_BF16, TYPE_BF16}}, 1}, .sum = TYPE_F32,
   .threads = 1, .place = FACTORS_VNNI_PACKED, .prim = PRIM_DOT2,
   .architecture = ARCH_AARCH64, .level = LEVEL_ARM_BF16},
  {"usdot", .m = 1, .n = 1, .k = 4, .factors = {{{TYPE_U8, TYPE_I8}}, 1}, .sum = TYPE_I32,
   .threads = 1, .place = FACTORS_VNNI_PACKED, .prim = PRIM_DOT4,
   .architecture = ARCH_AARCH64, .level = LEVEL_I8MM},
  {"sdot", .m = 1, .n = 1, .k = 4, .factors = {{{TYPE_I8, TYPE_I8}}, 1}, .sum = TYPE_I32,
   .threads = 1, .place = FACTORS_VNNI_PACKED, .prim = PRIM_DOT4_SIGNED,
   .architecture = ARCH_AARCH64, .level = LEVEL_DOTPROD},
  {"smull", .m = 1, .n = 1, .k = 4, .factors = {{{TYPE_I8, TYPE_I8}}, 1}, .sum = TYPE_I32,
   .threads = 1, .place = FACTORS_VNNI_PACKED, .prim = PRIM_DOT4_SIGNED, .adds_apart = true,
   .architecture = ARCH_AARCH64, .level = 1},
  {"wgmma", .m = 64, .n = 64, .k = 16, .widest = 256,
   .factors = {{{TYPE_F16, TYPE_F16}, {TYPE_BF16, TYPE_BF16}}, 2}, .sum = TYPE_F32,
   .threads = WARPGROUP_THREADS, .place = FACTORS_IN_PANELS, .panel = 64,
   .rows = {1, 8, 4}, .columns = {2, 4, 1},
   .architecture = ARCH_NVPTX, .is_exact = true, .level = 90},
  {"mma", .m = 16, .n = 8, .k = 16,
   .factors = {{{TYPE_F16, TYPE_F16}, {TYPE_BF16, TYPE_BF16}}, 2}, .sum = TYPE_F32,
   .threads = WARP_THREADS, .place = FACTORS_IN_FRAGMENTS,
   .rows = {1, 8, 4}, .columns = {2, 4, 1},
   .architecture = ARCH_NVPTX, .level = 80},
  {"mma_int8", .m = 16, .n = 8, .k = 32,
   .factors = {{{TYPE_I8, TYPE_I8}, {TYPE_U8, TYPE_I8}, {TYPE_I8, TYPE_U8}, {TYPE_U8, TYPE_U8}}, 4},
   .sum = TYPE_I32, .threads = WARP_THREADS, .place = FACTORS_IN_FRAGMENTS,
   .rows = {1, 8, 4}, .columns = {2, 4, 1},
   .architecture = ARCH_NVPTX, .is_preview = true, .level = 80},
  {"mma_fp8", .m = 16, .n = 8, .k = 32,
   .factors = {{{TYPE_F8E4M3, TYPE_F8E4M3}, {TYPE_F8E5M2, TYPE_F8E4M3},
                {TYPE_F8E4M3, TYPE_F8E5M2}, {TYPE_F8E5M2, TYPE_F8E5M2}}, 4},
   .sum = TYPE_F32, .threads = WARP_THREADS, .place = FACTORS_IN_FRAGMENTS,
   .rows = {1, 8, 4}, .columns = {2, 4, 1},
   .architecture = ARCH_NVPTX, .is_preview = true, .level = 89, .is_rough = true},
  {"mma_tf32", .m = 16, .n = 8, .k = 8, .factors = {{{TYPE_F32, TYPE_F32}}, 1},
   .sum = TYPE_F32, .threads = WARP_THREADS, .place = FACTORS_IN_FRAGMENTS,
   .rows = {1, 8, 4}, .columns = {2, 4, 1},
   .architecture = ARCH_NVPTX, .is_preview = true, .level = 80, .is_rough = true},
};
// clang-format on

MatrixUnits matrix_units_at(Architecture architecture, int level, bool is_exact, bool is_preview) {
  MatrixUnits found = {0};
  for (const MatrixUnit *unit = units; unit < units + COUNT_OF(units); unit++)
    if (unit->architecture == architecture && found.count < COUNT_OF(found.items) &&
        (is_preview || !unit->is_preview) &&
        (unit->is_exact ? is_exact && level == unit->level : level >= unit->level))
      found.items[found.count++] = unit;
  return found;
}

const MatrixUnit *matrix_unit_named(const char *name) {
  for (const MatrixUnit *unit = units; unit < units + COUNT_OF(units); unit++)
    if (strcmp(unit->name, name) == 0)
      return unit;
  return NULL;
}

bool matrix_unit_does(const MatrixUnit *unit, Prim prim, DType sum) {
  return unit->place == FACTORS_VNNI_PACKED && unit->prim == prim && unit->sum == sum;
}

const MatrixUnit *matrix_unit_of_dot(Prim prim, DType sum) {
  for (const MatrixUnit *unit = units; unit < units + COUNT_OF(units); unit++)
    if (matrix_unit_does(unit, prim, sum))
      return unit;
  return NULL;
}

const MatrixUnit *matrix_unit_with(MatrixUnits among, FactorPlace place) {
  FOR_EACH (unit, among)
    if (unit->place == place)
      return unit;
  return NULL;
}

const MatrixUnit *matrix_unit_for(MatrixUnits among, int threads, DType left, DType right) {
  FOR_EACH (unit, among)
    if (unit->threads == threads && matrix_unit_takes(unit, left, right))
      return unit;
  return NULL;
}

bool matrix_unit_takes(const MatrixUnit *unit, DType left, DType right) {
  FOR_EACH (types, unit->factors)
    if (types.left == left && types.right == right)
      return true;
  return false;
}

int matrix_unit_step(const MatrixUnit *unit) {
  return unit->panel ? unit->panel : unit->k;
}

int owners_period(Owners owners) {
  return owners.run * owners.threads;
}
