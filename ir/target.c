// Finds targets in the tables of ir/targets.
#include "ir/target.h"

#include <assert.h>
#include <string.h>

#include "ir/targets/families.h"

static const CpuFamily *const families[] = {
    [ARCH_X86_64] = &x86_family, [ARCH_AARCH64] = &aarch64_family};

bool target_runs_at(const Target *target, int level) {
  return target->is_exact ? level == target->level : level >= target->level;
}

Target target_of_level(Architecture architecture, int level) {
  assert(architecture != ARCH_NVPTX && level >= 1 && level <= families[architecture]->level_count);
  Target target = families[architecture]->target_at(level);
  target.units = matrix_units_at(architecture, level, false, false);
  return target;
}

Targets usual_targets(Arena *arena, Architecture architecture) {
  Targets targets = {0};
  for (const int *level = families[architecture]->usual_levels; *level; level++)
    PUSH(arena, targets, target_of_level(architecture, *level));
  return targets;
}

const MatrixUnit *target_dot_unit(const Target *target, Prim prim, DType sum) {
  FOR_EACH (unit, target->units)
    if (matrix_unit_does(unit, prim, sum))
      return unit;
  return matrix_unit_of_dot(prim, sum);
}

// Each family's levels and processors, and then the GPUs. False past the last.
static bool target_at(int position, Target *target) {
  for (Architecture architecture = 0; architecture < COUNT_OF(families); architecture++) {
    const CpuFamily *family = families[architecture];
    if (position < family->level_count) {
      *target = target_of_level(architecture, position + 1);
      return true;
    }
    position -= family->level_count;
    for (const Processor *processor = family->processors; processor->name; processor++)
      if (!position--) {
        *target = target_of_level(architecture, processor->level);
        target->name = target->tuning = processor->name;
        return true;
      }
  }
  return gpu_target_at(position, target);
}

bool target_from_name(const char *name, Target *target) {
  Target candidate;
  for (int i = 0; target_at(i, &candidate); i++)
    if (strcmp(name, candidate.name) == 0) {
      *target = candidate;
      return true;
    }
  return false;
}

void target_suggest(Suggestion *suggestion) {
  Target candidate;
  for (int i = 0; target_at(i, &candidate); i++)
    suggestion_offer(suggestion, candidate.name);
}
