// LLVM's C API does not say whether a symbol is global, so the tables are read here. The offsets
// are those of Microsoft's "PE Format", and of Apple's loader.h and nlist.h.
#include "codegen/symbols.h"

#include <string.h>

#include "codegen/elf.h"

static Symbols elf_symbols(Arena *arena, const MemoryFile *object) {
  Arena *scratch = arena_create();
  ElfObject elf = elf_read(scratch, object->data, object->size);
  Symbols symbols = {0};
  FOR_EACH (symbol, elf.symbols)
    if (symbol.st_shndx != SHN_UNDEF && ELF64_ST_BIND(symbol.st_info) != STB_LOCAL)
      PUSH(arena, symbols, elf.symbol_names + symbol.st_name);
  arena_destroy(scratch);
  return symbols;
}

static size_t word_at(const char *bytes) {
  uint32_t word = 0;
  memcpy(&word, bytes, sizeof word);
  return word;
}

// A record starts with a name of up to eight bytes, or with zeros and the offset of a longer one.
static Symbols coff_symbols(Arena *arena, const char *file) {
  enum {
    TABLE = 8,
    COUNT = 12,
    RECORD_BYTES = 18,
    SHORT_NAME = 8,
    SECTION = 12,
    CLASS = 16,
    FOLLOWERS = 17,
    EXTERNAL = 2
  };
  const char *record = file + word_at(file + TABLE);
  const char *strings = record + word_at(file + COUNT) * RECORD_BYTES;
  Symbols symbols = {0};
  for (; record < strings; record += (size_t)RECORD_BYTES * (1 + (uint8_t)record[FOLLOWERS]))
    if (record[CLASS] == EXTERNAL && (record[SECTION] || record[SECTION + 1]))
      PUSH(arena, symbols,
           *record ? arena_string(arena, record, strnlen(record, SHORT_NAME))
                   : strings + word_at(record + 4));
  return symbols;
}

static Symbols mach_o_symbols(Arena *arena, const char *file) {
  enum {
    HEADER_BYTES = 32,
    SYMBOL_COMMAND = 2,
    COMMAND_BYTES = 4,
    TABLE = 8,
    COUNT = 12,
    STRINGS = 16
  };
  enum { RECORD_BYTES = 16, TYPE = 4, EXTERNAL_IN_SECTION = 0xf };
  const char *command = file + HEADER_BYTES;
  while (word_at(command) != SYMBOL_COMMAND)
    command += word_at(command + COMMAND_BYTES);
  Symbols symbols = {0};
  for (size_t i = 0; i < word_at(command + COUNT); i++) {
    const char *record = file + word_at(command + TABLE) + i * RECORD_BYTES;
    if ((record[TYPE] & EXTERNAL_IN_SECTION) == EXTERNAL_IN_SECTION)
      PUSH(arena, symbols, file + word_at(command + STRINGS) + word_at(record));
  }
  return symbols;
}

Symbols defined_symbols(Arena *arena, ObjectFormat format, const MemoryFile *object) {
  return format == FORMAT_ELF    ? elf_symbols(arena, object)
         : format == FORMAT_COFF ? coff_symbols(arena, object->data)
                                 : mach_o_symbols(arena, object->data);
}
