// Primitives as LLVM instructions. None has a fast-math or no-wrap flag, and the cases that LLVM
// leaves undefined are given the evaluator's results.
#include "codegen/llvm/prims.h"

#include <assert.h>
#include <math.h>

#include "codegen/llvm/dots.h"
#include "codegen/llvm/strength.h"

PrimOperation operation_of(const Emitter *emitter, const Instr *instr) {
  return (PrimOperation){emitter,
                         emitter->builder,
                         LAST(instr->operands)->type.element,
                         instr->type.lanes,
                         operand_value(emitter, instr, 0),
                         operand_value(emitter, instr, 1)};
}

static LLVMValueRef number(PrimOperation op, double value) {
  return llvm_constant(op.emitter, scalar_from_double(op.type, value), op.lanes);
}

// LLVM's instcombine takes two selects that clamp a float to the same constant for one, even if the
// first passes NaN on and the second replaces it. A fence, which is no instruction, parts them.
LLVMValueRef op_choose(PrimOperation op, LLVMValueRef condition, LLVMValueRef a, LLVMValueRef b) {
  if (LLVMIsNull(condition))
    return b;
  LLVMValueRef result = LLVMBuildSelect(op.builder, condition, a, b, "");
  LLVMTypeRef type = LLVMTypeOf(a);
  bool may_clamp = type_is_float(op.type) && !type_is_short_float(op.type) &&
                   type == LLVMTypeOf(number(op, 0)) && LLVMIsConstant(a) != LLVMIsConstant(b) &&
                   !LLVMIsAICmpInst(condition);
  return may_clamp ? emit_opaque(op.emitter, result) : result;
}

LLVMValueRef op_compare(PrimOperation op, Prim prim, LLVMValueRef a, LLVMValueRef b) {
  static const struct {
    LLVMRealPredicate real;
    LLVMIntPredicate with_sign, without_sign;
  } predicates[] = {[PRIM_EQ] = {LLVMRealOEQ, LLVMIntEQ, LLVMIntEQ},
                    [PRIM_NE] = {LLVMRealUNE, LLVMIntNE, LLVMIntNE},
                    [PRIM_LT] = {LLVMRealOLT, LLVMIntSLT, LLVMIntULT},
                    [PRIM_LE] = {LLVMRealOLE, LLVMIntSLE, LLVMIntULE}};
  if (type_is_float(op.type))
    return LLVMBuildFCmp(op.builder, predicates[prim].real, a, b, "");
  return LLVMBuildICmp(op.builder,
                       type_is_signed(op.type) ? predicates[prim].with_sign
                                               : predicates[prim].without_sign,
                       a, b, "");
}

LLVMValueRef op_extreme(PrimOperation op, Prim prim, LLVMValueRef a, LLVMValueRef b) {
  return op_choose(
      op, prim == PRIM_MIN ? op_compare(op, PRIM_LT, b, a) : op_compare(op, PRIM_LT, a, b), b, a);
}

static LLVMValueRef emit_extreme(PrimOperation op, Prim prim) {
  LLVMValueRef result = op_extreme(op, prim, op.a, op.b);
  return type_is_float(op.type) ? op_choose(op, op_compare(op, PRIM_NE, op.b, op.b), op.b, result)
                                : result;
}

LLVMValueRef op_narrow(PrimOperation op, LLVMValueRef words, DType type) {
  words = op_extreme(op, PRIM_MAX, words, number(op, scalar_to_double(scalar_lowest(type))));
  words = op_extreme(op, PRIM_MIN, words, number(op, scalar_to_double(scalar_highest(type))));
  return LLVMBuildTruncOrBitCast(op.builder, words, llvm_type(op.emitter, VECTOR(type, op.lanes)),
                                 "");
}

static LLVMValueRef emit_saturation(PrimOperation op, DType type) {
  double lowest = scalar_to_double(scalar_lowest(type));
  double beyond = ldexp(1, type_info(type)->precision);
  LLVMValueRef x = op.a;
  if (lowest < 0)
    x = op_choose(op, op_compare(op, PRIM_EQ, x, x), x, number(op, 0));
  x = op_extreme(op, PRIM_MAX, number(op, lowest), x);
  LLVMTypeRef result = llvm_type(op.emitter, VECTOR(type, op.lanes));
  if (type_bytes(type) < 4) {
    x = op_extreme(op, PRIM_MIN, number(op, beyond - 1), x);
    x = LLVMBuildFPToSI(op.builder, x, llvm_type(op.emitter, VECTOR(TYPE_I32, op.lanes)), "");
    // Clamping again changes nothing, but lets LLVM pack with saturation and spare the masks.
    op.type = TYPE_I32;
    return op_narrow(op, x, type);
  }
  LLVMValueRef converted =
      LLVMBuildCast(op.builder, lowest < 0 ? LLVMFPToSI : LLVMFPToUI, x, result, "");
  return op_choose(op, op_compare(op, PRIM_LT, x, number(op, beyond)), converted,
                   llvm_constant(op.emitter, scalar_highest(type), op.lanes));
}

