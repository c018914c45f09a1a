// The instructions that only GPUs have. Most are written as PTX, which unlike LLVM's intrinsics for
// them is the same in every version of LLVM.
#include <assert.h>
#include <string.h>

#include "codegen/llvm/prims.h"
#include "codegen/nvptx/nvptx.h"

enum { SHARED_SPACE = 3, TUPLE = 4 };

typedef LIST(LLVMValueRef) Arguments;

static LLVMTypeRef word_type(const Emitter *emitter) {
  return llvm_type(emitter, SCALAR(TYPE_I32));
}

LLVMValueRef emit_ptx(const Emitter *emitter, const char *text, const char *constraints,
                      LLVMTypeRef result, LLVMValueRef *arguments, int count) {
  LLVMTypeRef *types = NEW_ARRAY(emitter->arena, LLVMTypeRef, count);
  for (int i = 0; i < count; i++)
    types[i] = LLVMTypeOf(arguments[i]);
  LLVMTypeRef type =
      LLVMFunctionType(result ? result : llvm_type(emitter, NO_VALUE), types, count, false);
  LLVMValueRef code = LLVMGetInlineAsm(type, text, strlen(text), constraints, strlen(constraints),
                                       true, false, LLVMInlineAsmDialectATT, false);
  LLVMValueRef call = LLVMBuildCall2(emitter->builder, type, code, arguments, count, "");
  LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex, attribute(emitter, "convergent", 0));
  LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex, attribute(emitter, "nounwind", 0));
  return call;
}

static LLVMValueRef widen(const Emitter *emitter, LLVMValueRef value) {
  return LLVMBuildZExt(emitter->builder, value, llvm_type(emitter, SCALAR(TYPE_I64)), "");
}

static LLVMValueRef read_register(const Emitter *emitter, const char *name) {
  const char *full = arena_format(emitter->arena, "llvm.nvvm.read.ptx.sreg.%s.x", name);
  return widen(emitter, emit_call(emitter, intrinsic(emitter, full, NULL, 0), NULL, 0));
}

// As PTX it stays where it stands. Else LLVM would move each thread's addresses out of the loop
// over the grid, which seldom runs twice, and keep them all in registers.
static LLVMValueRef emit_thread(const Emitter *emitter) {
  LLVMValueRef number = emit_ptx(emitter, "mov.u32 $0, %tid.x;", "=r", word_type(emitter), NULL, 0);
  return widen(emitter, number);
}

static LLVMValueRef emit_shared(const Emitter *emitter) {
  LLVMValueRef memory = LLVMGetNamedGlobal(emitter->module, "shared_memory");
  if (!memory) {
    LLVMTypeRef bytes = LLVMArrayType2(llvm_type(emitter, SCALAR(TYPE_U8)), 0);
    memory = LLVMAddGlobalInAddressSpace(emitter->module, bytes, "shared_memory", SHARED_SPACE);
    LLVMSetAlignment(memory, SWIZZLE_BYTES);
  }
  return LLVMConstAddrSpaceCast(memory, llvm_type(emitter, POINTER));
}

// It is found along the advances that led to the pointer.
LLVMValueRef shared_address(const Emitter *emitter, const Instr *pointer) {
  LLVMBuilderRef builder = emitter->builder;
  if (pointer->opcode == OP_ADVANCE)
    return LLVMBuildAdd(
        builder, shared_address(emitter, pointer->operands.items[0]),
        LLVMBuildTrunc(builder, operand_value(emitter, pointer, 1), word_type(emitter), ""), "");
  LLVMValueRef start =
      LLVMBuildAddrSpaceCast(builder, emitter->values[pointer->id],
                             LLVMPointerTypeInContext(emitter->context, SHARED_SPACE), "");
  return LLVMBuildPtrToInt(builder, start, word_type(emitter), "");
}

// Appends the 32-bit parts of a vector, as values of this type.
static void push_words(const Emitter *emitter, Arguments *arguments, LLVMValueRef vector,
                       Type words) {
  vector = LLVMBuildBitCast(emitter->builder, vector, llvm_type(emitter, words), "");
  for (int i = 0; i < words.lanes; i++)
    PUSH(emitter->arena, *arguments,
         LLVMBuildExtractElement(emitter->builder, vector, llvm_int(emitter, TYPE_I32, i, 1), ""));
}

