// Dead-code removal for the loop IR. Uses follow definitions, so one backward walk finds all.
#include "ir/loop/loop.h"
#include "passes/loop/lower.h"

static bool sweep_block(Block *block, bool *used, bool result_is_used);

static bool is_needed(Instr *instr, bool *used, bool *changed) {
  bool has_content = false;
  for (int i = 0; i < 2 && instr->blocks[i]; i++) {
    *changed |= sweep_block(instr->blocks[i], used, used[instr->id]);
    has_content |= instr->blocks[i]->instrs.count > 0;
  }
  if (instr->opcode == OP_IF && !used[instr->id])
    instr->type = NO_VALUE;
  if (instr->blocks[0])
    return has_content || (instr->opcode == OP_IF && used[instr->id]);
  return used[instr->id] || !(opcode_is_pure(instr->opcode) || instr->opcode == OP_LOAD ||
                              instr->opcode == OP_PRIVATE);
}

static bool sweep_block(Block *block, bool *used, bool result_is_used) {
  bool changed = false;
  if (!result_is_used)
    block->result = NULL;
  if (block->result)
    used[block->result->id] = true;
  int first_kept = block->instrs.count;
  FOR_EACH_REVERSED (instr, block->instrs) {
    if (!is_needed(instr, used, &changed))
      continue;
    FOR_EACH (operand, instr->operands)
      used[operand->id] = true;
    block->instrs.items[--first_kept] = instr;
  }
  if (first_kept)
    block->instrs = (Instrs){block->instrs.items + first_kept, block->instrs.count - first_kept, 0};
  return changed || first_kept;
}

bool sweep_instructions(Unit *unit) {
  bool changed = false;
  FOR_EACH (routine, unit->module->routines)
    changed |= sweep_block(routine->body,
                           NEW_ARRAY(unit->function->ir->arena, bool, routine->id_count), false);
  return changed;
}
