// Relocatable ELF objects. kiln reads only its own, so a malformed one is a broken
// invariant.
#ifndef KILN_CODEGEN_ELF_H
#define KILN_CODEGEN_ELF_H

#include <elf.h>

#include "ir/support/list.h"
#include "ir/support/text.h"

// Objects in memory may have any alignment, so their records are copied out.
typedef struct ElfObject {
  const char *bytes;
  uint16_t machine;
  LIST(Elf64_Shdr) sections;
  LIST(Elf64_Sym) symbols;
  const char *section_names, *symbol_names;
} ElfObject;

ElfObject elf_read(Arena *arena, const void *bytes, size_t size);

typedef struct ElfSection {
  Elf64_Shdr header;
  const void *contents; // if NULL, they are for the caller to fill in once the object is written
} ElfSection;

typedef struct ElfWriter {
  Arena *arena;
  uint16_t machine;
  LIST(ElfSection) sections;
  LIST(Elf64_Sym) symbols;
  Text strings;
  uint32_t trailing_section; // unless 0, its contents are for the caller to append to the object
} ElfWriter;

enum { MOST_ELF_SECTIONS = 65000 };

// It starts with the tables of strings and symbols.
ElfWriter elf_writer(Arena *arena, uint16_t machine);

// These give the new one's number. Relocations and groups are linked to the table of symbols. All
// local symbols must come before the others.
uint32_t elf_add_section(ElfWriter *writer, const char *name, Elf64_Shdr header,
                         const void *contents);
uint32_t elf_add_symbol(ElfWriter *writer, const char *name, Elf64_Sym symbol);
uint32_t elf_add_relocations(ElfWriter *writer, uint32_t section, const Elf64_Rela *relocations,
                             int count);

// Without this section, linkers take an object to need an executable stack.
void elf_add_stack_note(ElfWriter *writer);

uint64_t elf_aligned(uint64_t offset, uint64_t alignment);

// Gives each section its offset, appends the object, and returns where that starts.
char *elf_write(ElfWriter *writer, Text *out);

#endif