static LLVMValueRef emit_half_cast(PrimOperation op, DType type) {
  assert(cast_is_legal(op.type, type));
  LLVMContextRef context = op.emitter->context;
  LLVMTypeRef half = op.type == TYPE_F16 || type == TYPE_F16 ? LLVMHalfTypeInContext(context)
                                                             : LLVMBFloatTypeInContext(context);
  half = op.lanes == 1 ? half : LLVMVectorType(half, op.lanes);
  LLVMTypeRef result = llvm_type(op.emitter, VECTOR(type, op.lanes));
  if (type == TYPE_F32)
    return LLVMBuildFPExt(op.builder, LLVMBuildBitCast(op.builder, op.a, half, ""), result, "");
  return LLVMBuildBitCast(op.builder, LLVMBuildFPTrunc(op.builder, op.a, half, ""), result, "");
}

static LLVMValueRef emit_cast(PrimOperation op, DType type) {
  LLVMTypeRef result = llvm_type(op.emitter, VECTOR(type, op.lanes));
  if (type_is_short_float(type) || type_is_short_float(op.type))
    return emit_half_cast(op, type);
  if (type == TYPE_BOOL)
    return op_compare(op, PRIM_NE, op.a, number(op, 0));
  if (type_is_float(op.type))
    return type_is_float(type) ? LLVMBuildFPCast(op.builder, op.a, result, "")
                               : emit_saturation(op, type);
  if (type_is_float(type))
    return LLVMBuildCast(op.builder, type_is_signed(op.type) ? LLVMSIToFP : LLVMUIToFP, op.a,
                         result, "");
  return LLVMBuildIntCast2(op.builder, op.a, result, type_is_signed(op.type), "");
}

// The hardware never sees a divisor of 0 or -1.
static LLVMValueRef emit_division(PrimOperation op, Prim prim) {
  LLVMBuilderRef builder = op.builder;
  LLVMValueRef zero = number(op, 0);
  LLVMValueRef b = LLVMIsConstant(op.b) ? op.b : LLVMBuildFreeze(builder, op.b, "");
  LLVMValueRef by_zero = op_compare(op, PRIM_EQ, b, zero);
  if (!type_is_signed(op.type)) {
    LLVMValueRef divisor = op_choose(op, by_zero, number(op, 1), b);
    if (prim == PRIM_MOD)
      return LLVMBuildURem(builder, op.a, divisor, "");
    return op_choose(op, by_zero, zero, LLVMBuildUDiv(builder, op.a, divisor, ""));
  }
  LLVMValueRef special =
      LLVMBuildOr(builder, by_zero, op_compare(op, PRIM_EQ, b, number(op, -1)), "");
  LLVMValueRef divisor = op_choose(op, special, number(op, 1), b);
  LLVMValueRef quotient = LLVMBuildSDiv(builder, op.a, divisor, "");
  LLVMValueRef rest = LLVMBuildSub(builder, op.a, LLVMBuildMul(builder, quotient, divisor, ""), "");
  LLVMValueRef rounded_up =
      LLVMBuildAnd(builder, op_compare(op, PRIM_NE, rest, zero),
                   op_compare(op, PRIM_LT, LLVMBuildXor(builder, rest, divisor, ""), zero), "");
  if (prim == PRIM_MOD)
    return LLVMBuildAdd(builder, rest, op_choose(op, rounded_up, divisor, zero), "");
  quotient = LLVMBuildSub(builder, quotient, op_choose(op, rounded_up, number(op, 1), zero), "");
  return op_choose(op, special, LLVMBuildMul(builder, op.a, b, ""), quotient);
}

static LLVMValueRef emit_shift(PrimOperation op, Prim prim) {
  LLVMValueRef last_bit = number(op, 8 * type_bytes(op.type) - 1);
  LLVMValueRef fits = LLVMBuildICmp(op.builder, LLVMIntULE, op.b, last_bit, "");
  if (prim == PRIM_SHR && type_is_signed(op.type))
    return LLVMBuildAShr(op.builder, op.a, op_choose(op, fits, op.b, last_bit), "");
  return op_choose(
      op, fits, LLVMBuildBinOp(op.builder, prim == PRIM_SHL ? LLVMShl : LLVMLShr, op.a, op.b, ""),
      number(op, 0));
}

