// Kernels with different schedules may still be one routine, once their sizes and offsets are
// arguments. LLVM's time goes by the amount of code.
#include "ir/loop/loop.h"
#include "passes/loop/lower.h"

static void redirect_calls(const Block *block, const Map *replacements) {
  FOR_EACH (instr, block->instrs) {
    const char *replacement = instr->callee ? map_get_named(replacements, instr->callee) : NULL;
    if (replacement)
      instr->callee = replacement;
    for (int i = 0; i < 2 && instr->blocks[i]; i++)
      redirect_calls(instr->blocks[i], replacements);
  }
}

// The name of the first routine with this one's key. `names` has those so far, by their keys.
static const char *first_equal(Map *names, const Routine *routine) {
  const char *key = routine_key(names->arena, routine, NULL);
  const char *first = map_get_named(names, key);
  if (!first)
    map_put_named(names, key, routine->name);
  return first ? first : routine->name;
}

bool share_kernels(Unit *unit) {
  Module *module = unit->module;
  Map names = {.arena = arena_create()};
  Map replacements = names;
  int kept = 0;
  FOR_EACH (routine, module->routines) {
    redirect_calls(routine->body, &replacements);
    const char *first = routine_is_kernel(routine) ? first_equal(&names, routine) : routine->name;
    if (first == routine->name)
      module->routines.items[kept++] = routine;
    else
      map_put_named(&replacements, routine->name, first);
  }
  module->routines.count = kept;
  arena_destroy(names.arena);
  return replacements.count > 0;
}
