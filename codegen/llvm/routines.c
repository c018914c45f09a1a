// Routines, their control flow, and the instructions that move lanes about.
#include <assert.h>
#include <string.h>

#include "codegen/llvm/consts.h"
#include "codegen/llvm/debug.h"
#include "codegen/llvm/emitter.h"
#include "codegen/llvm/strength.h"

static void emit_block(Emitter *emitter, const Block *block);

static bool has_returned(const Emitter *emitter) {
  return LLVMGetBasicBlockTerminator(LLVMGetInsertBlock(emitter->builder)) != NULL;
}

// What follows a return needs a block to stand in.
static void reopen(const Emitter *emitter) {
  if (has_returned(emitter))
    LLVMPositionBuilderAtEnd(emitter->builder, add_block(emitter, "unreachable"));
}

static void emit_loop_body(Emitter *emitter, const Instr *loop, Instrs invariants,
                           LLVMValueRef *hidden, LLVMBasicBlockRef exit) {
  LLVMValueRef *plain = NEW_ARRAY(emitter->arena, LLVMValueRef, invariants.count);
  FOR_EACH (invariant, invariants) {
    plain[invariant_at] = emitter->values[invariant->id];
    emitter->values[invariant->id] = hidden[invariant_at];
  }
  LLVMBasicBlockRef outer_exit = emitter->loop_exit;
  emitter->loop_exit = exit;
  emit_block(emitter, loop->blocks[0]);
  reopen(emitter);
  emitter->loop_exit = outer_exit;
  FOR_EACH (invariant, invariants)
    emitter->values[invariant->id] = plain[invariant_at];
}

// Loops test at the bottom, behind one test at the top, which is the form that LLVM wants.
static void emit_loop(Emitter *emitter, const Instr *loop) {
  LLVMBuilderRef builder = emitter->builder;
  LLVMValueRef begin = operand_value(emitter, loop, 0);
  LLVMValueRef end = operand_value(emitter, loop, 1);
  Instrs invariants = invariants_to_hide(emitter, loop);
  LLVMValueRef *hidden = NEW_ARRAY(emitter->arena, LLVMValueRef, invariants.count);
  FOR_EACH (invariant, invariants)
    hidden[invariant_at] = invariant->opcode == OP_CONSTANT
                               ? emitter->backend->put_in_register(emitter, invariant)
                               : hide_integer(emitter, emitter->values[invariant->id]);
  LLVMBasicBlockRef before = LLVMGetInsertBlock(builder);
  LLVMBasicBlockRef body = add_block(emitter, "loop");
  LLVMBasicBlockRef after = add_block(emitter, "done");
  LLVMBuildCondBr(builder, LLVMBuildICmp(builder, LLVMIntSLT, begin, end, ""), body, after);
  LLVMPositionBuilderAtEnd(builder, body);
  LLVMValueRef counter = emitter->values[loop->id] = LLVMBuildPhi(builder, LLVMTypeOf(begin), "");
  emit_loop_body(emitter, loop, invariants, hidden, after);
  debug_locate(emitter, loop->position);
  LLVMValueRef step = operand_value(emitter, loop, 2);
  LLVMValueRef next =
      LLVMBuildNSWAdd(builder, counter, step ? step : llvm_int(emitter, TYPE_I64, 1, 1), "");
  if (!is_worth_reducing(loop) && !emitter->plain_target) // whose loops of one round must go
    next = hide_integer(emitter, next);
  LLVMBasicBlockRef last = LLVMGetInsertBlock(builder);
  LLVMAddIncoming(counter, (LLVMValueRef[]){begin, next}, (LLVMBasicBlockRef[]){before, last}, 2);
  LLVMBuildCondBr(builder, LLVMBuildICmp(builder, step ? LLVMIntSLT : LLVMIntNE, next, end, ""),
                  body, after);
  LLVMMoveBasicBlockAfter(after, last);
  LLVMPositionBuilderAtEnd(builder, after);
}

static void emit_break(const Emitter *emitter, LLVMValueRef condition) {
  LLVMBasicBlockRef next = add_block(emitter, "next");
  LLVMBuildCondBr(emitter->builder, condition, emitter->loop_exit, next);
  LLVMPositionBuilderAtEnd(emitter->builder, next);
}

