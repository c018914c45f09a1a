// All that differs between architectures in making code. Each has a folder that fills in one of
// these, and the shared code knows none of them.
#ifndef KILN_CODEGEN_BACKEND_H
#define KILN_CODEGEN_BACKEND_H

#include <llvm-c/TargetMachine.h>

#include "codegen/triple.h"
#include "ir/loop/loop.h"

struct Emitter;

// A place in a stub's code that the linker fills in, with a relocation of ELF.
typedef struct StubFixup {
  int offset;
  uint32_t relocation;
  int64_t addend;
  bool is_to_callee; // else to its data
} StubFixup;

typedef struct StubCode {
  Text bytes;
  LIST(StubFixup) fixups;
} StubCode;

typedef struct Backend {
  const char *llvm_name;
  const char *baseline; // the CPU of code that runs before the dispatch
  void (*list)(void);   // adds it to LLVM's list, which costs next to nothing
  void (*set_up)(void); // does the rest, however often it is called

  // Is offered each instruction first. Says whether it took it, and leaves its value if it has one.
  bool (*emit)(struct Emitter *emitter, const Instr *instr, LLVMValueRef *value);
  // The mask that a masked load or store of this type is given. Either may be NULL.
  LLVMValueRef (*load_mask)(const struct Emitter *emitter, Type type, LLVMValueRef mask);
  LLVMValueRef (*store_mask)(const struct Emitter *emitter, Type type, LLVMValueRef mask);
  // For the constants of an innermost loop, which may be set up just before it. Both may be NULL.
  bool (*wants_register)(const Instr *constant);
  LLVMValueRef (*put_in_register)(const struct Emitter *emitter, const Instr *constant);
  const char *same_register;       // the constraints of inline assembly that gives back its i64
  const char *assembly_directives; // that an assembler needs for all its levels; may be NULL

  // For the ELF objects that kiln writes itself.
  uint16_t elf_machine;
  uint32_t address_relocation;
  // Puts the address of its data, if it has any, in the argument at this position and jumps to its
  // callee; or without one, returns that address.
  void (*write_stub)(StubCode *code, bool has_data, bool has_callee, int position);
} Backend;

// It is not yet set up.
const Backend *backend_of(Architecture architecture);

// Sets a back end up.
LLVMTargetRef backend_start(const Backend *backend);

// Makes position-independent code for the baseline; each kernel names its own ISA.
LLVMTargetMachineRef cpu_machine_create(const Triple *triple, LLVMCodeGenOptLevel level);

extern const Backend x86_backend, aarch64_backend, nvptx_backend;

#endif
