// AArch64 with NEON.
#include "codegen/backend.h"

#include <elf.h>
#include <pthread.h>

#include "codegen/llvm/dots.h"
#include "codegen/llvm/prims.h"

static void set_up_once(void) {
  LLVMInitializeAArch64Target();
  LLVMInitializeAArch64TargetMC();
  LLVMInitializeAArch64AsmPrinter();
}

static void set_up(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, set_up_once);
}

// `smull` and `saddlp` for each half, and `addp`.
static LLVMValueRef dot_by_widening(const Emitter *emitter, LLVMValueRef a, LLVMValueRef b,
                                    LLVMValueRef sum) {
  LLVMBuilderRef builder = emitter->builder;
  LLVMTypeRef bytes = llvm_type(emitter, VECTOR(TYPE_I8, 16));
  LLVMTypeRef types[] = {LLVMTypeOf(sum), llvm_type(emitter, VECTOR(TYPE_I16, 8))};
  LLVMValueRef pairs[2];
  for (int half = 0; half < 2; half++) {
    LLVMValueRef factors[] = {LLVMBuildBitCast(builder, a, bytes, ""),
                              LLVMBuildBitCast(builder, b, bytes, "")};
    for (int i = 0; i < 2; i++)
      factors[i] = emit_slice(emitter, factors[i], 8 * half, 8);
    LLVMValueRef products =
        emit_call(emitter, intrinsic(emitter, "llvm.aarch64.neon.smull", types + 1, 1), factors, 2);
    pairs[half] =
        emit_call(emitter, intrinsic(emitter, "llvm.aarch64.neon.saddlp", types, 2), &products, 1);
  }
  return LLVMBuildAdd(
      builder, sum,
      emit_call(emitter, intrinsic(emitter, "llvm.aarch64.neon.addp", types, 1), pairs, 2), "");
}

static const DotInstruction dots[] = {
    {"bfdot", LEVEL_ARM_BF16, 4, "llvm.aarch64.neon.bfdot", .is_overloaded = true,
     .commutes = true},
    {"usdot", LEVEL_I8MM, 4, "llvm.aarch64.neon.usdot", .is_overloaded = true},
    {"sdot", LEVEL_DOTPROD, 4, "llvm.aarch64.neon.sdot", .is_overloaded = true, .commutes = true},
    {"smull", 1, 4, .emit = dot_by_widening},
    {0}};

// A multiply-add can take one factor from a lane, where `ld1r` would need a vector unit to copy it.
// A fence keeps LLVM from choosing that.
static LLVMValueRef broadcast_from_lane(const Emitter *emitter, const Instr *instr) {
  const Instr *scalar = instr->operands.items[0];
  int bytes = type_bytes(instr->type.element);
  if (scalar->opcode == OP_PRIM && scalar->prim == PRIM_BITCAST)
    scalar = scalar->operands.items[0];
  if (scalar->opcode != OP_LOAD || instr->type.is_pointer || bytes < 4)
    return NULL;
  LLVMBuilderRef builder = emitter->builder;
  DType real = bytes == 4 ? TYPE_F32 : TYPE_F64;
  LLVMValueRef holder =
      LLVMBuildInsertElement(builder, LLVMGetPoison(llvm_type(emitter, VECTOR(real, 16 / bytes))),
                             LLVMBuildBitCast(builder, operand_value(emitter, instr, 0),
                                              llvm_type(emitter, SCALAR(real)), ""),
                             llvm_int(emitter, TYPE_I32, 0, 1), "");
  holder = emit_opaque(emitter, holder);
  holder = LLVMBuildBitCast(builder, holder,
                            llvm_type(emitter, VECTOR(instr->type.element, 16 / bytes)), "");
  return emit_picks(emitter, holder, holder, (const uint8_t[MAX_LANES]){0}, instr->type.lanes);
}