// For an instruction with four results of the type `word`, which make up the vector `result`.
static LLVMValueRef emit_tuple_ptx(const Emitter *emitter, const char *text,
                                   const char *constraints, DType word, Type result,
                                   Arguments arguments) {
  LLVMBuilderRef builder = emitter->builder;
  LLVMTypeRef part = llvm_type(emitter, SCALAR(word));
  LLVMTypeRef parts[TUPLE] = {part, part, part, part};
  LLVMValueRef tuple = emit_ptx(emitter, text, constraints,
                                LLVMStructTypeInContext(emitter->context, parts, TUPLE, false),
                                arguments.items, arguments.count);
  LLVMValueRef vector = LLVMGetPoison(LLVMVectorType(part, TUPLE));
  for (int i = 0; i < TUPLE; i++)
    vector = LLVMBuildInsertElement(builder, vector, LLVMBuildExtractValue(builder, tuple, i, ""),
                                    llvm_int(emitter, TYPE_I32, i, 1), "");
  return LLVMBuildBitCast(builder, vector, llvm_type(emitter, result), "");
}

static LLVMValueRef emit_fragments(const Emitter *emitter, const Instr *instr) {
  LLVMValueRef address = shared_address(emitter, instr->operands.items[0]);
  const char *text = arena_format(
      emitter->arena, "ldmatrix.sync.aligned.m8n8.x4%s.shared.b16 {$0, $1, $2, $3}, [$4];",
      instr->number ? ".trans" : "");
  return emit_tuple_ptx(emitter, text, "=r,=r,=r,=r,r,~{memory}", TYPE_I32, instr->type,
                        (Arguments){&address, 1, 0});
}

static const char *factor_name(DType type) {
  static const char *const names[TYPE_COUNT] = {
      [TYPE_I8] = "s8", [TYPE_F8E4M3] = "e4m3", [TYPE_F8E5M2] = "e5m2", [TYPE_F32] = "tf32"};
  return names[type] ? names[type] : type_name(type);
}

static void push_factor(const Emitter *emitter, Arguments *arguments, const Instr *instr, int at) {
  Type type = instr->operands.items[at]->type;
  int first = arguments->count;
  push_words(emitter, arguments, operand_value(emitter, instr, at),
             VECTOR(type.element == TYPE_F32 ? TYPE_F32 : TYPE_I32,
                    type.lanes * type_bytes(type.element) / 4));
  for (int i = first; type.element == TYPE_F32 && i < arguments->count; i++)
    arguments->items[i] = emit_call(emitter, intrinsic(emitter, "llvm.nvvm.f2tf32.rna", NULL, 0),
                                    &arguments->items[i], 1);
}

static LLVMValueRef emit_mma(const Emitter *emitter, const Instr *instr) {
  Arguments arguments = {0};
  push_factor(emitter, &arguments, instr, 0);
  push_factor(emitter, &arguments, instr, 1);
  push_words(emitter, &arguments, operand_value(emitter, instr, 2), instr->type);
  DType left = instr->operands.items[0]->type.element;
  bool is_float = type_is_float(instr->type.element);
  const char *sum = is_float ? "f32" : "s32";
  const char *text =
      arena_format(emitter->arena,
                   "mma.sync.aligned.m16n8k%d.row.col.%s.%s.%s.%s {$0, $1, $2, $3}, {$4, $5, $6, "
                   "$7}, {$8, $9}, {$10, $11, $12, $13};",
                   32 / type_bytes(left), sum, factor_name(left),
                   factor_name(instr->operands.items[1]->type.element), sum);
  return emit_tuple_ptx(emitter, text,
                        is_float ? "=f,=f,=f,=f,r,r,r,r,r,r,f,f,f,f"
                                 : "=r,=r,=r,=r,r,r,r,r,r,r,r,r,r,r",
                        instr->type.element, instr->type, arguments);
}

// Only whole 16 bytes can bypass the L1 cache.
static LLVMValueRef emit_copy(const Emitter *emitter, const Instr *instr) {
  int bytes = (int)instr->number;
  LLVMValueRef arguments[] = {shared_address(emitter, instr->operands.items[0]),
                              operand_value(emitter, instr, 1),
                              LLVMBuildSelect(emitter->builder, operand_value(emitter, instr, 2),
                                              llvm_int(emitter, TYPE_I32, bytes, 1),
                                              llvm_int(emitter, TYPE_I32, 0, 1), "")};
  bool is_whole = LLVMIsConstant(arguments[2]) && LLVMConstIntGetZExtValue(arguments[2]);
  const char *text = arena_format(emitter->arena, "cp.async.%s.shared.global [$0], [$1], %d%s;",
                                  bytes == 16 ? "cg" : "ca", bytes, is_whole ? "" : ", $2");
  return emit_ptx(emitter, text, is_whole ? "r,l,~{memory}" : "r,l,r,~{memory}", NULL, arguments,
                  is_whole ? 2 : 3);
}

