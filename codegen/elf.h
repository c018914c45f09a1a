// Reading the x86-64 ELF objects that kiln has made. A malformed one is a broken invariant.
#ifndef KILN_CODEGEN_ELF_H
#define KILN_CODEGEN_ELF_H

#include <elf.h>

#include "ir/support/list.h"

// Objects in memory may have any alignment, so their records are copied out.
typedef struct ElfObject {
  const char *bytes;
  LIST(Elf64_Shdr) sections;
  LIST(Elf64_Sym) symbols;
  const char *section_names, *symbol_names;
} ElfObject;

ElfObject elf_read(Arena *arena, const void *bytes, size_t size);

#endif