static void mark_rare(const Emitter *emitter, LLVMValueRef branch) {
  LLVMContextRef context = emitter->context;
  LLVMMetadataRef weights[] = {
      LLVMMDStringInContext2(context, "branch_weights", strlen("branch_weights")),
      LLVMValueAsMetadata(llvm_int(emitter, TYPE_I32, 1, 1)),
      LLVMValueAsMetadata(llvm_int(emitter, TYPE_I32, 2000, 1))};
  LLVMSetMetadata(
      branch, LLVMGetMDKindIDInContext(context, "prof", strlen("prof")),
      LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, weights, COUNT_OF(weights))));
}

// Gives the block that it ends in.
static LLVMBasicBlockRef emit_side(Emitter *emitter, const Block *block, LLVMBasicBlockRef start,
                                   LLVMBasicBlockRef after) {
  LLVMBuilderRef builder = emitter->builder;
  LLVMMoveBasicBlockAfter(start, LLVMGetInsertBlock(builder));
  LLVMPositionBuilderAtEnd(builder, start);
  emit_block(emitter, block);
  if (block->result)
    reopen(emitter);
  if (!has_returned(emitter))
    LLVMBuildBr(builder, after);
  return LLVMGetInsertBlock(builder);
}

// A long entry is thousands of branches, and no pass cleans it up. So they get no empty blocks.
static LLVMValueRef emit_if(Emitter *emitter, const Instr *branch) {
  LLVMBuilderRef builder = emitter->builder;
  LLVMBasicBlockRef sides[] = {add_block(emitter, "then"),
                               branch->blocks[1] ? add_block(emitter, "else") : NULL};
  LLVMBasicBlockRef after = add_block(emitter, "join");
  LLVMValueRef jump = LLVMBuildCondBr(builder, operand_value(emitter, branch, 0), sides[0],
                                      sides[1] ? sides[1] : after);
  if (branch->is_rare)
    mark_rare(emitter, jump);
  LLVMValueRef results[2] = {0};
  for (int i = 0; i < 2 && branch->blocks[i]; i++) {
    sides[i] = emit_side(emitter, branch->blocks[i], sides[i], after);
    if (branch->blocks[i]->result)
      results[i] = emitter->values[branch->blocks[i]->result->id];
  }
  LLVMMoveBasicBlockAfter(after, LLVMGetInsertBlock(builder));
  LLVMPositionBuilderAtEnd(builder, after);
  if (!branch->type.lanes)
    return NULL;
  LLVMValueRef result = LLVMBuildPhi(builder, LLVMTypeOf(results[0]), "");
  LLVMAddIncoming(result, results, sides, 2);
  return result;
}

static LLVMValueRef emit_join(const Emitter *emitter, const Instr *instr) {
  LLVMBuilderRef builder = emitter->builder;
  int width = instr->operands.items[0]->type.lanes;
  LLVMValueRef parts[MAX_LANES] = {LLVMGetPoison(llvm_type(emitter, instr->type))};
  if (width == 1) {
    for (int i = 0; i < instr->operands.count; i++)
      parts[0] = LLVMBuildInsertElement(builder, parts[0], operand_value(emitter, instr, i),
                                        llvm_int(emitter, TYPE_I32, i, 1), "");
    return parts[0];
  }
  for (int i = 0; i < instr->operands.count; i++)
    parts[i] = operand_value(emitter, instr, i);
  for (int count = instr->operands.count; count > 1; count = (count + 1) / 2, width *= 2)
    for (int i = 0; i < count; i += 2) {
      LLVMValueRef second = i + 1 < count ? parts[i + 1] : LLVMGetPoison(LLVMTypeOf(parts[i]));
      parts[i / 2] =
          emit_picks(emitter, parts[i], second, NULL, count == 2 ? instr->type.lanes : 2 * width);
    }
  return parts[0];
}

static LLVMValueRef emit_shuffle(const Emitter *emitter, const Instr *instr) {
  LLVMValueRef a = operand_value(emitter, instr, 0);
  LLVMValueRef b =
      instr->operands.count > 1 ? operand_value(emitter, instr, 1) : LLVMGetPoison(LLVMTypeOf(a));
  LLVMValueRef picked = emit_picks(emitter, a, b, instr->picks, instr->type.lanes);
  return instr->type.lanes > 1 ? picked
                               : LLVMBuildExtractElement(emitter->builder, picked,
                                                         llvm_int(emitter, TYPE_I32, 0, 1), "");
}

