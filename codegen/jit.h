// Compiled units, loaded into this process.
#ifndef KILN_CODEGEN_JIT_H
#define KILN_CODEGEN_JIT_H

#include "codegen/compile.h"
#include "codegen/runtime/runtime.h"
#include "ir/tensor/interpret.h"

typedef struct Jit Jit;

// Compiles and loads lowered units, which must outlive the result. NULL after reporting an error.
Jit *jit_load(Units units, Diagnostics *diagnostics);

// The objects that `jit_link` takes: with their consts, and without.
#define JIT_CODE ((CodeOptions){.format = CODE_OBJECT, .packed_entries = true})
#define JIT_CODE_WITHOUT_CONSTS                                                                    \
  ((CodeOptions){.format = CODE_OBJECT, .packed_entries = true, .leaves_out_consts = true})

// Where one of a function's consts lies in this process.
typedef struct JitConst {
  const char *symbol;
  struct RuntimeConst *record;
} JitConst;

typedef LIST(JitConst) JitConsts;

// Lays out a function's consts in the arena of `records`, which has those laid out so far by
// symbol. So all the code that is linked to them shares one copy, and one on each GPU.
JitConsts jit_share_consts(const Function *function, Map *records);

typedef void JitProbe(const kiln_context *context, int64_t place);

typedef struct JitImports {
  JitConsts consts; // that the code leaves out; they must outlive it
  JitProbe *probe;  // for code that has been given calls of `probe`; else NULL
} JitImports;

// As `jit_load`, for units at any level, given the object that they have been compiled to.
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
