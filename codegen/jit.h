// Compiled units, loaded into this process.
#ifndef KILN_CODEGEN_JIT_H
#define KILN_CODEGEN_JIT_H

#include "codegen/compile.h"
#include "ir/tensor/interpret.h"
#include "runtime/runtime.h"

typedef struct Jit Jit;

// The objects that `jit_link` takes.
#define JIT_CODE ((CodeOptions){.format = CODE_OBJECT, .is_for_jit = true})

// Where one of a function's consts lies in this process.
typedef struct JitConst {
  const char *placeholder;
  struct RuntimeConst *record;
} JitConst;

typedef LIST(JitConst) JitConsts;

typedef void JitProbe(const kiln_context *context, int64_t place);

typedef struct JitImports {
  JitConsts consts; // they must outlive the code
  JitProbe *probe;  // for code that has been given calls of `probe`; else NULL
} JitImports;

// Loads the object that some units have been compiled to. They may be at any level, and must
// outlive the result. NULL after reporting an error.
Jit *jit_link(Units units, Text object, JitImports imports, Diagnostics *diagnostics);

// A unit's packed entries, as CodeOptions describes them. They stay valid after the unit is gone.
typedef struct JitEntries {
  int32_t (*call)(const kiln_context *context, const uint64_t *words);
  int64_t (*workspace)(const kiln_context *context, const uint64_t *words);
} JitEntries;

JitEntries jit_entries(const Jit *jit, const Unit *unit);

// Fills in the words of a call, for which it needs room for two to each parameter.
void jit_pack(const Function *function, const Argument *arguments, uint64_t *words);

// Calls one of the loaded units as `interpret` calls its function, and returns the status. The
// context may be NULL. Any number of threads may call at once. A GPU unit takes device pointers.
int jit_call(const Jit *jit, const Unit *unit, const Argument *arguments,
             const kiln_context *context);

void jit_destroy(Jit *jit);

#endif
