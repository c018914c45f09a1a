// The GNU `ar` format: a member "/" that indexes the symbols, a member "//" that holds long names,
// then the objects.
#include "codegen/archive.h"

#include <assert.h>
#include <string.h>

#include "codegen/elf.h"

static const char magic[] = "!<arch>\n";

enum { HEADER_BYTES = 60, LONGEST_SHORT_NAME = 15, INDEX_WORD_BYTES = 4 };

typedef struct SymbolIndex {
  Text names; // each ends with a NUL
  LIST(int) members;
} SymbolIndex;

static void index_object(SymbolIndex *index, int member, const MemoryFile *object) {
  Arena *scratch = arena_create();
  ElfObject elf = elf_read(scratch, object->data, object->size);
  FOR_EACH (symbol, elf.symbols) {
    if (symbol.st_shndx == SHN_UNDEF || ELF64_ST_BIND(symbol.st_info) == STB_LOCAL)
      continue;
    const char *name = elf.symbol_names + symbol.st_name;
    text_append(&index->names, name, strlen(name) + 1);
    PUSH(index->names.arena, index->members, member);
  }
  arena_destroy(scratch);
}

static size_t member_bytes(size_t size) {
  return HEADER_BYTES + size + size % 2;
}

// The time, owner and group are 0, so that builds are repeatable.
static void put_member(Arena *arena, MemoryFile *archive, const char *name,
                       const MemoryFile *member) {
  size_t size = memory_file_size(member);
  const char *header =
      arena_format(arena, "%-16s%-12d%-6d%-6d%-8o%-10zu`\n", name, 0, 0, 0, 0644, size);
  PUSH(arena, archive->rest, (ByteSpan){header, .size = HEADER_BYTES});
  PUSH(arena, archive->rest, (ByteSpan){member->data, .size = member->size});
  FOR_EACH (span, member->rest)
    PUSH(arena, archive->rest, span);
  PUSH(arena, archive->rest, (ByteSpan){"\n", .size = size % 2});
}

static void put_index_word(Text *out, size_t value) {
  assert(value <= UINT32_MAX);
  uint32_t big_endian = __builtin_bswap32((uint32_t)value);
  text_append(out, &big_endian, INDEX_WORD_BYTES);
}

// What stands for a name in its member's header.
static const char *header_name(const char *name, Text *long_names) {
  if (strlen(name) <= LONGEST_SHORT_NAME)
    return arena_format(long_names->arena, "%s/", name);
  size_t offset = long_names->length;
  text_format(long_names, "%s/\n", name);
  return arena_format(long_names->arena, "/%zu", offset);
}

MemoryFile archive_of(Arena *arena, const char *name, const MemoryFile *objects, int count) {
  SymbolIndex index = {.names = {.arena = arena}};
  Text long_names = {.arena = arena};
  const char **names = NEW_ARRAY(arena, const char *, count);
  for (int i = 0; i < count; i++) {
    index_object(&index, i, &objects[i]);
    names[i] = header_name(objects[i].name, &long_names);
  }

  size_t index_bytes = INDEX_WORD_BYTES * (size_t)(1 + index.members.count) + index.names.length;
  size_t *offsets = NEW_ARRAY(arena, size_t, count + 1);
  offsets[0] = strlen(magic) + member_bytes(index_bytes) +
               (long_names.length ? member_bytes(long_names.length) : 0);
  for (int i = 0; i < count; i++)
    offsets[i + 1] = offsets[i] + member_bytes(memory_file_size(&objects[i]));

  Text table = {.arena = arena};
  put_index_word(&table, (size_t)index.members.count);
  FOR_EACH (member, index.members)
    put_index_word(&table, offsets[member]);
  text_append(&table, index.names.data, index.names.length);

  MemoryFile archive = {name, magic, .size = strlen(magic)};
  put_member(arena, &archive, "/", &(MemoryFile){.data = table.data, .size = table.length});
  if (long_names.length)
    put_member(arena, &archive, "//",
               &(MemoryFile){.data = long_names.data, .size = long_names.length});
  for (int i = 0; i < count; i++)
    put_member(arena, &archive, names[i], &objects[i]);
  return archive;
}
