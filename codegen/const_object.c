// The bytes and their RuntimeConst are a COMDAT group, so a program has one copy however many
// libraries bring it.
#include "codegen/const_object.h"

#include "codegen/elf.h"
#include "ir/tensor/consts.h"
#include "ir/tensor/signature.h"
#include "runtime/runtime.h"

static uint32_t add_object(ElfWriter *writer, const char *symbol, uint32_t section,
                           uint8_t binding) {
  return elf_add_symbol(writer, symbol,
                        (Elf64_Sym){.st_info = (uint8_t)ELF64_ST_INFO(binding, STT_OBJECT),
                                    .st_other = binding == STB_LOCAL ? STV_DEFAULT : STV_HIDDEN,
                                    .st_shndx = (Elf64_Section)section,
                                    .st_size = writer->sections.items[section].header.sh_size});
}

static Elf64_Shdr grouped(uint64_t flags, size_t size, size_t alignment) {
  return (Elf64_Shdr){.sh_type = SHT_PROGBITS,
                      .sh_flags = SHF_ALLOC | SHF_GROUP | flags,
                      .sh_size = size,
                      .sh_addralign = alignment};
}

const char *const_placeholder(Arena *arena, int unit, int number) {
  return arena_format(arena, "kiln_const_%d_%d", unit, number);
}

MemoryFile const_object(Arena *arena, const Backend *backend, const LinkedConst *constant) {
  const char *symbol = constant->symbol;
  const Array *data = &constant->elements;
  ElfWriter writer = elf_writer(arena, backend->elf_machine);
  enum { FLAGS, BYTES, RECORD, RELOCATIONS, GROUP_WORDS };
  uint32_t words[GROUP_WORDS] = {[FLAGS] = GRP_COMDAT};
  uint32_t group = elf_add_section(&writer, ".group",
                                   (Elf64_Shdr){.sh_type = SHT_GROUP,
                                                .sh_size = sizeof words,
                                                .sh_addralign = sizeof *words,
                                                .sh_entsize = sizeof *words},
                                   words);
  words[BYTES] = elf_add_section(&writer, arena_format(arena, ".rodata.%s.bytes", symbol),
                                 grouped(0, array_bytes(data), CONST_ALIGNMENT), NULL);
  writer.trailing_section = words[BYTES];
  RuntimeConst record = {.size = (int64_t)array_bytes(data)};
  words[RECORD] = elf_add_section(&writer, arena_format(arena, ".data.%s", symbol),
                                  grouped(SHF_WRITE, sizeof record, sizeof(void *)), &record);
  uint32_t bytes =
      add_object(&writer, arena_format(arena, "%s.bytes", symbol), words[BYTES], STB_LOCAL);
  Elf64_Rela address = {offsetof(RuntimeConst, bytes),
                        ELF64_R_INFO(bytes, backend->address_relocation), 0};
  words[RELOCATIONS] = elf_add_relocations(&writer, words[RECORD], &address, 1);
  uint32_t signature = add_object(&writer, symbol, words[RECORD], STB_WEAK);
  writer.sections.items[group].header.sh_info = signature;
  elf_add_stack_note(&writer);
  Text file = {.arena = arena};
  elf_write(&writer, &file);
  MemoryFile object = {arena_format(arena, "%s.o", symbol), file.data, .size = file.length};
  PUSH(arena, object.rest, array_span(data));
  return object;
}
