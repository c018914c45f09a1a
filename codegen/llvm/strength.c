// Strength reduction would be a fifth of LLVM's time, and pays only in long, innermost loops. There
// it tries every way to regroup the terms of each address, also those that the loop does not
// change. A tile of a convolution with open sizes has dozens of addresses like
//
//   x[n * H * W + 2 * n * H + 2 * n * W + ... + row + i * stride]
//
// and took ten times as long as the rest of its kernel. As `x[start + i * stride]` it runs as fast.
#include "codegen/llvm/strength.h"

// An access costs about the square of its terms.
enum { LONG_SUM = 3, MOST_COUNTED = 16, MOST_COST_IN_SIGHT = 12000 };

static bool has_loop(const Block *block) {
  FOR_EACH (instr, block->instrs)
    for (int i = 0; i < 2 && instr->blocks[i]; i++)
      if (instr->opcode == OP_LOOP || has_loop(instr->blocks[i]))
        return true;
  return false;
}

bool is_worth_reducing(const Instr *loop) {
  return !loop->is_rare && loop->operands.count < 3 && !has_loop(loop->blocks[0]);
}

LLVMValueRef hide_integer(const Emitter *emitter, LLVMValueRef value) {
  return emit_through_assembly(emitter, value, emitter->backend->same_register, false);
}

// But for constants. It stops counting at about `most`.
static int count_terms(const Instr *value, int most) {
  if (most <= 1 || value->opcode != OP_PRIM || value->prim != PRIM_ADD)
    return value->opcode != OP_CONSTANT;
  int last = count_terms(value->operands.items[1], most - 1);
  return last + count_terms(value->operands.items[0], most - (last ? last : 1));
}

typedef struct LoopSearch {
  int depth; // of the loop's body
  Map seen;
  bool (*wants_register)(const Instr *constant);
  Instrs sums, constants;
  int accesses, most_terms;
} LoopSearch;

static void find_sums(LoopSearch *search, const Block *block) {
  FOR_EACH (instr, block->instrs) {
    for (int i = 0; i < 2 && instr->blocks[i]; i++)
      find_sums(search, instr->blocks[i]);
    FOR_EACH (operand, instr->operands) {
      if (operand->opcode == OP_CONSTANT && search->wants_register &&
          block->depth == search->depth && search->wants_register(operand) &&
          map_add(&search->seen, operand))
        PUSH(search->seen.arena, search->constants, operand);
      bool is_outside = operand->block->depth < search->depth;
      int terms = is_outside && type_equal(operand->type, SCALAR(TYPE_I64))
                      ? count_terms(operand, MOST_COUNTED)
                      : 0;
      if (terms < LONG_SUM || !map_add(&search->seen, operand))
        continue;
      PUSH(search->seen.arena, search->sums, operand);
      search->most_terms = terms > search->most_terms ? terms : search->most_terms;
    }
    search->accesses += instr->opcode == OP_LOAD || instr->opcode == OP_STORE;
  }
}

// Where sums cost little they are left in sight, since LLVM may save registers on what they have in
// common.
Instrs invariants_to_hide(const Emitter *emitter, const Instr *loop) {
  LoopSearch search = {loop->blocks[0]->depth, .seen = {.arena = emitter->arena},
                       .wants_register = emitter->backend->wants_register};
  if (is_worth_reducing(loop) && !routine_is_gpu(emitter->routine))
    find_sums(&search, loop->blocks[0]);
  int cost = search.accesses * search.most_terms * search.most_terms;
  for (int i = 0; cost > MOST_COST_IN_SIGHT && i < search.sums.count; i++)
    PUSH(emitter->arena, search.constants, search.sums.items[i]);
  return search.constants;
}
