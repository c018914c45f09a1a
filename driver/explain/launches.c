// Read from the launches in the variant's routine, so it holds after the passes that share
// routines.
#include "driver/explain/launches.h"

#include "passes/loop/entry.h"

Routine *variant_routine(const Unit *unit, const Variant *variant) {
  int number = 0;
  while (unit->variants.items[number] != variant)
    number++;
  const char *name = arena_format(unit->function->ir->arena, "%s.variant%d", unit->symbol, number);
  return (Routine *)module_find(unit->module, name);
}

static void find_launches(Map *originals, KernelLaunches *launches, const Block *block) {
  FOR_EACH (instr, block->instrs) {
    for (int i = 0; i < 2 && instr->blocks[i]; i++)
      find_launches(originals, launches, instr->blocks[i]);
    if (instr->opcode != OP_LAUNCH)
      continue;
    if (!map_get_named(originals, instr->callee))
      map_put_named(originals, instr->callee, instr);
    const Instr *original = map_get_named(originals, instr->callee);
    PUSH(
        originals->arena, *launches,
        (KernelLaunch){instr, NULL, (int)instr->number, (int)instr->number, (int)original->number});
  }
}

KernelLaunches variant_launches(const Unit *unit, const Variant *variant) {
  Kernels kernels = variant->schedule->kernels;
  KernelLaunches launches = {0};
  find_launches(&(Map){.arena = unit->function->ir->arena}, &launches,
                variant_routine(unit, variant)->body);
  for (int i = 0; i < launches.count; i++) {
    KernelLaunch *launch = &launches.items[i];
    launch->loop = find_serial_loop(kernels, launch->first, &variant->target);
    while (launch->loop && launch->last + 1 < kernels.count &&
           rounds_contain(launch->loop, kernels.items[launch->last + 1]->rounds))
      launch->last++;
  }
  return launches;
}

Names kernel_origin_names(const Kernel *kernel) {
  Names names = {0};
  FOR_EACH (origin, kernel->origins)
    PUSH(kernel->work->ir->arena, names, origin->name);
  return names;
}

void rename_temporaries(const Schedule *schedule) {
  if (!schedule->temporaries.count)
    return;
  Map counts = {.arena = schedule->temporaries.items[0]->ir->arena};
  FOR_EACH (temporary, schedule->temporaries) {
    const char *stem = tensor_label(temporary);
    temporary->name = stem;
    for (int *count = NULL; (count = map_get_named(&counts, temporary->name));)
      temporary->name = arena_format(counts.arena, "%s.%d", stem, ++*count);
    map_put_named(&counts, temporary->name, NEW(counts.arena, int));
  }
}