// Primitives that are one instruction or intrinsic.
static const struct {
  LLVMOpcode real, integer;
  const char *intrinsic;
} plain[PRIM_COUNT] = {
    [PRIM_ADD] = {.real = LLVMFAdd, .integer = LLVMAdd},
    [PRIM_SUB] = {.real = LLVMFSub, .integer = LLVMSub},
    [PRIM_MUL] = {.real = LLVMFMul, .integer = LLVMMul},
    [PRIM_DIV] = {.real = LLVMFDiv},
    [PRIM_FMOD] = {.real = LLVMFRem},
    [PRIM_AND] = {.integer = LLVMAnd},
    [PRIM_OR] = {.integer = LLVMOr},
    [PRIM_XOR] = {.integer = LLVMXor},
    [PRIM_ABS] = {.intrinsic = "llvm.fabs"},
    [PRIM_FMA] = {.intrinsic = "llvm.fma"},
    [PRIM_SQRT] = {.intrinsic = "llvm.sqrt"},
    [PRIM_FLOOR] = {.intrinsic = "llvm.floor"},
    [PRIM_CEIL] = {.intrinsic = "llvm.ceil"},
    [PRIM_TRUNC] = {.intrinsic = "llvm.trunc"},
    [PRIM_ROUND] = {.intrinsic = "llvm.roundeven"},
};

static LLVMValueRef emit_plain(PrimOperation op, const Instr *instr) {
  if (plain[instr->prim].intrinsic) {
    LLVMTypeRef type = LLVMTypeOf(op.a);
    LLVMValueRef arguments[] = {op.a, op.b, operand_value(op.emitter, instr, 2)};
    return emit_call(op.emitter, intrinsic(op.emitter, plain[instr->prim].intrinsic, &type, 1),
                     arguments, instr->operands.count);
  }
  LLVMOpcode opcode = type_is_float(op.type) ? plain[instr->prim].real : plain[instr->prim].integer;
  assert(opcode);
  return LLVMBuildBinOp(op.builder, opcode, op.a, op.b, "");
}

LLVMValueRef emit_prim(const Emitter *emitter, const Instr *instr) {
  PrimOperation op = operation_of(emitter, instr);
  switch (instr->prim) {
  case PRIM_CAST:
    return emit_cast(op, instr->type.element);
  case PRIM_BITCAST:
    return LLVMBuildBitCast(op.builder, op.a, llvm_type(emitter, instr->type), "");
  case PRIM_SELECT: {
    // LLVM would unpack a uniform mask in each round of a loop. A branch on one that stays the same
    // for all of them is well predicted.
    const Instr *mask = instr->operands.items[0];
    bool is_steady = mask->opcode == OP_BROADCAST && mask->block != instr->block;
    return op_choose(op, is_steady ? operand_value(emitter, mask, 0) : op.a, op.b,
                     operand_value(emitter, instr, 2));
  }
  case PRIM_NEG:
    return type_is_float(op.type) ? LLVMBuildFNeg(op.builder, op.a, "")
                                  : LLVMBuildNeg(op.builder, op.a, "");
  case PRIM_ABS:
    if (type_is_float(op.type))
      return emit_plain(op, instr);
    return op_choose(op, op_compare(op, PRIM_LT, op.a, number(op, 0)),
                     LLVMBuildNeg(op.builder, op.a, ""), op.a);
  case PRIM_WIDEN2:
    return emit_widen2(emitter, instr);
  case PRIM_DOT4_HALVES:
  case PRIM_DOT2:
  case PRIM_DOT4:
  case PRIM_DOT4_SIGNED:
    return emit_dot_by_parts(emitter, instr);
  case PRIM_OPAQUE:
    return instr->type.lanes == 1 && op.type == TYPE_I64 ? hide_integer(op.emitter, op.a) : op.a;
  case PRIM_NOT:
    return LLVMBuildNot(op.builder, op.a, "");
  case PRIM_FLOORDIV:
  case PRIM_MOD:
    return emit_division(op, instr->prim);
  case PRIM_MIN:
  case PRIM_MAX:
    return emit_extreme(op, instr->prim);
  case PRIM_SHL:
  case PRIM_SHR:
    return emit_shift(op, instr->prim);
  default:
    return prim_is_comparison(instr->prim) ? op_compare(op, instr->prim, op.a, op.b)
                                           : emit_plain(op, instr);
  }
}
