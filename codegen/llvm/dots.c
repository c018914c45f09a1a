// LLVM's intrinsics take one register, so wider vectors are cut up. Where a target has no such
// instruction, the parts are taken out of the words and multiplied one by one.
#include "codegen/llvm/dots.h"

#include <string.h>

#include "ir/loop/builder.h"

enum { WORD_BITS = 32 };

// The operands' types differ between versions of LLVM, so they are taken from the declaration.
static LLVMValueRef call_on_lanes(const Emitter *emitter, const Instr *instr,
                                  const DotInstruction *instruction, int first, int lanes) {
  LLVMBuilderRef builder = emitter->builder;
  if (lanes > instruction->lanes) {
    LLVMValueRef low = call_on_lanes(emitter, instr, instruction, first, lanes / 2);
    LLVMValueRef high = call_on_lanes(emitter, instr, instruction, first + lanes / 2, lanes / 2);
    return emit_picks(emitter, low, high, NULL, lanes);
  }
  LLVMValueRef sum = emit_slice(emitter, operand_value(emitter, instr, 2), first, lanes);
  if (instruction->emit)
    return instruction->emit(
        emitter, emit_slice(emitter, operand_value(emitter, instr, 0), first, lanes),
        emit_slice(emitter, operand_value(emitter, instr, 1), first, lanes), sum);
  bool is_real = instr->type.element == TYPE_F32;
  LLVMTypeRef parts =
      is_real ? LLVMVectorType(LLVMBFloatTypeInContext(emitter->context), 2 * (unsigned)lanes)
              : LLVMVectorType(LLVMInt8TypeInContext(emitter->context), 4 * (unsigned)lanes);
  LLVMValueRef function =
      intrinsic(emitter, instruction->name, (LLVMTypeRef[]){LLVMTypeOf(sum), parts},
                instruction->is_overloaded ? 2 : 0);
  LLVMValueRef arguments[] = {sum, NULL, NULL};
  int count = (int)LLVMCountParams(function);
  // Only the second factor can come from a lane.
  bool swaps = instruction->commutes && instr->operands.items[0]->opcode == OP_BROADCAST;
  for (int i = 0; i < 2; i++)
    arguments[1 + (i ^ swaps)] = LLVMBuildBitCast(
        builder, emit_slice(emitter, operand_value(emitter, instr, i), first, lanes),
        LLVMTypeOf(LLVMGetParam(function, (unsigned)(count - 2 + i))), "");
  LLVMValueRef result =
      emit_call(emitter, function, arguments + COUNT_OF(arguments) - count, count);
  if (count == 2)
    result =
        LLVMBuildAdd(builder, LLVMBuildBitCast(builder, sum, LLVMTypeOf(result), ""), result, "");
  return LLVMBuildBitCast(builder, result, LLVMTypeOf(sum), "");
}

static LLVMValueRef part_of(const Emitter *emitter, const Instr *instr, const MatrixUnit *unit,
                            int operand, int part) {
  LLVMBuilderRef builder = emitter->builder;
  int lanes = instr->type.lanes;
  int width = WORD_BITS / unit->k;
  LLVMValueRef rest = llvm_int(emitter, TYPE_I32, WORD_BITS - width, lanes);
  LLVMValueRef word =
      LLVMBuildBitCast(builder, operand_value(emitter, instr, operand), LLVMTypeOf(rest), "");
  word =
      LLVMBuildLShr(builder, word, llvm_int(emitter, TYPE_I32, (int64_t)part * width, lanes), "");
  word = LLVMBuildShl(builder, word, rest, "");
  if (instr->type.element == TYPE_F32)
    return LLVMBuildBitCast(builder, word, llvm_type(emitter, instr->type), "");
  FactorTypes types = unit->factors.items[0];
  bool is_signed = type_is_signed(operand ? types.right : types.left);
  return LLVMBuildBinOp(builder, is_signed ? LLVMAShr : LLVMLShr, word, rest, "");
}

static LLVMValueRef emit_by_parts(const Emitter *emitter, const Instr *instr,
                                  const MatrixUnit *unit) {
  LLVMBuilderRef builder = emitter->builder;
  LLVMValueRef sum = operand_value(emitter, instr, 2);
  LLVMTypeRef type = LLVMTypeOf(sum);
  for (int part = unit->k - 1; part >= 0; part--) {
    LLVMValueRef arguments[] = {part_of(emitter, instr, unit, 0, part),
                                part_of(emitter, instr, unit, 1, part), sum};
    sum =
        instr->type.element == TYPE_F32
            ? emit_call(emitter, intrinsic(emitter, "llvm.fma", &type, 1), arguments,
                        COUNT_OF(arguments))
            : LLVMBuildAdd(builder, sum, LLVMBuildMul(builder, arguments[0], arguments[1], ""), "");
  }
  return sum;
}