// `fcvtzs` and `fcvtzu` saturate and take NaN to 0.
static LLVMValueRef convert_to_integer(PrimOperation op, DType type) {
  if (!type_is_float(op.type) || type_is_short_float(op.type) || !type_is_integer(type))
    return NULL;
  DType wide = type_bytes(type) < 4 ? TYPE_I32 : type;
  LLVMTypeRef types[] = {llvm_type(op.emitter, VECTOR(wide, op.lanes)), LLVMTypeOf(op.a)};
  const char *name = type_is_signed(wide) ? "llvm.fptosi.sat" : "llvm.fptoui.sat";
  LLVMValueRef converted = emit_call(op.emitter, intrinsic(op.emitter, name, types, 2), &op.a, 1);
  // `sqxtn` and `sqxtun` halve the width.
  op.type = TYPE_I32;
  if (type_bytes(type) == 1) {
    converted = op_narrow(op, converted, TYPE_I16);
    op.type = TYPE_I16;
  }
  return wide == type ? converted : op_narrow(op, converted, type);
}

// LLVM finds `shll2` only among integers.
static LLVMValueRef widen_bf16(PrimOperation op) {
  LLVMValueRef words =
      LLVMBuildZExt(op.builder, op.a, llvm_type(op.emitter, VECTOR(TYPE_U32, op.lanes)), "");
  words = LLVMBuildShl(op.builder, words, llvm_int(op.emitter, TYPE_U32, 16, op.lanes), "");
  return LLVMBuildBitCast(op.builder, words, llvm_type(op.emitter, VECTOR(TYPE_F32, op.lanes)), "");
}

static bool is_plain_constant(const Instr *instr) {
  double value = scalar_to_double((Scalar){instr->type.element, instr->number});
  return instr->opcode == OP_CONSTANT && (value < 0 || value > 0);
}

// `fmax` and `fmin` pass NaN on, but would not keep the first of two zeros.
static LLVMValueRef emit_extreme(const Emitter *emitter, Prim prim, const Instr *first,
                                 const Instr *second) {
  LLVMValueRef both[] = {emitter->values[first->id], emitter->values[second->id]};
  LLVMTypeRef type = LLVMTypeOf(both[0]);
  LLVMValueRef result = emit_call(
      emitter, intrinsic(emitter, prim == PRIM_MIN ? "llvm.minimum" : "llvm.maximum", &type, 1),
      both, 2);
  if (is_plain_constant(first) || is_plain_constant(second))
    return result;
  LLVMValueRef is_tie = LLVMBuildFCmp(emitter->builder, LLVMRealOEQ, both[0], both[1], "");
  return LLVMBuildSelect(emitter->builder, is_tie, both[0], result, "");
}

// `c if x < c else x`, or `c if c < x else x`.
static LLVMValueRef emit_clamp(const Emitter *emitter, const Instr *select) {
  const Instr *test = select->operands.items[0], *limit = select->operands.items[1],
              *x = select->operands.items[2];
  if (test->opcode != OP_PRIM || test->prim != PRIM_LT || !is_plain_constant(limit))
    return NULL;
  int side = test->operands.items[1] == x;
  if (test->operands.items[side] != x || test->operands.items[1 - side] != limit)
    return NULL;
  return emit_extreme(emitter, side ? PRIM_MIN : PRIM_MAX, x, limit);
}

// LLVM makes `fmaxnm` of `x if x > c else c`, but that gives NaN for a signalling one. It does not
// if the choice is made with a mask that it cannot see through.
static LLVMValueRef emit_select(PrimOperation op, const Instr *select) {
  const Instr *test = select->operands.items[0];
  LLVMValueRef clamp = emit_clamp(op.emitter, select);
  if (clamp || test->opcode != OP_PRIM || !prim_is_comparison(test->prim))
    return clamp;
  int shared = 0;
  FOR_EACH (compared, test->operands)
    shared += compared == select->operands.items[1] || compared == select->operands.items[2];
  if (shared < 2)
    return NULL;
  LLVMBuilderRef builder = op.builder;
  LLVMTypeRef reals = LLVMTypeOf(op.b);
  LLVMTypeRef bits =
      llvm_type(op.emitter, VECTOR(type_integer(CLASS_SIGNED, type_bytes(op.type)), op.lanes));
  LLVMValueRef mask = LLVMBuildBitCast(builder, LLVMBuildSExt(builder, op.a, bits, ""), reals, "");
  mask = LLVMBuildBitCast(builder, emit_opaque(op.emitter, mask), bits, "");
  LLVMValueRef sides[2];
  for (int i = 0; i < 2; i++)
    sides[i] = LLVMBuildAnd(
        builder, i ? LLVMBuildNot(builder, mask, "") : mask,
        LLVMBuildBitCast(builder, operand_value(op.emitter, select, 1 + i), bits, ""), "");
  return LLVMBuildBitCast(builder, LLVMBuildOr(builder, sides[0], sides[1], ""), reals, "");
}