static LLVMValueRef emit_overflows(const Emitter *emitter, const Instr *instr) {
  LLVMValueRef operands[] = {operand_value(emitter, instr, 0), operand_value(emitter, instr, 1)};
  LLVMTypeRef type = LLVMTypeOf(operands[0]);
  const char *name =
      instr->prim == PRIM_ADD ? "llvm.sadd.with.overflow" : "llvm.smul.with.overflow";
  return LLVMBuildExtractValue(
      emitter->builder, emit_call(emitter, intrinsic(emitter, name, &type, 1), operands, 2), 1, "");
}

static LLVMValueRef emit_any(const Emitter *emitter, const Instr *instr) {
  LLVMTypeRef bits = LLVMIntTypeInContext(emitter->context, instr->operands.items[0]->type.lanes);
  return LLVMBuildIsNotNull(
      emitter->builder,
      LLVMBuildBitCast(emitter->builder, operand_value(emitter, instr, 0), bits, ""), "");
}

static LLVMValueRef emit_instr(Emitter *emitter, const Instr *instr) {
  LLVMBuilderRef builder = emitter->builder;
  LLVMTypeRef byte = LLVMInt8TypeInContext(emitter->context);
  LLVMValueRef first = operand_value(emitter, instr, 0);
  switch (instr->opcode) {
  case OP_CONSTANT:
    return llvm_constant(emitter, (Scalar){instr->type.element, instr->number}, instr->type.lanes);
  case OP_LANE:
    return llvm_sequence(emitter, instr->type.element, NULL, instr->type.lanes);
  case OP_PRIM:
    return emit_prim(emitter, instr);
  case OP_OVERFLOWS:
    return emit_overflows(emitter, instr);
  case OP_BROADCAST:
    return emit_splat(emitter, first, instr->type.lanes);
  case OP_JOIN:
    return emit_join(emitter, instr);
  case OP_SHUFFLE:
    return emit_shuffle(emitter, instr);
  case OP_ANY:
    return emit_any(emitter, instr);
  case OP_ADDRESS:
    return LLVMBuildPtrToInt(builder, first, llvm_type(emitter, instr->type), "");
  case OP_ADVANCE:
    return LLVMBuildGEP2(builder, byte, first, (LLVMValueRef[]){operand_value(emitter, instr, 1)},
                         1, "");
  case OP_DATA:
    return emit_const(emitter, (int)instr->number);
  case OP_PRIVATE:
    return emit_alloca(emitter, LLVMArrayType2(byte, instr->number), instr->number < 32 ? 8 : 64);
  case OP_LOAD:
    return emit_load(emitter, instr);
  case OP_STORE:
    emit_store(emitter, instr);
    return NULL;
  case OP_LOOP:
    emit_loop(emitter, instr);
    return NULL;
  case OP_IF:
    return emit_if(emitter, instr);
  case OP_PREFETCH:
    return emit_prefetch(emitter, first);
  case OP_NON_TEMPORAL_STORE:
    emit_stream(emitter, first, operand_value(emitter, instr, 1));
    return NULL;
  case OP_BREAK:
    emit_break(emitter, first);
    return NULL;
  case OP_RETURN:
    LLVMBuildRet(builder, first);
    return NULL;
  case OP_CALL:
    return emit_named_call(emitter, instr);
  default:
    assert(instr->opcode == OP_LAUNCH);
    return emit_launch(emitter, instr);
  }
}

static void emit_block(Emitter *emitter, const Block *block) {
  FOR_EACH (instr, block->instrs) {
    reopen(emitter);
    debug_locate(emitter, instr->position);
    LLVMValueRef value = NULL;
    bool is_taken = emitter->backend->emit(emitter, instr, &value);
    emitter->values[instr->id] = is_taken ? value : emit_instr(emitter, instr);
  }
}

void add_text_attribute(const Emitter *emitter, LLVMValueRef function, const char *key,
                        const char *value) {
  LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                          LLVMCreateStringAttribute(emitter->context, key, (unsigned)strlen(key),
                                                    value, (unsigned)strlen(value)));
}

