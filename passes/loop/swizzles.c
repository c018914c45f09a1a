// The swizzle is its own inverse. LLVM joins it again with any first step that it still follows.
#include "passes/loop/swizzles.h"

enum { GROUP = 8, GROUP_BYTES = 32 };

static int swizzled(int lane) {
  static const int order[GROUP] = {0, 1, 4, 5, 2, 3, 6, 7};
  return lane / GROUP * GROUP + order[lane % GROUP];
}

static Instr *swizzle(InstrBuilder *builder, Instr *value) {
  uint8_t picks[MAX_LANES];
  for (int i = 0; i < value->type.lanes; i++)
    picks[i] = (uint8_t)swizzled(i);
  return build_shuffle(builder, value, NULL, picks, value->type.lanes);
}

static bool is_swizzle(const Instr *value) {
  bool is_one = value->opcode == OP_SHUFFLE && value->operands.count == 1 &&
                value->operands.items[0]->type.lanes == value->type.lanes &&
                value->type.lanes % GROUP == 0;
  for (int i = 0; is_one && i < value->type.lanes; i++)
    is_one = value->picks[i] == swizzled(i);
  return is_one;
}

Instr *pick_alternate_lanes(InstrBuilder *builder, Instr *joined, const uint8_t *picks, int lanes) {
  if (builder->routine->target->vector_bytes != GROUP_BYTES || lanes % GROUP ||
      type_bytes(joined->type.element) * GROUP != GROUP_BYTES)
    return build_shuffle(builder, joined, NULL, picks, lanes);
  uint8_t first[MAX_LANES];
  for (int i = 0; i < lanes; i++)
    first[i] = picks[swizzled(i)];
  return swizzle(builder, build_shuffle(builder, joined, NULL, first, lanes));
}

// It pays where it joins two swizzles, or starts a sum from zero.
Instr *build_before_swizzle(InstrBuilder *builder, Prim prim, DType type, Instr *const *operands) {
  bool moves = prim == PRIM_ADD || prim == PRIM_SUB || prim == PRIM_MUL || prim == PRIM_FMA ||
               prim == PRIM_MIN || prim == PRIM_MAX;
  Instr *plain[MAX_OPERANDS] = {0};
  int swizzles = 0;
  bool starts = false;
  for (int i = 0; moves && i < prim_info(prim)->arity; i++) {
    Instr *operand = operands[i];
    plain[i] = is_swizzle(operand) ? operand->operands.items[0] : operand;
    swizzles += plain[i] != operand;
    starts |= (prim == PRIM_ADD || i == 2) && instr_is(operand, 0);
    moves = plain[i] != operand || operand->type.lanes == 1 || operand->opcode == OP_BROADCAST ||
            operand->opcode == OP_CONSTANT;
  }
  return moves && swizzles && swizzles + starts > 1
             ? swizzle(builder, build_prim(builder, prim, type, plain))
             : build_prim(builder, prim, type, operands);
}
