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
    {"bfdot", LEVEL_ARM_BF16, 4, "llvm.aarch64.neon.bfdot", .is_overloaded = true},
    {"usdot", LEVEL_I8MM, 4, "llvm.aarch64.neon.usdot", .is_overloaded = true},
    {"sdot", LEVEL_DOTPROD, 4, "llvm.aarch64.neon.sdot", .is_overloaded = true},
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
  LLVMValueRef copies =
      emit_picks(emitter, holder, holder, (const uint8_t[MAX_LANES]){0}, instr->type.lanes);
  return LLVMBuildBitCast(builder, copies, llvm_type(emitter, instr->type), "");
}

// `fcvtzs` and `fcvtzu` saturate and take NaN to 0.
static LLVMValueRef convert_to_integer(Operation op, DType type) {
  if (!type_is_float(op.type) || type_is_short_float(op.type) || !type_is_integer(type))
    return NULL;
  DType wide = type_bytes(type) < 4 ? TYPE_I32 : type;
  LLVMTypeRef types[] = {llvm_type(op.emitter, VECTOR(wide, op.lanes)), LLVMTypeOf(op.a)};
  const char *name = type_is_signed(wide) ? "llvm.fptosi.sat" : "llvm.fptoui.sat";
  LLVMValueRef converted = emit_call(op.emitter, intrinsic(op.emitter, name, types, 2), &op.a, 1);
  return wide == type ? converted : op_narrow_words(op, converted, type);
}

// Non-temporal stores are ordered like any others, so they need no fence.
static bool emit(Emitter *emitter, const Instr *instr, LLVMValueRef *value) {
  if (instr->opcode == OP_BROADCAST)
    *value = broadcast_from_lane(emitter, instr);
  else if (instr->opcode != OP_PRIM)
    return instr->opcode == OP_FENCE;
  else if (instr->prim == PRIM_CAST)
    *value = convert_to_integer(operation_of(emitter, instr), instr->type.element);
  else
    *value = emit_dot_instruction(emitter, instr, dots);
  return *value;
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
                                 .same_register = "=r,0",
                                 .assembly_directives = "\t.arch\tarmv8.6-a\n",
                                 .elf_machine = EM_AARCH64,
                                 .address_relocation = R_AARCH64_ABS64,
                                 .write_stub = write_stub};
