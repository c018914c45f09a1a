// Wine keeps its files in the build folder, and its server stays for a few seconds after a program.
#include "tests/support/machines.h"

#include <string.h>

#include "tests/support/process.h"

#define QEMU "qemu-aarch64 -L /usr/aarch64-linux-gnu -E LD_LIBRARY_PATH=. -cpu "

static const Machine machines[] = {
    {"cortex-a53", "aarch64-linux-gnu", 1, QEMU "cortex-a53"},
    {"neoverse-n1", "aarch64-linux-gnu", LEVEL_DOTPROD, QEMU "neoverse-n1"},
    {"max", "aarch64-linux-gnu", LEVEL_ARM_BF16, QEMU "max"},
    {"wine", "x86_64-windows-gnu", 0,
     "'" KILN_SOURCE_DIR "/tests/support/wine.sh' '" KILN_BINARY_DIR "'"}};

const Machine *machine_at(int position) {
  return position < COUNT_OF(machines) ? &machines[position] : NULL;
}

const Machine *machine_named(const char *name) {
  for (int i = 0; i < COUNT_OF(machines); i++)
    if (strcmp(machines[i].name, name) == 0)
      return &machines[i];
  return NULL;
}

bool can_use_machine(const Machine *machine) {
  const char *needed[] = {triple_named(machine->triple)->compiler,
                          machine->level ? "qemu-aarch64" : "wine"};
  for (int i = 0; i < COUNT_OF(needed); i++)
    if (!has_program(needed[i])) {
      skip_test(FORMAT("%s is not installed", needed[i]));
      return false;
    }
  return true;
}

const char *machine_compiler(Arena *arena, const Machine *machine) {
  return arena_format(arena,
                      "%s -std=c11 -Wall -Wextra -Werror -I. -I'" KILN_SOURCE_DIR
                      "' -I'" KILN_SOURCE_DIR "/include'",
                      triple_named(machine->triple)->compiler);
}
