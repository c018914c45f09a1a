// The state shared by the files that turn loop IR into LLVM IR. Half types travel as i16, and bool
// is i1 in registers and a byte in memory.
#ifndef KILN_CODEGEN_LLVM_EMITTER_H
#define KILN_CODEGEN_LLVM_EMITTER_H

#include <llvm-c/Core.h>

#include "codegen/backend.h"
#include "ir/loop/loop.h"

typedef struct Debug Debug;

typedef struct Emitter {
  Arena *arena;
  const Backend *backend;
  ObjectFormat format;
  LLVMContextRef context;
  LLVMModuleRef module;
  LLVMBuilderRef builder;
  LLVMBuilderRef allocas; // at the start of the current function
  int unit;               // the position of the current one
  bool is_for_jit;
  const Target *plain_target; // of every function, if the module is plain; else NULL
  const Routine *routine;
  LLVMValueRef *values;        // by instruction id
  LLVMBasicBlockRef loop_exit; // of the innermost loop
  LLVMValueRef words;          // in which the current routine passes arguments to its kernels
  Map *gpu_kernels;            // their routines, by their records
  Debug *debug;                // NULL without debug information
  LLVMMetadataRef subprogram;  // of the current function
} Emitter;

// helpers.c
LLVMTypeRef llvm_type(const Emitter *emitter, Type type);
LLVMValueRef llvm_constant(const Emitter *emitter, Scalar value, int lanes);
LLVMValueRef llvm_int(const Emitter *emitter, DType type, int64_t value, int lanes);
LLVMValueRef llvm_sequence(const Emitter *emitter, DType type, const uint8_t *numbers,
                           int lanes); // NULL counts up
LLVMValueRef operand_value(const Emitter *emitter, const Instr *instr, int operand);
LLVMValueRef emit_splat(const Emitter *emitter, LLVMValueRef scalar, int lanes);
LLVMValueRef emit_picks(const Emitter *emitter, LLVMValueRef a, LLVMValueRef b,
                        const uint8_t *picks, int lanes); // NULL counts up
LLVMValueRef emit_slice(const Emitter *emitter, LLVMValueRef vector, int first, int lanes);
// The same floats, but LLVM cannot see where they come from. It takes no instruction.
LLVMValueRef emit_opaque(const Emitter *emitter, LLVMValueRef reals);
// The same for what fits in a register. If it `stays`, LLVM does not move it out of a loop.
LLVMValueRef emit_through_assembly(const Emitter *emitter, LLVMValueRef value,
                                   const char *constraints, bool stays);
LLVMValueRef emit_alloca(const Emitter *emitter, LLVMTypeRef type, unsigned alignment);
LLVMValueRef emit_call(const Emitter *emitter, LLVMValueRef function, LLVMValueRef *arguments,
                       int count);
LLVMValueRef intrinsic(const Emitter *emitter, const char *name, LLVMTypeRef *overloads, int count);
LLVMBasicBlockRef add_block(const Emitter *emitter, const char *name);
LLVMAttributeRef attribute(const Emitter *emitter, const char *name, uint64_t value);

// prims.c and memory.c
LLVMValueRef emit_prim(const Emitter *emitter, const Instr *instr);
LLVMValueRef emit_load(const Emitter *emitter, const Instr *instr);
void emit_store(const Emitter *emitter, const Instr *instr);
void emit_stream(const Emitter *emitter, LLVMValueRef address, LLVMValueRef value);
LLVMValueRef emit_prefetch(const Emitter *emitter, LLVMValueRef address);

// routines.c
LLVMValueRef begin_function(Emitter *emitter, const char *name, LLVMTypeRef type, bool is_exported,
                            Position position);
void add_text_attribute(const Emitter *emitter, LLVMValueRef function, const char *key,
                        const char *value);
void emit_body(Emitter *emitter, const Routine *routine, LLVMValueRef function, int first);
bool is_long_entry(const Routine *routine); // which is not optimized
void emit_routine(Emitter *emitter, const Routine *routine);

// calls.c
LLVMValueRef emit_named_call(const Emitter *emitter, const Instr *instr);
// The kernel as a RuntimeTask. If the module lacks the kernel, this is only declared.
#define TASK_SUFFIX ".task"
LLVMValueRef emit_task(const Emitter *outer, const char *kernel);
LLVMValueRef emit_launch(Emitter *emitter, const Instr *instr);
void emit_gpu_kernel_record(const Emitter *emitter, const Routine *routine, const char *name,
                            const char *ptx);
void emit_packed_entry(Emitter *emitter, const Unit *unit);

#endif
