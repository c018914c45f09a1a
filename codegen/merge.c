// A partial link. Sections of one name are laid end to end, symbols are resolved by name, and
// relocations are kept, with their places and symbols renumbered.
#include "codegen/merge.h"

#include <string.h>

#include "codegen/elf.h"

// Where an input's section has gone. The section 0 is nowhere.
typedef struct SectionPlace {
  uint32_t section;
  uint64_t offset;
} SectionPlace;

typedef struct Input {
  ElfObject elf;
  const Map *names;
  bool exports;
  SectionPlace *places; // by section
  uint32_t *numbers;    // by symbol, in the result
} Input;

typedef struct Merger {
  Arena *arena;
  LIST(Input) inputs;
  ElfWriter writer;
  Map section_numbers, symbol_numbers; // by name
  uint32_t *section_symbols;           // by section
} Merger;

// It is 0 for a new name.
static uint32_t *number_of(Map *numbers, const char *name) {
  if (!map_get_named(numbers, name))
    map_put_named(numbers, name, NEW(numbers->arena, uint32_t));
  return map_get_named(numbers, name);
}

// A group and its sections stay apart, since a linker keeps or drops them together.
static SectionPlace place_section(Merger *merger, Elf64_Shdr section, const char *name) {
  bool stays_apart = section.sh_type == SHT_GROUP || section.sh_flags & SHF_GROUP;
  uint32_t *number = stays_apart ? &(uint32_t){0} : number_of(&merger->section_numbers, name);
  Elf64_Shdr empty = {
      .sh_type = section.sh_type, .sh_flags = section.sh_flags, .sh_entsize = section.sh_entsize};
  if (!*number)
    *number = elf_add_section(&merger->writer, name, empty, NULL);
  Elf64_Shdr *whole = &merger->writer.sections.items[*number].header;
  SectionPlace place = {*number, elf_aligned(whole->sh_size, section.sh_addralign)};
  whole->sh_size = place.offset + section.sh_size;
  if (section.sh_addralign > whole->sh_addralign)
    whole->sh_addralign = section.sh_addralign;
  return place;
}

static void add_input(Merger *merger, const MergeInput *given) {
  Input input = {elf_read(merger->arena, given->object.data, given->object.length), &given->names,
                 .exports = given->exports};
  merger->writer.machine = input.elf.machine;
  input.places = NEW_ARRAY(merger->arena, SectionPlace, input.elf.sections.count);
  input.numbers = NEW_ARRAY(merger->arena, uint32_t, input.elf.symbols.count);
  FOR_EACH (section, input.elf.sections)
    if (section_at && section.sh_type != SHT_SYMTAB && section.sh_type != SHT_STRTAB)
      input.places[section_at] =
          place_section(merger, section, input.elf.section_names + section.sh_name);
  PUSH(merger->arena, merger->inputs, input);
}

static bool is_section(Elf64_Sym symbol) {
  return ELF64_ST_TYPE(symbol.st_info) == STT_SECTION;
}

static bool is_global(Elf64_Sym symbol) {
  return ELF64_ST_BIND(symbol.st_info) != STB_LOCAL;
}

static bool ends_up_local(const Input *input, Elf64_Sym symbol) {
  return !is_global(symbol) || (!input->exports && symbol.st_shndx != SHN_UNDEF);
}

// Gives its number, which may be that of an earlier symbol.
static uint32_t add_symbol(Merger *merger, const Input *input, Elf64_Sym symbol) {
  const char *name = input->elf.symbol_names + symbol.st_name;
  name = map_get_named(input->names, name) ? map_get_named(input->names, name) : name;
  SectionPlace place = symbol.st_shndx < SHN_LORESERVE ? input->places[symbol.st_shndx]
                                                       : (SectionPlace){symbol.st_shndx, 0};
  uint32_t *number = is_section(symbol)  ? &merger->section_symbols[place.section]
                     : is_global(symbol) ? number_of(&merger->symbol_numbers, name)
                                         : &(uint32_t){0};
  if (*number)
    return *number;
  if (ends_up_local(input, symbol))
    symbol.st_info = ELF64_ST_INFO(STB_LOCAL, ELF64_ST_TYPE(symbol.st_info));
  symbol.st_shndx = (Elf64_Section)place.section;
  symbol.st_value += is_section(symbol) ? 0 : place.offset;
  return *number = elf_add_symbol(&merger->writer, name, symbol);
}