static LLVMValueRef emit_halves_by_parts(const Emitter *emitter, const Instr *instr,
                                         const MatrixUnit *unit) {
  LLVMBuilderRef builder = emitter->builder;
  int lanes = instr->type.lanes;
  LLVMTypeRef halves = LLVMVectorType(llvm_type(emitter, SCALAR(TYPE_I16)), 2 * (unsigned)lanes);
  LLVMValueRef sum = LLVMBuildBitCast(builder, operand_value(emitter, instr, 2), halves, "");
  for (int part = 0; part < unit->k; part++) {
    LLVMValueRef product = LLVMBuildMul(builder, part_of(emitter, instr, unit, 0, part),
                                        part_of(emitter, instr, unit, 1, part), "");
    product = LLVMBuildBinOp(
        builder, part < 2 ? LLVMAnd : LLVMShl, product,
        llvm_int(emitter, TYPE_I32, part < 2 ? UINT16_MAX : WORD_BITS / 2, lanes), "");
    sum = LLVMBuildAdd(builder, sum, LLVMBuildBitCast(builder, product, halves, ""), "");
  }
  return LLVMBuildBitCast(builder, sum, llvm_type(emitter, instr->type), "");
}

// One shuffle of bytes, and a shift for the signs.
LLVMValueRef emit_widen2(const Emitter *emitter, const Instr *instr) {
  LLVMBuilderRef builder = emitter->builder;
  unsigned lanes = (unsigned)instr->type.lanes;
  bool is_signed = type_is_signed(instr->type.element);
  bool is_high = instr_is(instr->operands.items[1], 1);
  LLVMValueRef word = operand_value(emitter, instr, 0);
  LLVMValueRef shift = LLVMBuildAnd(builder, operand_value(emitter, instr, 1),
                                    llvm_int(emitter, TYPE_I32, 1, (int)lanes), "");
  shift = LLVMBuildShl(builder, shift, llvm_int(emitter, TYPE_I32, 4, (int)lanes), "");
  word = is_high ? word : LLVMBuildLShr(builder, word, shift, "");
  LLVMValueRef *picks = NEW_ARRAY(emitter->arena, LLVMValueRef, 4 * lanes);
  for (unsigned i = 0; i < 4 * lanes; i++)
    picks[i] = llvm_int(emitter, TYPE_I32,
                        i % 2 == is_signed ? i / 4 * 4 + 2 * is_high + i % 4 / 2 : 4 * lanes, 1);
  LLVMTypeRef bytes = LLVMVectorType(llvm_type(emitter, SCALAR(TYPE_I8)), 4 * lanes);
  word = LLVMBuildShuffleVector(builder, LLVMBuildBitCast(builder, word, bytes, ""),
                                LLVMConstNull(bytes), LLVMConstVector(picks, 4 * lanes), "");
  LLVMValueRef eights = llvm_int(emitter, TYPE_I32, 0x80008, (int)lanes);
  LLVMTypeRef halves = LLVMVectorType(llvm_type(emitter, SCALAR(TYPE_I16)), 2 * lanes);
  if (is_signed)
    word = LLVMBuildAShr(builder, LLVMBuildBitCast(builder, word, halves, ""),
                         LLVMBuildBitCast(builder, eights, halves, ""), "");
  return LLVMBuildBitCast(builder, word, llvm_type(emitter, instr->type), "");
}

LLVMValueRef emit_dot_instruction(const Emitter *emitter, const Instr *instr,
                                  const DotInstruction *rows) {
  const Target *target = emitter->routine->target;
  const MatrixUnit *unit =
      target ? target_dot_unit(target, instr->prim, instr->type.element) : NULL;
  int lanes = instr->type.lanes;
  for (const DotInstruction *row = rows; unit && row->unit; row++)
    if (strcmp(row->unit, unit->name) == 0 && row->level <= target->level && row->lanes <= lanes &&
        !(lanes & (lanes - 1)))
      return call_on_lanes(emitter, instr, row, 0, lanes);
  return NULL;
}

LLVMValueRef emit_dot_by_parts(const Emitter *emitter, const Instr *instr) {
  const MatrixUnit *unit = matrix_unit_of_dot(instr->prim, instr->type.element);
  return (instr->prim == PRIM_DOT4_HALVES ? emit_halves_by_parts : emit_by_parts)(emitter, instr,
                                                                                  unit);
}
