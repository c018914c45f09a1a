// Calls between routines and into the runtime. A launch passes its arguments as an array of words,
// and so does a packed entry.
#include <string.h>

#include "codegen/c_names.h"
#include "codegen/llvm/emitter.h"
#include "runtime/cuda.h"

enum { WORD_BYTES = 8 };

static LLVMValueRef call_runtime(const Emitter *emitter, const char *name, Type result,
                                 LLVMValueRef *arguments, int count) {
  const char *symbol = arena_format(emitter->arena, RUNTIME_PREFIX "%s", name);
  LLVMValueRef function = LLVMGetNamedFunction(emitter->module, symbol);
  if (!function) {
    LLVMTypeRef *types = NEW_ARRAY(emitter->arena, LLVMTypeRef, count);
    for (int i = 0; i < count; i++)
      types[i] = LLVMTypeOf(arguments[i]);
    function = LLVMAddFunction(emitter->module, symbol,
                               LLVMFunctionType(llvm_type(emitter, result), types, count, false));
  }
  return emit_call(emitter, function, arguments, count);
}

LLVMValueRef emit_named_call(const Emitter *emitter, const Instr *instr) {
  LLVMValueRef *arguments = NEW_ARRAY(emitter->arena, LLVMValueRef, instr->operands.count);
  for (int i = 0; i < instr->operands.count; i++)
    arguments[i] = operand_value(emitter, instr, i);
  LLVMValueRef routine = LLVMGetNamedFunction(emitter->module, instr->callee);
  return routine
             ? emit_call(emitter, routine, arguments, instr->operands.count)
             : call_runtime(emitter, instr->callee, instr->type, arguments, instr->operands.count);
}

static LLVMValueRef word_address(const Emitter *emitter, LLVMValueRef words, int at) {
  LLVMValueRef offset = llvm_int(emitter, TYPE_I64, at, 1);
  return at ? LLVMBuildGEP2(emitter->builder, LLVMTypeOf(offset), words, &offset, 1, "") : words;
}

// Ends the current function by calling `callee` with the `leading` arguments, then the words.
static void forward_words(const Emitter *emitter, LLVMValueRef callee, const LLVMValueRef *leading,
                          int count, LLVMValueRef words) {
  int total = (int)LLVMCountParams(callee);
  LLVMValueRef *arguments = NEW_ARRAY(emitter->arena, LLVMValueRef, total);
  for (int i = 0; i < total; i++)
    arguments[i] = i < count ? leading[i]
                             : LLVMBuildLoad2(emitter->builder, LLVMTypeOf(LLVMGetParam(callee, i)),
                                              word_address(emitter, words, i - count), "");
  LLVMBuildRet(emitter->builder, emit_call(emitter, callee, arguments, total));
}

LLVMValueRef emit_task(const Emitter *outer, const char *kernel) {
  const char *name = arena_format(outer->arena, "%s" TASK_SUFFIX, kernel);
  LLVMValueRef task = LLVMGetNamedFunction(outer->module, name);
  if (task)
    return task;
  LLVMTypeRef pointer = llvm_type(outer, POINTER);
  LLVMTypeRef size = llvm_type(outer, SCALAR(TYPE_I64));
  LLVMTypeRef type = LLVMFunctionType(llvm_type(outer, SCALAR(TYPE_I32)),
                                      (LLVMTypeRef[]){pointer, size, size, pointer}, 4, false);
  if (!LLVMGetNamedFunction(outer->module, kernel)) {
    task = LLVMAddFunction(outer->module, name, type);
    LLVMSetVisibility(task, LLVMHiddenVisibility);
    return task;
  }
  Emitter emitter = *outer;
  emitter.builder = LLVMCreateBuilderInContext(emitter.context);
  emitter.allocas = LLVMCreateBuilderInContext(emitter.context);
  task = begin_function(&emitter, name, type, false, outer->routine->position);
  if (emitter.plain_target)
    LLVMAddAttributeAtIndex(task, LLVMAttributeFunctionIndex,
                            attribute(&emitter, "alwaysinline", 0));
  LLVMValueRef parameters[1 + TASK_PARAMETERS];
  LLVMGetParams(task, parameters);
  forward_words(&emitter, LLVMGetNamedFunction(emitter.module, kernel), parameters + 1,
                TASK_PARAMETERS, parameters[0]);
  LLVMDisposeBuilder(emitter.builder);
  LLVMDisposeBuilder(emitter.allocas);
  return task;
}

static LLVMValueRef emit_string(const Emitter *emitter, const char *name, const char *text) {
  LLVMValueRef bytes = LLVMConstStringInContext2(emitter->context, text, strlen(text), false);
  LLVMValueRef global = LLVMAddGlobal(emitter->module, LLVMTypeOf(bytes), name);
  LLVMSetInitializer(global, bytes);
  LLVMSetGlobalConstant(global, true);
  LLVMSetLinkage(global, LLVMPrivateLinkage);
  return global;
}

