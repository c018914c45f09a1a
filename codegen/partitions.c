// What a kernel calls stays in its module, where LLVM can inline it.
#include "codegen/partitions.h"

#include <stdlib.h>
#include <string.h>

// A module costs about a millisecond, and a hundred instructions cost about five. So an op is small
// if its kernels have at most this many for each target.
enum { MOST_INSTRUCTIONS_TOGETHER = 1500 };

const Routine *partition_kernel(const Partition *partition) {
  return LAST(partition->module.routines);
}

typedef struct RoutineUses {
  Map called, launched; // names
  bool has_data;
} RoutineUses;

static RoutineUses no_uses(Arena *arena) {
  return (RoutineUses){.called = {.arena = arena}, .launched = {.arena = arena}};
}

static void add_uses(RoutineUses *uses, const Block *block) {
  FOR_EACH (instr, block->instrs) {
    if (instr->callee)
      map_add_named(instr->opcode == OP_CALL ? &uses->called : &uses->launched, instr->callee);
    uses->has_data |= instr->opcode == OP_DATA;
    for (int i = 0; i < 2 && instr->blocks[i]; i++)
      add_uses(uses, instr->blocks[i]);
  }
}

// Adds none for a kernel that needs more of its module than calls.
static void add_partition(Partitions *partitions, const Module *module, int position) {
  Arena *arena = partitions->homes.arena;
  Routine *const *routines = module->routines.items;
  RoutineUses uses = no_uses(arena);
  add_uses(&uses, routines[position]->body);
  for (int i = position - 1; i >= 0 && uses.called.count; i--)
    if (map_get_named(&uses.called, routines[i]->name))
      add_uses(&uses, routines[i]->body);
  Partition partition = {0};
  for (int i = uses.called.count ? 0 : position; i <= position; i++) {
    if (i < position && !map_get_named(&uses.called, routines[i]->name))
      continue;
    if (routines[i]->is_exported)
      return;
    PUSH(arena, partition.module.routines, routines[i]);
    partition.size += routines[i]->id_count;
  }
  if (!uses.launched.count && !uses.has_data)
    PUSH(arena, *partitions, partition);
}

static void add_partitions(Partitions *partitions, const Module *module) {
  RoutineUses uses = no_uses(partitions->homes.arena);
  FOR_EACH (routine, module->routines)
    add_uses(&uses, routine->body);
  FOR_EACH (routine, module->routines)
    if (routine_is_kernel(routine) && map_get_named(&uses.launched, routine->name))
      add_partition(partitions, module, routine_at);
}

static bool should_split_cpu_kernels(const Partitions *partitions, Units units) {
  int size = 0, count = 0, targets = 1;
  FOR_EACH (partition, *partitions)
    if (!routine_is_gpu(partition_kernel(&partition))) {
      size += partition.size;
      count++;
    }
  FOR_EACH (unit, units)
    targets = unit_is_gpu(unit) ? targets : unit->targets.count;
  return count > 1 && size > targets * MOST_INSTRUCTIONS_TOGETHER;
}

static int compare_sizes(const void *first, const void *second) {
  const Partition *a = first, *b = second;
  return a->size != b->size ? b->size - a->size
                            : strcmp(partition_kernel(a)->name, partition_kernel(b)->name);
}

// What the rest calls stays with it too.
static void keep_callees(Map *homes, const Module *module) {
  RoutineUses uses = no_uses(homes->arena);
  FOR_EACH_REVERSED (routine, module->routines) {
    if (map_get_named(&uses.called, routine->name))
      map_put(homes, routine, NULL);
    if (!map_get(homes, routine))
      add_uses(&uses, routine->body);
  }
}

Partitions find_partitions(Arena *arena, Units units, bool is_object) {
  Partitions all = {.homes = {.arena = arena}}, partitions = all;
  FOR_EACH (unit, units)
    add_partitions(&all, unit->module);
  bool splits_all = is_object && should_split_cpu_kernels(&all, units);
  FOR_EACH (partition, all)
    if (splits_all || routine_is_gpu(partition_kernel(&partition)))
      PUSH(arena, partitions, partition);
  if (!partitions.count)
    return partitions;
  qsort(partitions.items, (size_t)partitions.count, sizeof(Partition), compare_sizes);
  FOR_EACH (partition, partitions)
    FOR_EACH (routine, partition.module.routines)
      map_put(&partitions.homes, routine, &partitions.items[partition_at]);
  FOR_EACH (unit, units)
    keep_callees(&partitions.homes, unit->module);
  return partitions;
}
