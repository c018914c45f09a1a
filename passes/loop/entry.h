// The routines that run on the calling thread: the exported functions, and one for each variant.
#ifndef KILN_PASSES_LOOP_ENTRY_H
#define KILN_PASSES_LOOP_ENTRY_H

#include "passes/loop/lowering.h"

enum { WORKSPACE_ALIGNMENT = 64 };

// A routine with a function's parameters: all of them, or only the numbers.
typedef struct Entry {
  Lowering lowering;
  const Function *function;
  Instr *context;
  bool has_tensors;
  Instrs arguments; // for a variant: the context, then each argument
  Map lists;        // from an item of a list to that argument
  Instr *workspace; // once it is acquired, and has to be released
  bool is_gpu;      // it launches kernels on one
} Entry;

// entry.c
Entry entry_create(const Function *function, const char *name, bool has_tensors);
Instr *size_constant(Entry *entry, int64_t value);
Instr *entry_call(Entry *entry, const char *callee, Type result, Instr *const *arguments,
                  int count);
void entry_exit_if(Entry *entry, Instr *failed, int status);

// The value of a parameter or a buffer. A list's item is loaded anew each time, since LLVM is slow
// to allocate registers for thousands of values that live long.
Instr *entry_value(Entry *entry, const void *object);

// What the routine returns for a status. The workspace query returns a size, so it negates them.
int entry_failure(const Entry *entry, int status);

// Between these calls index arithmetic is exact; the second gives whether any of it wrapped.
void watch_overflow(Entry *entry);
Instr *take_overflow(Entry *entry);

// The workspace query has no pointers, so it cannot test presence or alignment.
bool can_test(const Entry *entry, const Expr *condition);

// arguments.c. Also returns success at once if there is nothing to write.
void check_arguments(Entry *entry);

// workspace.c
typedef LIST(Task) Tasks;

typedef struct WorkspaceLayout {
  Map offsets; // by temporary
  Instr *scratch_offset, *scratch_size, *size, *overflowed;
} WorkspaceLayout;

WorkspaceLayout lay_out_workspace(Entry *entry, const Schedule *schedule, Tasks tasks);

// rounds.c
typedef struct Runner {
  void (*run)(Entry *entry, Kernel *kernel, int number, const void *state);
  const void *state;
  Tasks tasks; // if there are any, a loop that one of them runs whole is left to its first kernel
} Runner;

// Runs kernels that lie in `around`, within their further loops and their conditions.
void run_kernels(Entry *entry, Kernels kernels, const Rounds *around, const Runner *runner);

// inner_loops.c

// The outermost loop that starts with a kernel and can be one routine, or NULL.
const Rounds *find_serial_loop(Kernels kernels, int first, const Target *target);
Task lower_serial_loop(Kernels kernels, const Rounds *rounds, const char *name,
                       const Target *target);

// variant.c
void entry_return_failure(Entry *entry, Instr *status); // if it is one, with the workspace released
Routine *lower_variant(const Variant *variant, const char *name, Tasks tasks);

#endif