// The kernel as a RuntimeKernel, under the routine's name.
void emit_gpu_kernel_record(const Emitter *emitter, const Routine *routine, const char *name,
                            const char *ptx) {
  LLVMValueRef fields[] = {emit_string(emitter, "ptx", ptx), emit_string(emitter, "name", name),
                           llvm_int(emitter, TYPE_I32, routine->threads, 1),
                           llvm_int(emitter, TYPE_I32, routine->shared_bytes, 1),
                           LLVMConstNull(llvm_type(emitter, POINTER))};
  LLVMValueRef record = LLVMConstStructInContext(emitter->context, fields, COUNT_OF(fields), false);
  LLVMValueRef global = LLVMAddGlobal(emitter->module, LLVMTypeOf(record), routine->name);
  LLVMSetInitializer(global, record);
  LLVMSetLinkage(global, LLVMInternalLinkage);
  map_put(emitter->gpu_kernels, global, routine);
}

// The operands from `first` on. A launch is done with them when it returns, so the next has the
// same words if they are enough.
static LLVMValueRef emit_words(Emitter *emitter, const Instr *instr, int first, int spare) {
  int count = instr->operands.count - first;
  uint64_t room = (uint64_t)count + (uint64_t)spare;
  if (!emitter->words || LLVMGetArrayLength2(LLVMGetAllocatedType(emitter->words)) < room)
    emitter->words = emit_alloca(
        emitter, LLVMArrayType2(llvm_type(emitter, SCALAR(TYPE_I64)), room), WORD_BYTES);
  LLVMValueRef words = emitter->words;
  for (int i = 0; i < count; i++)
    LLVMBuildStore(emitter->builder, operand_value(emitter, instr, first + i),
                   word_address(emitter, words, i));
  return words;
}

// What a launch gives for one of its kernel's parameters or constants.
static LLVMValueRef launched_value(const Emitter *emitter, const Instr *launch,
                                   const Routine *kernel, const Instr *value) {
  FOR_EACH (parameter, kernel->parameters)
    if (parameter == value)
      return operand_value(emitter, launch, GPU_LAUNCH_OPERANDS + parameter_at);
  return llvm_int(emitter, TYPE_I64, (int64_t)value->number, 1);
}

static LLVMValueRef emit_gpu_launch(Emitter *emitter, const Instr *instr, LLVMValueRef record) {
  const Routine *kernel = map_get(emitter->gpu_kernels, record);
  Instrs maps = routine_tensor_maps(emitter->arena, kernel);
  int count = kernel->parameters.count;
  LLVMValueRef words =
      emit_words(emitter, instr, GPU_LAUNCH_OPERANDS, maps.count * TENSOR_MAP_WORDS);
  FOR_EACH (map, maps)
    FOR_EACH (operand, map->operands)
      LLVMBuildStore(emitter->builder, launched_value(emitter, instr, kernel, operand),
                     word_address(emitter, words, count + map_at * TENSOR_MAP_WORDS + operand_at));
  LLVMValueRef arguments[] = {
      operand_value(emitter, instr, 0),      record,
      operand_value(emitter, instr, 1),      words,
      llvm_int(emitter, TYPE_I32, count, 1), llvm_int(emitter, TYPE_I32, maps.count, 1)};
  return call_runtime(emitter, maps.count ? "cuda_launch_with_maps" : "cuda_launch", instr->type,
                      arguments, COUNT_OF(arguments) - !maps.count);
}

LLVMValueRef emit_launch(Emitter *emitter, const Instr *instr) {
  LLVMValueRef gpu_kernel = LLVMGetNamedGlobal(emitter->module, instr->callee);
  if (gpu_kernel)
    return emit_gpu_launch(emitter, instr, gpu_kernel);
  LLVMValueRef words = emit_words(emitter, instr, LAUNCH_OPERANDS, 0);
  LLVMValueRef arguments[2 + LAUNCH_OPERANDS] = {operand_value(emitter, instr, 0),
                                                 emit_task(emitter, instr->callee), words};
  for (int i = 1; i < LAUNCH_OPERANDS; i++)
    arguments[2 + i] = operand_value(emitter, instr, i);
  return call_runtime(emitter, "launch", instr->type, arguments, COUNT_OF(arguments));
}

static void emit_packed(Emitter *emitter, const char *symbol, DType result, Position position) {
  LLVMTypeRef pointer = llvm_type(emitter, POINTER);
  LLVMTypeRef type = LLVMFunctionType(llvm_type(emitter, SCALAR(result)),
                                      (LLVMTypeRef[]){pointer, pointer}, 2, false);
  LLVMValueRef entry = begin_function(
      emitter, arena_format(emitter->arena, "%s" PACKED_SUFFIX, symbol), type, true, position);
  if (!emitter->is_for_jit)
    LLVMSetVisibility(entry, LLVMHiddenVisibility);
  LLVMValueRef context = LLVMGetParam(entry, 0);
  forward_words(emitter, LLVMGetNamedFunction(emitter->module, symbol), &context, 1,
                LLVMGetParam(entry, 1));
}

void emit_packed_entry(Emitter *emitter, const Unit *unit) {
  emit_packed(emitter, unit->symbol, TYPE_I32, unit->function->position);
  if (emitter->is_for_jit)
    emit_packed(emitter, arena_format(emitter->arena, "%s" WORKSPACE_SUFFIX, unit->symbol),
                TYPE_I64, unit->function->position);
}
