// The GNU `ar` format: a member "/" that indexes the symbols, a member "//" that holds long names,
// then the objects. Apple's linker wants BSD's, in which each name follows its header, and is
// padded so that the member is aligned.
#include "codegen/archive.h"

#include <assert.h>
#include <string.h>

#include "codegen/symbols.h"

static const char magic[] = "!<arch>\n";

enum { HEADER_BYTES = 60, LONGEST_SHORT_NAME = 15, INDEX_WORD_BYTES = 4, BSD_ALIGNMENT = 8 };

typedef struct SymbolIndex {
  Text names; // each ends with a NUL
  LIST(int) members;
} SymbolIndex;

static SymbolIndex index_objects(Arena *arena, ObjectFormat format, const MemoryFile *objects,
                                 int count) {
  SymbolIndex index = {.names = {.arena = arena}};
  for (int i = 0; i < count; i++) {
    Symbols symbols = defined_symbols(arena, format, &objects[i]);
    FOR_EACH (name, symbols) {
      text_append(&index.names, name, strlen(name) + 1);
      PUSH(arena, index.members, i);
    }
  }
  return index;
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

static void put_gnu_members(Arena *arena, MemoryFile *archive, SymbolIndex index,
                            const MemoryFile *objects, int count) {
  Text long_names = {.arena = arena};
  const char **names = NEW_ARRAY(arena, const char *, count);
  for (int i = 0; i < count; i++)
    names[i] = header_name(objects[i].name, &long_names);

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

  put_member(arena, archive, "/", &(MemoryFile){.data = table.data, .size = table.length});
  if (long_names.length)
    put_member(arena, archive, "//",
               &(MemoryFile){.data = long_names.data, .size = long_names.length});
  for (int i = 0; i < count; i++)
    put_member(arena, archive, names[i], &objects[i]);
}

static void put_bsd_member(Arena *arena, MemoryFile *archive, const MemoryFile *member) {
  static const char zeros[BSD_ALIGNMENT];
  size_t length = strlen(member->name);
  length += -(HEADER_BYTES + length) % BSD_ALIGNMENT;
  MemoryFile padded = {.data = member->name, .size = strlen(member->name)};
  PUSH(arena, padded.rest, (ByteSpan){zeros, .size = length - padded.size});
  PUSH(arena, padded.rest, (ByteSpan){member->data, .size = member->size});
  PUSH(arena, padded.rest, (ByteSpan){zeros, .size = -member->size % BSD_ALIGNMENT});
  put_member(arena, archive, arena_format(arena, "#1/%zu", length), &padded);
}

// The index has the bytes of its pairs, a name's and a member's offset for each symbol, the bytes
// of the names, and the names.
static void put_bsd_members(Arena *arena, MemoryFile *archive, SymbolIndex index,
                            const MemoryFile *objects, int count) {
  text_extend(&index.names, -index.names.length % BSD_ALIGNMENT);
  size_t pairs = (size_t)index.members.count, bytes = (2 * pairs + 2) * sizeof(uint32_t);
  uint32_t *words = arena_alloc(arena, bytes + index.names.length);
  words[0] = (uint32_t)(2 * pairs * sizeof *words);
  words[2 * pairs + 1] = (uint32_t)index.names.length;
  memcpy((char *)words + bytes, index.names.data, index.names.length);
  put_bsd_member(arena, archive,
                 &(MemoryFile){"__.SYMDEF", words, .size = bytes + index.names.length});
  uint32_t *offsets = NEW_ARRAY(arena, uint32_t, count);
  for (int i = 0; i < count; i++) {
    offsets[i] = (uint32_t)memory_file_size(archive);
    put_bsd_member(arena, archive, &objects[i]);
  }
  size_t name = 0;
  FOR_EACH (member, index.members) {
    words[1 + 2 * member_at] = (uint32_t)name;
    words[2 + 2 * member_at] = offsets[member];
    name += strlen(index.names.data + name) + 1;
  }
}

MemoryFile archive_of(Arena *arena, ObjectFormat format, const char *name,
                      const MemoryFile *objects, int count) {
  MemoryFile archive = {name, magic, .size = strlen(magic)};
  (format == FORMAT_MACH_O ? put_bsd_members : put_gnu_members)(
      arena, &archive, index_objects(arena, format, objects, count), objects, count);
  return archive;
}