// The value travels as one or two words.
static LLVMValueRef emit_warp_shuffle(const Emitter *emitter, const Instr *instr) {
  LLVMBuilderRef builder = emitter->builder;
  DType type = instr->type.element;
  LLVMTypeRef bits =
      LLVMIntTypeInContext(emitter->context, type == TYPE_BOOL ? 1 : 8 * type_bytes(type));
  LLVMValueRef own =
      widen(emitter, LLVMBuildBitCast(builder, operand_value(emitter, instr, 0), bits, ""));
  LLVMValueRef theirs = llvm_int(emitter, TYPE_I64, 0, 1);
  for (int bit = 0; bit < 8 * type_bytes(type); bit += 32) {
    LLVMValueRef shift = llvm_int(emitter, TYPE_I64, bit, 1);
    LLVMValueRef arguments[] = {
        operand_value(emitter, instr, 2),
        LLVMBuildTrunc(builder, LLVMBuildLShr(builder, own, shift, ""), word_type(emitter), ""),
        operand_value(emitter, instr, 1), llvm_int(emitter, TYPE_I32, WARP_THREADS - 1, 1)};
    LLVMValueRef word =
        emit_call(emitter, intrinsic(emitter, "llvm.nvvm.shfl.sync.idx.i32", NULL, 0), arguments,
                  COUNT_OF(arguments));
    theirs =
        LLVMBuildOr(builder, theirs, LLVMBuildShl(builder, widen(emitter, word), shift, ""), "");
  }
  return LLVMBuildBitCast(builder, LLVMBuildTruncOrBitCast(builder, theirs, bits, ""),
                          llvm_type(emitter, instr->type), "");
}

// Adds by compare-and-swap, and goes on at `done`. A sum that changes nothing is not stored.
static void add_exactly(const Emitter *emitter, LLVMValueRef pointer, LLVMValueRef value,
                        LLVMBasicBlockRef done) {
  LLVMBuilderRef builder = emitter->builder;
  LLVMValueRef first = LLVMBuildLoad2(builder, word_type(emitter), pointer, "");
  LLVMSetVolatile(first, true);
  LLVMBasicBlockRef blocks[] = {LLVMGetInsertBlock(builder), add_block(emitter, "swap")};
  LLVMBasicBlockRef again = add_block(emitter, "again");
  LLVMBuildBr(builder, again);
  LLVMPositionBuilderAtEnd(builder, again);
  LLVMValueRef old = LLVMBuildPhi(builder, word_type(emitter), "");
  LLVMValueRef sum =
      LLVMBuildFAdd(builder, LLVMBuildBitCast(builder, old, LLVMTypeOf(value), ""), value, "");
  sum = LLVMBuildBitCast(builder, sum, word_type(emitter), "");
  LLVMBuildCondBr(builder, LLVMBuildICmp(builder, LLVMIntEQ, sum, old, ""), done, blocks[1]);
  LLVMPositionBuilderAtEnd(builder, blocks[1]);
  LLVMValueRef swap = LLVMBuildAtomicCmpXchg(
      builder, pointer, old, sum, LLVMAtomicOrderingMonotonic, LLVMAtomicOrderingMonotonic, false);
  LLVMAddIncoming(old, (LLVMValueRef[]){first, LLVMBuildExtractValue(builder, swap, 0, "")}, blocks,
                  2);
  LLVMBuildCondBr(builder, LLVMBuildExtractValue(builder, swap, 1, ""), done, again);
}

// The hardware's f32 addition flushes subnormals. That changes nothing unless the addend is tiny:
// a larger one absorbs a subnormal, and cannot cancel down to one.
static void emit_atomic(const Emitter *emitter, const Instr *instr) {
  LLVMBuilderRef builder = emitter->builder;
  LLVMValueRef pointer = operand_value(emitter, instr, 0);
  LLVMValueRef value = operand_value(emitter, instr, 1);
  DType type = instr->operands.items[1]->type.element;
  LLVMBasicBlockRef done = add_block(emitter, "added");
  if (type == TYPE_F32) {
    LLVMBasicBlockRef tiny = add_block(emitter, "tiny");
    LLVMBasicBlockRef usual = add_block(emitter, "usual");
    LLVMTypeRef real = LLVMTypeOf(value);
    LLVMValueRef size = emit_call(emitter, intrinsic(emitter, "llvm.fabs", &real, 1), &value, 1);
    LLVMBuildCondBr(builder,
                    LLVMBuildFCmp(builder, LLVMRealOLT, size, LLVMConstReal(real, 0x1p-100), ""),
                    tiny, usual);
    LLVMPositionBuilderAtEnd(builder, tiny);
    add_exactly(emitter, pointer, value, done);
    LLVMPositionBuilderAtEnd(builder, usual);
  }
  LLVMValueRef arguments[] = {pointer, value};
  const char *text =
      arena_format(emitter->arena, "red.global.%s.%c%d [$0], $1;", prim_info(instr->prim)->name,
                   type_is_float(type)                               ? 'f'
                   : type_is_signed(type) && instr->prim == PRIM_MAX ? 's'
                                                                     : 'u',
                   8 * type_bytes(type));
  static const char *const constraints[2][2] = {{"l,r,~{memory}", "l,l,~{memory}"},
                                                {"l,f,~{memory}", "l,d,~{memory}"}};
  emit_ptx(emitter, text, constraints[type_is_float(type)][type_bytes(type) == 8], NULL, arguments,
           2);
  LLVMBuildBr(builder, done);
  LLVMPositionBuilderAtEnd(builder, done);
}

