// An object has at most one table of symbols.
#include "codegen/elf.h"

#include <assert.h>
#include <string.h>

static void *copy_out(Arena *arena, const char *bytes, size_t size, size_t offset, size_t length) {
  assert(offset <= size && length <= size - offset);
  return arena_copy(arena, bytes + offset, length);
}

ElfObject elf_read(Arena *arena, const void *bytes, size_t size) {
  const Elf64_Ehdr *header = copy_out(arena, bytes, size, 0, sizeof *header);
  assert(memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 && header->e_ident[EI_CLASS] == ELFCLASS64);
  // Numbers that are too large for the file's header are in the first section's.
  const Elf64_Shdr *first = copy_out(arena, bytes, size, header->e_shoff, sizeof *first);
  size_t count = header->e_shnum ? header->e_shnum : first->sh_size;
  size_t names = header->e_shstrndx == SHN_XINDEX ? first->sh_link : header->e_shstrndx;
  ElfObject object = {
      bytes, .sections = {copy_out(arena, bytes, size, header->e_shoff, count * sizeof *first),
                          (int)count, 0}};
  object.section_names = object.bytes + object.sections.items[names].sh_offset;
  FOR_EACH (section, object.sections) {
    if (section.sh_type != SHT_SYMTAB)
      continue;
    object.symbols.items = copy_out(arena, bytes, size, section.sh_offset, section.sh_size);
    object.symbols.count = (int)(section.sh_size / sizeof(Elf64_Sym));
    object.symbol_names = object.bytes + object.sections.items[section.sh_link].sh_offset;
  }
  return object;
}