// One file's name is enough.
static void add_symbols(Merger *merger, bool are_local) {
  FOR_EACH (input, merger->inputs)
    FOR_EACH (symbol, input.elf.symbols)
      if (symbol_at && ends_up_local(&input, symbol) == are_local &&
          (input.exports || ELF64_ST_TYPE(symbol.st_info) != STT_FILE))
        input.numbers[symbol_at] = add_symbol(merger, &input, symbol);
}

static void move_relocations(const Input *input, Elf64_Shdr section, char *records) {
  for (char *at = records; at < records + section.sh_size; at += sizeof(Elf64_Rela)) {
    Elf64_Rela relocation;
    memcpy(&relocation, at, sizeof relocation);
    size_t number = ELF64_R_SYM(relocation.r_info);
    Elf64_Sym symbol = input->elf.symbols.items[number];
    relocation.r_offset += input->places[section.sh_info].offset;
    relocation.r_info = ELF64_R_INFO(input->numbers[number], ELF64_R_TYPE(relocation.r_info));
    if (is_section(symbol))
      relocation.r_addend += (int64_t)input->places[symbol.st_shndx].offset;
    memcpy(at, &relocation, sizeof relocation);
  }
}

// A group is a word of flags, and then the numbers of its sections.
static void move_group(const Input *input, Elf64_Shdr section, char *words) {
  for (char *at = words + sizeof(uint32_t); at < words + section.sh_size; at += sizeof(uint32_t)) {
    uint32_t member = 0;
    memcpy(&member, at, sizeof member);
    memcpy(at, &input->places[member].section, sizeof member);
  }
}

// Relocations name their section, and a group its symbol.
static void link_sections(Merger *merger, const Input *input) {
  FOR_EACH (section, input->elf.sections)
    if (section.sh_type == SHT_RELA || section.sh_type == SHT_GROUP)
      merger->writer.sections.items[input->places[section_at].section].header.sh_info =
          section.sh_type == SHT_RELA ? input->places[section.sh_info].section
                                      : input->numbers[section.sh_info];
}

static void copy_sections(const Merger *merger, const Input *input, char *file) {
  FOR_EACH (section, input->elf.sections) {
    SectionPlace place = input->places[section_at];
    if (!place.section || section.sh_type == SHT_NOBITS)
      continue;
    uint64_t offset = merger->writer.sections.items[place.section].header.sh_offset + place.offset;
    char *copy = memcpy(file + offset, input->elf.bytes + section.sh_offset, section.sh_size);
    if (section.sh_type == SHT_RELA)
      move_relocations(input, section, copy);
    else if (section.sh_type == SHT_GROUP)
      move_group(input, section, copy);
  }
}

void merge_objects(const MergeInput *inputs, int count, Text *out) {
  Arena *arena = arena_create();
  Merger merger = {arena, .writer = elf_writer(arena, EM_NONE), .section_numbers = {.arena = arena},
                   .symbol_numbers = {.arena = arena}};
  for (int i = 0; i < count; i++)
    add_input(&merger, &inputs[i]);
  merger.section_symbols = NEW_ARRAY(arena, uint32_t, merger.writer.sections.count);
  add_symbols(&merger, true);
  add_symbols(&merger, false);
  FOR_EACH (input, merger.inputs)
    link_sections(&merger, &input);
  char *file = elf_write(&merger.writer, out);
  FOR_EACH (input, merger.inputs)
    copy_sections(&merger, &input, file);
  arena_destroy(arena);
}
