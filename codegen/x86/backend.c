// x86-64.
#include "codegen/backend.h"

#include <elf.h>
#include <llvm/Config/llvm-config.h>
#include <pthread.h>

#include "codegen/llvm/dots.h"
#include "codegen/llvm/prims.h"
#include "codegen/x86/widen.h"

enum { AVX2_BYTES = 32 };

static void set_up_once(void) {
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
}

static void set_up(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, set_up_once);
}

// The widest first.
static const DotInstruction dots[] = {
    {"vdpbf16ps", LEVEL_BF16, 16, .name = "llvm.x86.avx512bf16.dpbf16ps.512"},
    {"vpdpbusd", LEVEL_VNNI, 16, .name = "llvm.x86.avx512.vpdpbusd.512"},
    {"pmaddubsw", LEVEL_AVX512, 16, .name = "llvm.x86.avx512.pmaddubs.w.512"},
    {"pmaddubsw", LEVEL_AVX2, 8, .name = "llvm.x86.avx2.pmadd.ub.sw"},
    {"pmaddubsw", 2, 4, .name = "llvm.x86.ssse3.pmadd.ub.sw.128"},
    {"pmaddwd", LEVEL_AVX512, 16, .name = "llvm.x86.avx512.pmaddw.d.512"},
    {"pmaddwd", LEVEL_AVX2, 8, .name = "llvm.x86.avx2.pmadd.wd"},
    {"pmaddwd", 1, 4, .name = "llvm.x86.sse2.pmadd.wd"},
    {0}};

// Without mask registers, a NaN is cheapest to pass on by setting all of the result's bits. One
// test then serves two links of a chain.
static LLVMValueRef emit_extreme(PrimOperation op, const Instr *instr) {
  Prim prim = instr->prim;
  if (!type_is_float(op.type) || (op.lanes > 1 && op.emitter->routine->target->has_lane_masks))
    return NULL;
  LLVMValueRef result = op_extreme(op, prim, op.a, op.b);
  LLVMValueRef is_nan = op_compare(op, PRIM_NE, op.b, op.b);
  // LLVM would join a scalar's two tests into one branch, which no predictor can learn.
  if (op.lanes == 1)
    return op_choose(op, is_nan, op.b, emit_opaque(op.emitter, result));
  const Instr *before = instr->operands.items[0];
  if (before->opcode == OP_PRIM && before->prim == prim && before->block == instr->block) {
    LLVMValueRef earlier = operand_value(op.emitter, before, 1);
    result = op_extreme(op, prim,
                        op_extreme(op, prim, operand_value(op.emitter, before, 0), earlier), op.b);
    is_nan = LLVMBuildFCmp(op.builder, LLVMRealUNO, earlier, op.b, "");
  }
  LLVMTypeRef bits =
      llvm_type(op.emitter, VECTOR(type_integer(CLASS_SIGNED, type_bytes(op.type)), op.lanes));
  result = LLVMBuildOr(op.builder, LLVMBuildBitCast(op.builder, result, bits, ""),
                       LLVMBuildSExt(op.builder, is_nan, bits, ""), "");
  return LLVMBuildBitCast(op.builder, result, LLVMTypeOf(op.a), "");
}

static bool emit(Emitter *emitter, const Instr *instr, LLVMValueRef *value) {
  if (instr->opcode == OP_FENCE)
    *value = emit_call(emitter, intrinsic(emitter, "llvm.x86.sse.sfence", NULL, 0), NULL, 0);
  else if (instr->opcode != OP_PRIM)
    return false;
  else if (instr->prim == PRIM_MIN || instr->prim == PRIM_MAX)
    *value = emit_extreme(operation_of(emitter, instr), instr);
  else if (instr->prim == PRIM_SHL)
    *value = emit_widening(emitter, instr);
  else
    *value = emit_dot_instruction(emitter, instr, dots);
  return *value;
}

// Behind a fence, LLVM cannot tell which lanes are on.
static LLVMValueRef hide_mask(const Emitter *emitter, Type reals, LLVMValueRef mask) {
  LLVMBuilderRef builder = emitter->builder;
  DType integer = type_integer(CLASS_SIGNED, type_bytes(reals.element));
  LLVMTypeRef bits = llvm_type(emitter, VECTOR(integer, reals.lanes));
  mask = LLVMBuildBitCast(builder, LLVMBuildSExt(builder, mask, bits, ""),
                          llvm_type(emitter, reals), "");
  mask = emit_opaque(emitter, mask);
  return LLVMBuildICmp(builder, LLVMIntSLT, LLVMBuildBitCast(builder, mask, bits, ""),
                       LLVMConstNull(bits), "");
}

// AVX2 reads only the top bits of a mask. Where LLVM splits one and finds a whole register to be
// off, it may set the other bits, then take the lanes to be on and load them.
static LLVMValueRef load_mask(const Emitter *emitter, Type type, LLVMValueRef mask) {
  const Target *target = emitter->routine->target;
  int bytes = type_bytes(type.element);
  if (!target || target->level != LEVEL_AVX2 || bytes < 4 || bytes * type.lanes <= AVX2_BYTES ||
      LLVMIsConstant(mask))
    return mask;
  return hide_mask(emitter, VECTOR(bytes == 4 ? TYPE_F32 : TYPE_F64, type.lanes), mask);
}

// LLVM 22 joins a truncation to a masked store. If it then finds that just one lane is on, it
// stores that lane at its full width.
static LLVMValueRef store_mask(const Emitter *emitter, Type type, LLVMValueRef mask) {
  const Target *target = emitter->routine->target;
  if (!target || !target->has_lane_masks || type.element == TYPE_F32 ||
      type_bytes(type.element) == 8 || LLVM_VERSION_MAJOR == 19)
    return mask;
  return hide_mask(emitter, VECTOR(TYPE_F32, type.lanes), mask);
}

// A distance from the end of the instruction.
static void add_distance(StubCode *code, uint32_t relocation, bool is_to_callee) {
  PUSH(code->bytes.arena, code->fixups,
       (StubFixup){(int)code->bytes.length, relocation, -4, is_to_callee});
  text_extend(&code->bytes, sizeof(int32_t));
}

static void write_stub(StubCode *code, bool has_data, bool has_callee, int position) {
  static const char load_result[] = "\x48\x8d\x05", jump[] = "\xe9", leave[] = "\xc3";
  static const char *const load_argument[] = {
      "\x48\x8d\x3d", "\x48\x8d\x35", "\x48\x8d\x15",
      "\x48\x8d\x0d", "\x4c\x8d\x05", "\x4c\x8d\x0d"}; // lea to rdi, rsi, rdx, rcx, r8 and r9
  if (has_data) {
    text_put(&code->bytes, has_callee ? load_argument[position] : load_result);
    add_distance(code, R_X86_64_PC32, false);
  }
  text_put(&code->bytes, has_callee ? jump : leave);
  if (has_callee)
    add_distance(code, R_X86_64_PLT32, true);
}

const Backend x86_backend = {.llvm_name = "x86-64",
                             .baseline = "x86-64",
                             .list = LLVMInitializeX86TargetInfo,
                             .set_up = set_up,
                             .emit = emit,
                             .load_mask = load_mask,
                             .store_mask = store_mask,
                             .same_register = "=r,0",
                             .elf_machine = EM_X86_64,
                             .address_relocation = R_X86_64_64,
                             .write_stub = write_stub};
