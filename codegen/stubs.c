// A stub is two x86-64 instructions: one puts the address of its data in a register, and the other
// jumps to the callee or returns.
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

// Appends room for the linker to fill: an address, or else a distance from the end of the room.
static void add_reference(Contents *contents, uint32_t symbol, int kind) {
  bool is_address = kind == R_X86_64_64;
  PUSH(contents->bytes.arena, contents->relocations,
       (Elf64_Rela){contents->bytes.length, ELF64_R_INFO(symbol, kind),
                    is_address ? 0 : -(int)sizeof(int32_t)});
  text_extend(&contents->bytes, is_address ? sizeof(uint64_t) : sizeof(int32_t));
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
static uint32_t add_data(ElfWriter *writer, const Stub *stub) {
  Elf64_Sym start = {.st_info = ELF64_ST_INFO(STB_LOCAL, STT_SECTION),
                     .st_shndx = (Elf64_Section)writer->sections.count};
  uint32_t symbol = elf_add_symbol(writer, "", start);
  Contents data = {.bytes = {.arena = writer->arena}};
  text_append(&data.bytes, text_string(&stub->bytes), stub->bytes.length);
  FOR_EACH (function, stub->functions)
    add_reference(&data, import(writer, function), R_X86_64_64);
  bool has_addresses = stub->functions.count > 0;
  add_section(writer, has_addresses ? ".data.rel.ro" : ".rodata", has_addresses ? SHF_WRITE : 0,
              data);
  return symbol;
}

static void add_code(ElfWriter *writer, const Stub *stub, uint32_t data) {
  static const char load_result[] = "\x48\x8d\x05", jump[] = "\xe9", leave[] = "\xc3";
  static const char *const load_argument[MOST_STUB_PARAMETERS + 1] = {
      "\x48\x8d\x3d", "\x48\x8d\x35", "\x48\x8d\x15",
      "\x48\x8d\x0d", "\x4c\x8d\x05", "\x4c\x8d\x0d"}; // lea to rdi, rsi, rdx, rcx, r8 and r9
  Contents code = {.bytes = {.arena = writer->arena}};
  assert(strlen(stub->parameters) <= MOST_STUB_PARAMETERS);
  if (stub->bytes.length) {
    text_put(&code.bytes, stub->callee ? load_argument[strlen(stub->parameters)] : load_result);
    add_reference(&code, data, R_X86_64_PC32);
  }
  text_put(&code.bytes, stub->callee ? jump : leave);
  if (stub->callee)
    add_reference(&code, import(writer, stub->callee), R_X86_64_PLT32);
  uint32_t section = add_section(writer, ".text", SHF_EXECINSTR, code);
  elf_add_symbol(writer, stub->symbol,
                 (Elf64_Sym){.st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
                             .st_other = stub->is_hidden ? STV_HIDDEN : STV_DEFAULT,
                             .st_shndx = (Elf64_Section)section,
                             .st_size = code.bytes.length});
}

MemoryFile stub_object(Arena *arena, const Stub *stub) {
  ElfWriter writer = elf_writer(arena);
  add_code(&writer, stub, add_data(&writer, stub));
  elf_add_stack_note(&writer);
  Text file = {.arena = arena};
  elf_write(&writer, &file);
  return (MemoryFile){arena_format(arena, "%s.o", stub->symbol), file.data, .size = file.length};
}
