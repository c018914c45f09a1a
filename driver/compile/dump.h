// Numbered files that show one unit after each step of its compilation. A step's number does not
// depend on which others are dumped or disabled.
#ifndef KILN_DRIVER_COMPILE_DUMP_H
#define KILN_DRIVER_COMPILE_DUMP_H

#include "driver/names.h"
#include "ir/support/files.h"
#include "ir/unit.h"

// What the step before the first pass is called.
#define FIRST_STEP "frontend"

typedef struct DumpOptions {
  const char *folder; // NULL for no dumps
  Names ops;          // ops or symbols; none means all
  Names steps;        // passes or steps of code generation; none means all
  bool only_changed, with_diffs;
  const struct Triple *triple; // of the code; NULL is that of the targets
  Names inputs;                // the files that no dump may replace
} DumpOptions;

typedef struct Dump Dump;

// The names of the steps that are not passes.
Names dump_step_names(Arena *arena);

// Reports each of `options->ops` that names none of the units.
void dump_check_ops(const DumpOptions *options, Units units, Diagnostics *diagnostics);

// Replaces the unit's earlier dumps with what the frontend made. NULL if the options leave the
// unit out. No dump replaces one of the `inputs`.
Dump *dump_start(const DumpOptions *options, Unit *unit);

// Passes are numbered from 1.
void dump_pass(Dump *dump, int number, const char *pass);

// Compiles the lowered unit to LLVM IR and assembly, numbered from `number`.
void dump_code(Dump *dump, int number);

#endif
