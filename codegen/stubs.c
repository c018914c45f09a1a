// A stub puts the address of its data in a register, and then jumps to the callee or returns.
#include "codegen/stubs.h"

#include <assert.h>
#include <string.h>

#include "codegen/elf.h"

// A section as it is being filled.
typedef struct Contents {
  Text bytes;
  LIST(Elf64_Rela) relocations;
} Contents;

static uint32_t import(ElfWriter *writer, const char *name) {
  return elf_add_symbol(writer, name,
                        (Elf64_Sym){.st_info = ELF64_ST_INFO(STB_GLOBAL, STT_NOTYPE)});
}

static uint32_t add_section(ElfWriter *writer, const char *name, uint64_t flags,
                            Contents contents) {
  uint32_t section = elf_add_section(writer, name,
                                     (Elf64_Shdr){.sh_type = SHT_PROGBITS,
                                                  .sh_flags = SHF_ALLOC | flags,
                                                  .sh_size = contents.bytes.length,
                                                  .sh_addralign = STUB_ALIGNMENT},
                                     contents.bytes.data);
  elf_add_relocations(writer, section, contents.relocations.items, contents.relocations.count);
  return section;
}

// Gives the symbol of its section.
static uint32_t add_data(ElfWriter *writer, const Backend *backend, const Stub *stub) {
  Elf64_Sym start = {.st_info = ELF64_ST_INFO(STB_LOCAL, STT_SECTION),
                     .st_shndx = (Elf64_Section)writer->sections.count};
  uint32_t symbol = elf_add_symbol(writer, "", start);
  Contents data = {.bytes = {.arena = writer->arena}};
  text_append(&data.bytes, text_string(&stub->bytes), stub->bytes.length);
  FOR_EACH (function, stub->functions) {
    PUSH(writer->arena, data.relocations,
         (Elf64_Rela){data.bytes.length,
                      ELF64_R_INFO(import(writer, function), backend->address_relocation), 0});
    text_extend(&data.bytes, sizeof(uint64_t));
  }
  bool has_addresses = stub->functions.count > 0;
  add_section(writer, has_addresses ? ".data.rel.ro" : ".rodata", has_addresses ? SHF_WRITE : 0,
              data);
  return symbol;
}

static void add_code(ElfWriter *writer, const Backend *backend, const Stub *stub, uint32_t data) {
  StubCode written = {.bytes = {.arena = writer->arena}};
  assert(strlen(stub->parameters) <= MOST_STUB_PARAMETERS);
  backend->write_stub(&written, stub->bytes.length, stub->callee, (int)strlen(stub->parameters));
  Contents code = {.bytes = written.bytes};
  FOR_EACH (fixup, written.fixups) {
    uint32_t symbol = fixup.is_to_callee ? import(writer, stub->callee) : data;
    PUSH(writer->arena, code.relocations,
         (Elf64_Rela){fixup.offset, ELF64_R_INFO(symbol, fixup.relocation), fixup.addend});
  }
  uint32_t section = add_section(writer, ".text", SHF_EXECINSTR, code);
  elf_add_symbol(writer, stub->symbol,
                 (Elf64_Sym){.st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
                             .st_other = stub->is_hidden ? STV_HIDDEN : STV_DEFAULT,
                             .st_shndx = (Elf64_Section)section,
                             .st_size = code.bytes.length});
}

MemoryFile stub_object(Arena *arena, const Backend *backend, const Stub *stub) {
  ElfWriter writer = elf_writer(arena, backend->elf_machine);
  add_code(&writer, backend, stub, add_data(&writer, backend, stub));
  elf_add_stack_note(&writer);
  Text file = {.arena = arena};
  elf_write(&writer, &file);
  return (MemoryFile){arena_format(arena, "%s.o", stub->symbol), file.data, .size = file.length};
}