static LLVMValueRef call_for_each_lane(const Emitter *emitter, const char *name, LLVMValueRef reals,
                                       Type result) {
  LLVMBuilderRef builder = emitter->builder;
  // That of `ex2` is, in later versions of LLVM.
  bool is_overloaded = LLVMIntrinsicIsOverloaded(LLVMLookupIntrinsicID(name, strlen(name)));
  if (result.lanes == 1)
    return emit_call(emitter,
                     intrinsic(emitter, name, &(LLVMTypeRef){LLVMTypeOf(reals)}, is_overloaded),
                     &reals, 1);
  LLVMValueRef all = LLVMGetPoison(llvm_type(emitter, result));
  for (int i = 0; i < result.lanes; i++) {
    LLVMValueRef lane = llvm_int(emitter, TYPE_I32, i, 1);
    LLVMValueRef real = LLVMBuildExtractElement(builder, reals, lane, "");
    all = LLVMBuildInsertElement(
        builder, all, call_for_each_lane(emitter, name, real, SCALAR(result.element)), lane, "");
  }
  return all;
}

// The instruction from f32 to i32 saturates, and takes NaN to 0.
static LLVMValueRef convert_to_integer(PrimOperation op, DType type) {
  bool can =
      op.type == TYPE_F32 && type_is_integer(type) && (type_bytes(type) < 4 || type == TYPE_I32);
  op.type = TYPE_I32;
  return can ? op_narrow(op,
                         call_for_each_lane(op.emitter, "llvm.nvvm.f2i.rz", op.a,
                                            VECTOR(TYPE_I32, op.lanes)),
                         type)
             : NULL;
}

// NULL if it is none of a GPU's own.
static LLVMValueRef emit_with_value(const Emitter *emitter, const Instr *instr) {
  LLVMValueRef first = operand_value(emitter, instr, 0);
  switch (instr->opcode) {
  case OP_THREAD:
    return emit_thread(emitter);
  case OP_BLOCK:
    return read_register(emitter, "ctaid");
  case OP_BLOCKS:
    return read_register(emitter, "nctaid");
  case OP_HIGH_PRODUCT:
    return emit_call(emitter, intrinsic(emitter, "llvm.nvvm.mulhi.ull", NULL, 0),
                     (LLVMValueRef[]){first, operand_value(emitter, instr, 1)}, 2);
  case OP_SHARED:
    return emit_shared(emitter);
  case OP_BARRIER:
    return first ? emit_ptx(emitter, "bar.warp.sync $0;", "r,~{memory}", NULL, &first, 1)
                 : emit_ptx(emitter, "bar.sync 0;", "~{memory}", NULL, NULL, 0);
  case OP_WARP_SHUFFLE:
    return emit_warp_shuffle(emitter, instr);
  case OP_RETURN:
    return emit_gpu_return(emitter, first);
  case OP_PRIM:
    if (instr->prim == PRIM_ROUGH_EXP2)
      return call_for_each_lane(emitter, "llvm.nvvm.ex2.approx.ftz.f", first, instr->type);
    return instr->prim == PRIM_CAST
               ? convert_to_integer(operation_of(emitter, instr), instr->type.element)
               : NULL;
  case OP_COPY:
    return emit_copy(emitter, instr);
  case OP_COMMIT:
    return emit_ptx(emitter, "cp.async.commit_group;", "~{memory}", NULL, NULL, 0);
  case OP_AWAIT:
    return emit_ptx(emitter,
                    arena_format(emitter->arena, "cp.async.wait_group %d;", (int)instr->number),
                    "~{memory}", NULL, NULL, 0);
  case OP_FENCE:
    return emit_ptx(emitter, "fence.proxy.async.shared::cta;", "~{memory}", NULL, NULL, 0);
  case OP_FRAGMENTS:
    return emit_fragments(emitter, instr);
  case OP_MMA:
    return emit_mma(emitter, instr);
  default:
    return emit_tma(emitter, instr);
  }
}

bool emit_gpu_instr(Emitter *emitter, const Instr *instr, LLVMValueRef *value) {
  if (instr->opcode == OP_ATOMIC)
    emit_atomic(emitter, instr);
  else if (instr->opcode == OP_WGMMA || instr->opcode == OP_WGMMA_WAIT)
    emit_wgmma(emitter, instr);
  else
    return (*value = emit_with_value(emitter, instr));
  return true;
}