static void set_cpu(const Emitter *emitter, LLVMValueRef function, const Target *target) {
  add_text_attribute(emitter, function, "target-cpu",
                     target->llvm_cpu ? target->llvm_cpu : target->isa);
  if (target->features)
    add_text_attribute(emitter, function, "target-features", target->features);
  add_text_attribute(emitter, function, "tune-cpu", target->tuning);
}

LLVMValueRef begin_function(Emitter *emitter, const char *name, LLVMTypeRef type, bool is_exported,
                            Position position) {
  enum { ASYNCHRONOUS_TABLES = 2 }; // for profilers and debuggers
  LLVMValueRef function = LLVMAddFunction(emitter->module, name, type);
  LLVMSetLinkage(function, is_exported ? LLVMExternalLinkage : LLVMInternalLinkage);
  LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex, attribute(emitter, "nounwind", 0));
  LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                          attribute(emitter, "uwtable", ASYNCHRONOUS_TABLES));
  // LLVM inlines a function only into one that has its features, and that forgoes no more builtins.
  if (emitter->plain_target)
    set_cpu(emitter, function, emitter->plain_target);
  else
    add_text_attribute(emitter, function, "no-builtins", "");
  LLVMPositionBuilderAtEnd(emitter->builder,
                           LLVMAppendBasicBlockInContext(emitter->context, function, "entry"));
  debug_describe(emitter, function, position);
  LLVMBasicBlockRef start = add_block(emitter, "start");
  LLVMPositionBuilderBefore(emitter->allocas, LLVMBuildBr(emitter->builder, start));
  LLVMPositionBuilderAtEnd(emitter->builder, start);
  return function;
}

// LLVM's time grows faster than a routine's length, and one that launches hundreds of kernels
// spends next to none of a call's time itself.
bool is_long_entry(const Routine *routine) {
  enum { MOST_OPTIMIZED_INSTRUCTIONS = 2000 };
  return !routine->target && routine->id_count > MOST_OPTIMIZED_INSTRUCTIONS;
}

// Nor is a workspace query in a hurry.
static void spare_long_entry(const Emitter *emitter, LLVMValueRef function,
                             const Routine *routine) {
  bool is_query = !routine->target && routine->result.element == TYPE_I64;
  if (!is_query && !is_long_entry(routine))
    return;
  LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex, attribute(emitter, "optnone", 0));
  LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex, attribute(emitter, "noinline", 0));
}

static LLVMTypeRef *parameter_types(const Emitter *emitter, const Routine *routine) {
  LLVMTypeRef *types = NEW_ARRAY(emitter->arena, LLVMTypeRef, routine->parameters.count);
  FOR_EACH (parameter, routine->parameters)
    types[parameter_at] = llvm_type(emitter, parameter->type);
  return types;
}

void emit_body(Emitter *emitter, const Routine *routine, LLVMValueRef function, int first) {
  emitter->routine = routine;
  emitter->words = NULL;
  emitter->values = NEW_ARRAY(emitter->arena, LLVMValueRef, routine->id_count);
  FOR_EACH (parameter, routine->parameters)
    emitter->values[parameter->id] = LLVMGetParam(function, first + parameter_at);
  emit_block(emitter, routine->body);
  if (!has_returned(emitter))
    LLVMBuildUnreachable(emitter->builder);
}

void emit_routine(Emitter *emitter, const Routine *routine) {
  LLVMTypeRef type =
      LLVMFunctionType(llvm_type(emitter, routine->result), parameter_types(emitter, routine),
                       routine->parameters.count, false);
  LLVMValueRef function =
      begin_function(emitter, routine->name, type, routine->is_exported, routine->position);
  if (routine->target) {
    set_cpu(emitter, function, routine->target);
    // Else vectors are spilled across cache lines, or pages, which can treble a loop's time.
    LLVMAddAttributeAtIndex(
        function, LLVMAttributeFunctionIndex,
        attribute(emitter, "alignstack", (uint64_t)routine->target->vector_bytes));
  }
  spare_long_entry(emitter, function, routine);
  FOR_EACH (parameter, routine->parameters)
    if (parameter->type.is_pointer && routine->target)
      LLVMAddAttributeAtIndex(function, parameter_at + 1, attribute(emitter, "noalias", 0));
  emit_body(emitter, routine, function, 0);
}
