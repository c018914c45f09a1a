// Other machines, as QEMU and Wine stand in for them. tests/bench/machines.py has the same ones.
#ifndef KILN_TESTS_SUPPORT_MACHINES_H
#define KILN_TESTS_SUPPORT_MACHINES_H

#include "codegen/triple.h"

typedef struct Machine {
  const char *name, *triple;
  int level;          // or 0 for this machine's
  const char *runner; // the shell's words before a program
} Machine;

// NULL past the last, or if there is none of the name.
const Machine *machine_at(int position);
const Machine *machine_named(const char *name);

// Whether its compiler and its runner are installed. If not, this skips the test.
bool can_use_machine(const Machine *machine);

// The shell's words that compile C for it, and those that end that command to write the program.
const char *machine_compiler(Arena *arena, const Machine *machine);
#define MACHINE_PROGRAM "./main.exe"
#define MACHINE_LINKING " -lm -o " MACHINE_PROGRAM

#endif
