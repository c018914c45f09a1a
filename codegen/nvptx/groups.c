// Hopper's products by groups of four warps. The sums pass through each piece of PTX, even the one
// that only waits, so that LLVM reads none of them while a product is under way.
#include "codegen/nvptx/nvptx.h"

enum { STEP = 16, STEPS = GROUP_SIDE / STEP, ROW_BYTES = 2 * GROUP_SIDE, UNIT_BYTES = 16 };
enum { MOST_SUMS = MOST_GROUP_COLUMNS / 2 };

// The hardware's order is two columns of the first row, the same of the second, and so on.
static LLVMValueRef sum_address(const Emitter *emitter, const Instr *instr, int sum) {
  int at = sum / 2 % 2 * (int)instr->number / 4 + sum / 4 * 2 + sum % 2;
  return LLVMBuildGEP2(emitter->builder, llvm_type(emitter, SCALAR(TYPE_F32)),
                       operand_value(emitter, instr, GROUP_SUMS),
                       (LLVMValueRef[]){llvm_int(emitter, TYPE_I64, at, 1)}, 1, "");
}

// In `text` the sums come first. The descriptors come after them, and after their copies as inputs.
static void emit_with_sums(const Emitter *emitter, const Instr *instr, const char *text,
                           const LLVMValueRef *descriptors, int descriptor_count) {
  LLVMBuilderRef builder = emitter->builder;
  int count = (int)instr->number / 2;
  LLVMTypeRef types[MOST_SUMS];
  LLVMValueRef arguments[MOST_SUMS + 2 * STEPS];
  Text constraints = {.arena = emitter->arena};
  for (int i = 0; i < count; i++) {
    types[i] = llvm_type(emitter, SCALAR(TYPE_F32));
    arguments[i] = LLVMBuildLoad2(builder, types[i], sum_address(emitter, instr, i), "");
    text_put(&constraints, "=f,");
  }
  for (int i = 0; i < count; i++)
    text_format(&constraints, "%d,", i);
  for (int i = 0; i < descriptor_count; i++) {
    arguments[count + i] = descriptors[i];
    text_put(&constraints, "l,");
  }
  text_put(&constraints, "~{memory}");
  LLVMValueRef sums = emit_ptx(emitter, text, text_string(&constraints),
                               LLVMStructTypeInContext(emitter->context, types, count, false),
                               arguments, count + descriptor_count);
  for (int i = 0; i < count; i++)
    LLVMBuildStore(builder, LLVMBuildExtractValue(builder, sums, i, ""),
                   sum_address(emitter, instr, i));
}

// A factor's address for one step, the distances between its panels and between its sets of eight
// rows, and the width of the swizzle.
static LLVMValueRef describe_factor(const Emitter *emitter, const Instr *pointer,
                                    bool is_transposed, int step) {
  enum { PANELS_AT = 16, ROWS_AT = 32, SWIZZLE_AT = 62 };
  LLVMBuilderRef builder = emitter->builder;
  int64_t fields = (int64_t)step * STEP * (is_transposed ? ROW_BYTES : 2) / UNIT_BYTES |
                   (int64_t)GROUP_SIDE * ROW_BYTES / UNIT_BYTES << PANELS_AT |
                   (int64_t)SWIZZLE_BYTES / UNIT_BYTES << ROWS_AT | INT64_C(1) << SWIZZLE_AT;
  LLVMValueRef start = LLVMBuildUDiv(builder, shared_address(emitter, pointer),
                                     llvm_int(emitter, TYPE_I32, UNIT_BYTES, 1), "");
  start = LLVMBuildZExt(builder, start, llvm_type(emitter, SCALAR(TYPE_I64)), "");
  return LLVMBuildAdd(builder, start, llvm_int(emitter, TYPE_I64, fields, 1), "");
}

static void emit_product(const Emitter *emitter, const Instr *instr) {
  Instr *const *operands = instr->operands.items;
  const char *half = type_name(operands[GROUP_TYPE]->type.element);
  bool transposes[] = {operands[GROUP_LEFT_TRANSPOSED]->number,
                       operands[GROUP_RIGHT_TRANSPOSED]->number};
  int columns = (int)instr->number;
  LLVMValueRef descriptors[2 * STEPS];
  for (int i = 0; i < COUNT_OF(descriptors); i++)
    descriptors[i] =
        describe_factor(emitter, operands[GROUP_LEFT + i % 2], transposes[i % 2], i / 2);
  Text text = {.arena = emitter->arena};
  text_put(&text, "wgmma.fence.sync.aligned;\n\t");
  for (int step = 0; step < STEPS; step++) {
    text_format(&text, "wgmma.mma_async.sync.aligned.m64n%dk16.f32.%s.%s {", columns, half, half);
    for (int i = 0; i < columns / 2; i++)
      text_format(&text, "%s$%d", i ? ", " : "", i);
    text_format(&text, "}, $%d, $%d, 1, 1, 1, %d, %d;\n\t", columns + 2 * step,
                columns + 2 * step + 1, transposes[0], transposes[1]);
  }
  text_put(&text, "wgmma.commit_group.sync.aligned;\n\twgmma.wait_group.sync.aligned 1;");
  emit_with_sums(emitter, instr, text_string(&text), descriptors, COUNT_OF(descriptors));
}

void emit_group_instr(const Emitter *emitter, const Instr *instr) {
  if (instr->opcode == OP_GROUP_MATRIX)
    emit_product(emitter, instr);
  else
    emit_with_sums(emitter, instr, "wgmma.wait_group.sync.aligned 0;", NULL, 0);
}
