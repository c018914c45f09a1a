// Hopper's products by warpgroups. The sums pass through each piece of PTX, even the one
// that only waits, so that LLVM reads none of them while a product is under way.
#include "codegen/nvptx/nvptx.h"

enum { HALF_BYTES = 2, UNIT_BYTES = 16 };

// The hardware's order is two columns of the first row, the same of the second, and so on.
static LLVMValueRef sum_address(const Emitter *emitter, const Instr *instr, int sum) {
  int at = sum / 2 % 2 * (int)instr->number / 4 + sum / 4 * 2 + sum % 2;
  return LLVMBuildGEP2(emitter->builder, llvm_type(emitter, SCALAR(TYPE_F32)),
                       operand_value(emitter, instr, WGMMA_SUMS),
                       (LLVMValueRef[]){llvm_int(emitter, TYPE_I64, at, 1)}, 1, "");
}

// In `text` the sums come first. The descriptors come after them, and after their copies as inputs.
static void emit_with_sums(const Emitter *emitter, const Instr *instr, const char *text,
                           const LLVMValueRef *descriptors, int descriptor_count) {
  LLVMBuilderRef builder = emitter->builder;
  int count = (int)instr->number / 2;
  LLVMTypeRef *types = NEW_ARRAY(emitter->arena, LLVMTypeRef, count);
  LLVMValueRef *arguments = NEW_ARRAY(emitter->arena, LLVMValueRef, count + descriptor_count);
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
static LLVMValueRef describe_factor(const Emitter *emitter, const MatrixUnit *unit,
                                    const Instr *pointer, bool is_transposed, int step) {
  enum { PANELS_AT = 16, ROWS_AT = 32, SWIZZLE_AT = 62 };
  LLVMBuilderRef builder = emitter->builder;
  int64_t row_bytes = (int64_t)unit->panel * HALF_BYTES;
  int64_t fields = (is_transposed ? row_bytes : HALF_BYTES) * step * unit->k / UNIT_BYTES |
                   unit->panel * row_bytes / UNIT_BYTES << PANELS_AT |
                   (int64_t)SWIZZLE_BYTES / UNIT_BYTES << ROWS_AT | INT64_C(1) << SWIZZLE_AT;
  LLVMValueRef start = LLVMBuildUDiv(builder, shared_address(emitter, pointer),
                                     llvm_int(emitter, TYPE_I32, UNIT_BYTES, 1), "");
  start = LLVMBuildZExt(builder, start, llvm_type(emitter, SCALAR(TYPE_I64)), "");
  return LLVMBuildAdd(builder, start, llvm_int(emitter, TYPE_I64, fields, 1), "");
}

static void emit_product(const Emitter *emitter, const Instr *instr) {
  Instr *const *operands = instr->operands.items;
  const char *half = type_name(operands[WGMMA_TYPE]->type.element);
  bool transposes[] = {operands[WGMMA_LEFT_TRANSPOSED]->number,
                       operands[WGMMA_RIGHT_TRANSPOSED]->number};
  int columns = (int)instr->number;
  const MatrixUnit *unit = matrix_unit_with(emitter->routine->target->units, FACTORS_IN_PANELS);
  int steps = unit->panel / unit->k;
  LLVMValueRef *descriptors = NEW_ARRAY(emitter->arena, LLVMValueRef, 2 * steps);
  for (int i = 0; i < 2 * steps; i++)
    descriptors[i] =
        describe_factor(emitter, unit, operands[WGMMA_LEFT + i % 2], transposes[i % 2], i / 2);
  Text text = {.arena = emitter->arena};
  text_put(&text, "wgmma.fence.sync.aligned;\n\t");
  for (int step = 0; step < steps; step++) {
    text_format(&text, "wgmma.mma_async.sync.aligned.m%dn%dk%d.f32.%s.%s {", unit->m, columns,
                unit->k, half, half);
    for (int i = 0; i < columns / 2; i++)
      text_format(&text, "%s$%d", i ? ", " : "", i);
    text_format(&text, "}, $%d, $%d, 1, 1, 1, %d, %d;\n\t", columns + 2 * step,
                columns + 2 * step + 1, transposes[0], transposes[1]);
  }
  text_put(&text, "wgmma.commit_group.sync.aligned;\n\twgmma.wait_group.sync.aligned 1;");
  emit_with_sums(emitter, instr, text_string(&text), descriptors, 2 * steps);
}

void emit_wgmma(const Emitter *emitter, const Instr *instr) {
  if (instr->opcode == OP_WGMMA)
    emit_product(emitter, instr);
  else
    emit_with_sums(emitter, instr, "wgmma.wait_group.sync.aligned 0;", NULL, 0);
}
