// An object has one table of symbols. As in LLVM's, one table of strings names sections too.
#include "codegen/elf.h"

#include <assert.h>
#include <string.h>

enum { STRING_TABLE = 1, SYMBOL_TABLE = 2, TABLE_ALIGNMENT = 8 };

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
      bytes, header->e_machine,
      .sections = {copy_out(arena, bytes, size, header->e_shoff, count * sizeof *first), (int)count,
                   0}};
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

static uint32_t add_string(ElfWriter *writer, const char *string) {
  size_t offset = writer->strings.length;
  text_append(&writer->strings, string, strlen(string) + 1);
  return (uint32_t)offset;
}

ElfWriter elf_writer(Arena *arena, uint16_t machine) {
  ElfWriter writer = {arena, machine, .strings = {.arena = arena}};
  elf_add_section(&writer, "", (Elf64_Shdr){0}, NULL);
  elf_add_section(&writer, ".strtab", (Elf64_Shdr){.sh_type = SHT_STRTAB, .sh_addralign = 1}, NULL);
  elf_add_section(&writer, ".symtab",
                  (Elf64_Shdr){.sh_type = SHT_SYMTAB,
                               .sh_link = STRING_TABLE,
                               .sh_addralign = TABLE_ALIGNMENT,
                               .sh_entsize = sizeof(Elf64_Sym)},
                  NULL);
  elf_add_symbol(&writer, "", (Elf64_Sym){0});
  return writer;
}

uint32_t elf_add_section(ElfWriter *writer, const char *name, Elf64_Shdr header,
                         const void *contents) {
  assert(writer->sections.count < MOST_ELF_SECTIONS);
  header.sh_name = add_string(writer, name);
  if (header.sh_type == SHT_RELA || header.sh_type == SHT_GROUP)
    header.sh_link = SYMBOL_TABLE;
  PUSH(writer->arena, writer->sections, (ElfSection){header, contents});
  return (uint32_t)writer->sections.count - 1;
}

uint32_t elf_add_symbol(ElfWriter *writer, const char *name, Elf64_Sym symbol) {
  symbol.st_name = *name ? add_string(writer, name) : 0;
  PUSH(writer->arena, writer->symbols, symbol);
  if (ELF64_ST_BIND(symbol.st_info) == STB_LOCAL)
    writer->sections.items[SYMBOL_TABLE].header.sh_info = (uint32_t)writer->symbols.count;
  return (uint32_t)writer->symbols.count - 1;
}

uint32_t elf_add_relocations(ElfWriter *writer, uint32_t section, const Elf64_Rela *relocations,
                             int count) {
  Elf64_Shdr target = writer->sections.items[section].header;
  size_t size = (size_t)count * sizeof *relocations;
  return elf_add_section(
      writer, arena_format(writer->arena, ".rela%s", writer->strings.data + target.sh_name),
      (Elf64_Shdr){.sh_type = SHT_RELA,
                   .sh_flags = SHF_INFO_LINK | (target.sh_flags & SHF_GROUP),
                   .sh_size = size,
                   .sh_info = section,
                   .sh_addralign = TABLE_ALIGNMENT,
                   .sh_entsize = sizeof *relocations},
      arena_copy(writer->arena, relocations, size));
}

void elf_add_stack_note(ElfWriter *writer) {
  elf_add_section(writer, ".note.GNU-stack",
                  (Elf64_Shdr){.sh_type = SHT_PROGBITS, .sh_addralign = 1}, NULL);
}

uint64_t elf_aligned(uint64_t offset, uint64_t alignment) {
  return alignment > 1 ? (offset + alignment - 1) / alignment * alignment : offset;
}

// Gives the offset of the sections' headers, which only a trailing section follows.
static uint64_t lay_out(ElfWriter *writer) {
  ElfSection *sections = writer->sections.items;
  sections[STRING_TABLE].contents = writer->strings.data;
  sections[STRING_TABLE].header.sh_size = writer->strings.length;
  sections[SYMBOL_TABLE].contents = writer->symbols.items;
  sections[SYMBOL_TABLE].header.sh_size = (size_t)writer->symbols.count * sizeof(Elf64_Sym);
  uint64_t end = sizeof(Elf64_Ehdr);
  for (int i = 1; i < writer->sections.count; i++) {
    Elf64_Shdr *header = &sections[i].header;
    header->sh_offset = elf_aligned(end, header->sh_addralign);
    bool is_elsewhere = header->sh_type == SHT_NOBITS || (uint32_t)i == writer->trailing_section;
    end = header->sh_offset + (is_elsewhere ? 0 : header->sh_size);
  }
  return elf_aligned(end, TABLE_ALIGNMENT);
}

char *elf_write(ElfWriter *writer, Text *out) {
  Elf64_Ehdr elf = {
      .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
      .e_type = ET_REL,
      .e_machine = writer->machine,
      .e_version = EV_CURRENT,
      .e_shoff = lay_out(writer),
      .e_ehsize = sizeof elf,
      .e_shentsize = sizeof(Elf64_Shdr),
      .e_shnum = (Elf64_Half)writer->sections.count,
      .e_shstrndx = STRING_TABLE};
  uint64_t size = elf.e_shoff + elf.e_shnum * sizeof(Elf64_Shdr);
  Elf64_Shdr *trailing = &writer->sections.items[writer->trailing_section].header;
  if (writer->trailing_section)
    size = trailing->sh_offset = elf_aligned(size, trailing->sh_addralign);
  char *file = text_extend(out, size);
  memcpy(file, &elf, sizeof elf);
  FOR_EACH (section, writer->sections) {
    if (section.contents)
      memcpy(file + section.header.sh_offset, section.contents, section.header.sh_size);
    memcpy(file + elf.e_shoff + (size_t)section_at * sizeof(Elf64_Shdr), &section.header,
           sizeof(Elf64_Shdr));
  }
  return file;
}
