// The parts of a split or a concatenation, and the steps of a loop that was written out, are one
// kernel at many offsets. With those as arguments, `share-kernels` finds the kernels equal.
#include "ir/loop/loop.h"
#include "passes/loop/lower.h"

// Each argument may cost a register, which only many kernels are worth.
enum { FEWEST_KERNELS = 8, MOST_ARGUMENTS = 4 };

typedef struct Relative {
  Routine *kernel;
  Instrs offsets; // the constants that only shift addresses, in order
} Relative;

// Kernels that have the same key but for their offsets.
typedef LIST(Relative) Family;

static bool is_invariant(const Instr *instr) {
  FOR_EACH (operand, instr->operands)
    if (operand->block->parent || operand->opcode == OP_LOOP)
      return false;
  return true;
}

// Whether an operand is only a term of an address, given which values are more than that. A product
// is one only if no loop changes it, so that neither factor is a stride.
static bool only_shifts(const Instr *user, int operand, const bool *matters) {
  if (user->opcode == OP_LOAD || user->opcode == OP_STORE || user->opcode == OP_ADVANCE)
    return operand == 1;
  bool is_linear = user->opcode == OP_PRIM && (user->prim == PRIM_ADD || user->prim == PRIM_CAST ||
                                               (user->prim == PRIM_MUL && is_invariant(user)));
  return (is_linear || user->opcode == OP_BROADCAST) && !matters[user->id];
}

static void mark_what_matters(const Block *block, bool *matters) {
  if (block->result)
    matters[block->result->id] = true;
  FOR_EACH_REVERSED (instr, block->instrs) {
    for (int i = 0; i < 2 && instr->blocks[i]; i++)
      mark_what_matters(instr->blocks[i], matters);
    FOR_EACH (operand, instr->operands)
      matters[operand->id] |= !only_shifts(instr, operand_at, matters);
  }
}

static Instrs find_offsets(Arena *scratch, const Routine *kernel) {
  bool *matters = NEW_ARRAY(scratch, bool, kernel->id_count);
  mark_what_matters(kernel->body, matters);
  Instrs offsets = {0};
  FOR_EACH (instr, kernel->body->instrs)
    if (instr->opcode == OP_CONSTANT && instr->type.lanes == 1 && !matters[instr->id])
      PUSH(scratch, offsets, instr);
  return offsets;
}

static const char *key_without_offsets(Arena *scratch, Relative relative) {
  uint64_t *numbers = NEW_ARRAY(scratch, uint64_t, relative.offsets.count);
  FOR_EACH (offset, relative.offsets) {
    numbers[offset_at] = offset->number;
    offset->number = 0;
  }
  const char *key = routine_key(scratch, relative.kernel, NULL);
  FOR_EACH (offset, relative.offsets)
    offset->number = numbers[offset_at];
  return key;
}

static bool offset_differs(const Family *family, int position) {
  FOR_EACH (relative, *family)
    if (relative.offsets.items[position]->number !=
        family->items[0].offsets.items[position]->number)
      return true;
  return false;
}

// Gives the constant for the launch to pass.
static Instr *make_parameter(Arena *arena, Routine *kernel, Instr *constant) {
  Instr *argument = arena_copy(arena, constant, sizeof *constant);
  Instrs *instrs = &kernel->body->instrs;
  int kept = 0;
  FOR_EACH (instr, *instrs)
    if (instr != constant)
      instrs->items[kept++] = instr;
  instrs->count = kept;
  constant->opcode = OP_PARAMETER;
  constant->number = 0;
  PUSH(arena, kernel->parameters, constant);
  return argument;
}

// Adds to `arguments` the Instrs that each kernel now takes, by its name.
static void open_family(Arena *arena, const Family *family, Map *arguments) {
  LIST(int) positions = {0};
  for (int i = 0; family->count >= FEWEST_KERNELS && i < family->items[0].offsets.count; i++)
    if (offset_differs(family, i))
      PUSH(arguments->arena, positions, i);
  if (!positions.count || positions.count > MOST_ARGUMENTS)
    return;
  FOR_EACH (relative, *family) {
    Instrs *own = NEW(arguments->arena, Instrs);
    FOR_EACH (position, positions)
      PUSH(arguments->arena, *own,
           make_parameter(arena, relative.kernel, relative.offsets.items[position]));
    map_put_named(arguments, relative.kernel->name, own);
  }
}

static void add_arguments(Arena *arena, Routine *caller, Block *block, const Map *arguments) {
  Instrs all = block->instrs;
  block->instrs = (Instrs){0};
  FOR_EACH (instr, all) {
    const Instrs *own = instr->callee ? map_get_named(arguments, instr->callee) : NULL;
    for (int i = 0; own && i < own->count; i++) {
      Instr *argument = arena_copy(arena, own->items[i], sizeof(Instr));
      argument->id = caller->id_count++;
      argument->block = block;
      PUSH(arena, block->instrs, argument);
      PUSH(arena, instr->operands, argument);
    }
    for (int i = 0; i < 2 && instr->blocks[i]; i++)
      add_arguments(arena, caller, instr->blocks[i], arguments);
    PUSH(arena, block->instrs, instr);
  }
}

bool pass_offsets(Unit *unit) {
  Module *module = unit->module;
  if (module->routines.count < FEWEST_KERNELS)
    return false;
  Arena *arena = unit->function->ir->arena;
  Arena *scratch = arena_create();
  Map by_key = {.arena = scratch};
  LIST(Family *) families = {0};
  FOR_EACH (routine, module->routines) {
    if (!routine_is_kernel(routine))
      continue;
    Relative relative = {routine, find_offsets(scratch, routine)};
    const char *key = key_without_offsets(scratch, relative);
    if (!map_get_named(&by_key, key)) {
      PUSH(scratch, families, NEW(scratch, Family));
      map_put_named(&by_key, key, LAST(families));
    }
    Family *family = map_get_named(&by_key, key);
    PUSH(scratch, *family, relative);
  }
  Map arguments = {.arena = scratch};
  FOR_EACH (family, families)
    open_family(arena, family, &arguments);
  for (int i = 0; arguments.count && i < module->routines.count; i++)
    add_arguments(arena, module->routines.items[i], module->routines.items[i]->body, &arguments);
  arena_destroy(scratch);
  return arguments.count > 0;
}