// LLVM would copy a constant that takes two moves from an integer register, in each round.
static bool wants_register(const Instr *constant) {
  return constant->type.element == TYPE_F32 && constant->type.lanes >= 4 &&
         (uint16_t)constant->number;
}

static LLVMValueRef put_in_register(const Emitter *emitter, const Instr *constant) {
  LLVMValueRef value = llvm_constant(emitter, (Scalar){TYPE_F32, constant->number}, 4);
  value = emit_through_assembly(emitter, value, "=w,0", true);
  uint8_t picks[MAX_LANES];
  for (int i = 0; i < constant->type.lanes; i++)
    picks[i] = (uint8_t)(i % 4);
  return emit_picks(emitter, value, value, picks, constant->type.lanes);
}

static LLVMValueRef emit_own_prim(const Emitter *emitter, const Instr *instr) {
  PrimOperation op = operation_of(emitter, instr);
  bool is_real = op.type == TYPE_F32 || op.type == TYPE_F64;
  switch (instr->prim) {
  case PRIM_CAST:
    return op.type == TYPE_BF16 ? widen_bf16(op) : convert_to_integer(op, instr->type.element);
  case PRIM_MIN:
  case PRIM_MAX:
    return is_real && !LLVMIsNull(op.b)
               ? emit_extreme(emitter, instr->prim, instr->operands.items[0],
                              instr->operands.items[1])
               : NULL;
  case PRIM_SELECT:
    return is_real ? emit_select(op, instr) : NULL;
  default:
    return emit_dot_instruction(emitter, instr, dots);
  }
}

// Non-temporal stores are ordered like any others, so they need no fence.
static bool emit(Emitter *emitter, const Instr *instr, LLVMValueRef *value) {
  if (instr->opcode == OP_BROADCAST)
    *value = broadcast_from_lane(emitter, instr);
  else if (instr->opcode == OP_PRIM)
    *value = emit_own_prim(emitter, instr);
  return *value || instr->opcode == OP_FENCE;
}

static void add_instruction(StubCode *code, uint32_t word, uint32_t relocation) {
  if (relocation)
    PUSH(code->bytes.arena, code->fixups,
         (StubFixup){(int)code->bytes.length, relocation,
                     .is_to_callee = relocation == R_AARCH64_JUMP26});
  text_append(&code->bytes, &word, sizeof word);
}

static void write_stub(StubCode *code, bool has_data, bool has_callee, int position) {
  const uint32_t adrp = 0x90000000, add = 0x91000000, branch = 0x14000000, ret = 0xd65f03c0;
  uint32_t x = has_callee ? (uint32_t)position : 0;
  if (has_data) {
    add_instruction(code, adrp | x, R_AARCH64_ADR_PREL_PG_HI21);
    add_instruction(code, add | x << 5 | x, R_AARCH64_ADD_ABS_LO12_NC);
  }
  add_instruction(code, has_callee ? branch : ret, has_callee ? R_AARCH64_JUMP26 : 0);
}

const Backend aarch64_backend = {.llvm_name = "aarch64",
                                 .baseline = "generic",
                                 .list = LLVMInitializeAArch64TargetInfo,
                                 .set_up = set_up,
                                 .emit = emit,
                                 .wants_register = wants_register,
                                 .put_in_register = put_in_register,
                                 .same_register = "=r,0",
                                 .assembly_directives = "\t.arch\tarmv8.6-a\n",
                                 .elf_machine = EM_AARCH64,
                                 .address_relocation = R_AARCH64_ABS64,
                                 .write_stub = write_stub};
