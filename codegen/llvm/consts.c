// The bytes are one string to LLVM, which it writes to an object without looking at them.
#include "codegen/llvm/consts.h"

#include <llvm-c/Comdat.h>
#include <string.h>

#include "codegen/weights_file.h"
#include "ir/tensor/consts.h"
#include "ir/tensor/signature.h"

static void define(const Emitter *emitter, LLVMValueRef record, const char *symbol,
                   const Array *data) {
  size_t size = array_bytes(data);
  LLVMValueRef string = LLVMConstStringInContext2(emitter->context, data->data, size, true);
  LLVMValueRef bytes = LLVMAddGlobal(emitter->module, LLVMTypeOf(string),
                                     arena_format(emitter->arena, "%s.bytes", symbol));
  LLVMSetInitializer(bytes, string);
  LLVMSetGlobalConstant(bytes, true);
  LLVMSetLinkage(bytes, LLVMInternalLinkage);
  LLVMSetAlignment(bytes, CONST_ALIGNMENT);
  LLVMValueRef fields[] = {bytes, llvm_int(emitter, TYPE_I64, (int64_t)size, 1),
                           LLVMConstNull(LLVMTypeOf(bytes))};
  LLVMSetInitializer(record,
                     LLVMConstStructInContext(emitter->context, fields, COUNT_OF(fields), false));
  if (emitter->plain_target || emitter->format != FORMAT_ELF) {
    LLVMSetGlobalConstant(record, emitter->plain_target != NULL); // so that LLVM sees through it
    LLVMSetLinkage(record, LLVMInternalLinkage);
    return;
  }
  LLVMSetLinkage(record, LLVMWeakODRLinkage);
  LLVMComdatRef group = LLVMGetOrInsertComdat(emitter->module, symbol);
  LLVMSetComdat(bytes, group);
  LLVMSetComdat(record, group);
}

LLVMValueRef emit_const(const Emitter *emitter, int number) {
  const char *symbol = const_placeholder(emitter->arena, emitter->unit, number);
  LLVMValueRef record = LLVMGetNamedGlobal(emitter->module, symbol);
  if (record)
    return record;
  LLVMTypeRef pointer = llvm_type(emitter, POINTER);
  LLVMTypeRef fields[] = {pointer, llvm_type(emitter, SCALAR(TYPE_I64)), pointer};
  record = LLVMAddGlobal(emitter->module,
                         LLVMStructTypeInContext(emitter->context, fields, COUNT_OF(fields), false),
                         symbol);
  LLVMSetVisibility(record, emitter->is_for_jit ? LLVMDefaultVisibility : LLVMHiddenVisibility);

  return record;
}

static void rename_symbol(LLVMModuleRef module, Renaming renaming) {
  LLVMValueRef old = LLVMGetNamedGlobal(module, renaming.old);
  LLVMValueRef equal = LLVMGetNamedGlobal(module, renaming.new_name);
  old = old ? old : LLVMGetNamedFunction(module, renaming.old);
  if (old && equal) {
    LLVMReplaceAllUsesWith(old, equal);
    LLVMDeleteGlobal(old);
  } else if (old) {
    LLVMSetValueName2(old, renaming.new_name, strlen(renaming.new_name));
  }
}

static void define_records(const Emitter *emitter, const WeightsFile *file) {
  LLVMValueRef bytes =
      LLVMConstStringInContext2(emitter->context, file->records.data, file->records.size, true);
  LLVMValueRef records = LLVMAddGlobal(emitter->module, LLVMTypeOf(bytes), file->symbol);
  LLVMSetInitializer(records, bytes);
  LLVMSetLinkage(records, LLVMInternalLinkage);
  LLVMSetAlignment(records, sizeof(void *));
  FOR_EACH (constant, file->consts) {
    LLVMValueRef declared = LLVMGetNamedGlobal(emitter->module, constant.symbol);
    LLVMValueRef offset =
        llvm_int(emitter, TYPE_I64, (int64_t)weights_record_offset(constant_at), 1);
    LLVMReplaceAllUsesWith(
        declared, LLVMConstGEP2(LLVMInt8TypeInContext(emitter->context), records, &offset, 1));
    LLVMDeleteGlobal(declared);
  }
}

void link_consts(const Emitter *emitter, const ConstLinking *linking) {
  FOR_EACH (renaming, linking->renamings)
    rename_symbol(emitter->module, renaming);
  FOR_EACH (constant, linking->embedded)
    define(emitter, LLVMGetNamedGlobal(emitter->module, constant.symbol), constant.symbol,
           &constant.elements);
  if (linking->file)
    define_records(emitter, linking->file);
}
