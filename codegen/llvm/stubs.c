// The same functions and data as `stub_object` writes.
#include "codegen/llvm/stubs.h"

#include <string.h>

// One that is not in the module is the runtime's, and returns a status.
static LLVMValueRef find_function(const Emitter *emitter, const char *name, LLVMTypeRef *types,
                                  int count) {
  LLVMValueRef function = LLVMGetNamedFunction(emitter->module, name);
  LLVMTypeRef type = LLVMFunctionType(llvm_type(emitter, SCALAR(TYPE_I32)), types, count, false);
  return function ? function : LLVMAddFunction(emitter->module, name, type);
}

static LLVMValueRef emit_data(const Emitter *emitter, const Stub *stub) {
  LLVMTypeRef pointer = llvm_type(emitter, POINTER);
  int count = 1 + stub->functions.count;
  LLVMValueRef *fields = NEW_ARRAY(emitter->arena, LLVMValueRef, count);
  fields[0] =
      LLVMConstStringInContext2(emitter->context, stub->bytes.data, stub->bytes.length, true);
  FOR_EACH (function, stub->functions) {
    LLVMValueRef data = LLVMGetNamedGlobal(emitter->module, function);
    fields[1 + function_at] = data ? data : find_function(emitter, function, &pointer, 1);
  }
  LLVMValueRef record = LLVMConstStructInContext(emitter->context, fields, count, false);
  LLVMValueRef data = LLVMAddGlobal(emitter->module, LLVMTypeOf(record),
                                    arena_format(emitter->arena, "%s.data", stub->symbol));
  LLVMSetInitializer(data, record);
  LLVMSetGlobalConstant(data, true);
  LLVMSetLinkage(data, LLVMPrivateLinkage);
  LLVMSetAlignment(data, STUB_ALIGNMENT);
  return data;
}

void emit_stub(Emitter *emitter, const Stub *stub) {
  int count = (int)strlen(stub->parameters);
  LLVMTypeRef types[MOST_STUB_PARAMETERS + 1];
  for (int i = 0; i <= count; i++)
    types[i] = llvm_type(emitter, stub->parameters[i] == 'n' ? SCALAR(TYPE_I64) : POINTER);
  LLVMTypeRef result = llvm_type(emitter, stub->callee ? SCALAR(TYPE_I32) : POINTER);
  LLVMValueRef arguments[MOST_STUB_PARAMETERS + 1] = {0};
  LLVMValueRef declared = LLVMGetNamedFunction(emitter->module, stub->symbol);
  if (declared)
    LLVMSetValueName2(declared, "", 0);
  LLVMValueRef function =
      begin_function(emitter, stub->symbol, LLVMFunctionType(result, types, count, false),
                     !stub->is_hidden, NOWHERE);
  if (declared) {
    LLVMReplaceAllUsesWith(declared, function);
    LLVMDeleteFunction(declared);
  }
  LLVMGetParams(function, arguments);
  if (stub->bytes.length)
    arguments[count++] = emit_data(emitter, stub);
  LLVMValueRef callee = stub->callee ? find_function(emitter, stub->callee, types, count) : NULL;
  LLVMBuildRet(emitter->builder,
               callee ? emit_call(emitter, callee, arguments, count) : arguments[count - 1]);
}
