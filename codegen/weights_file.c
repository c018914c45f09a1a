// codegen/runtime/weights.h has the format.
#include "codegen/weights_file.h"

#include <assert.h>

#include "codegen/digest.h"
#include "codegen/elf.h"
#include "codegen/merge.h"
#include "codegen/runtime/weights.h"
#include "codegen/stubs.h"

static WeightsSum add_to_sum(WeightsSum sum, ByteSpan span) {
  enum { STEP_BLOCKS = 1 << 19 };
  const char *at = span.data;
  for (size_t left = span.size / WEIGHTS_BLOCK, step = 0; left; left -= step) {
    step = left < STEP_BLOCKS ? left : STEP_BLOCKS;
    sum = weights_sum(sum, at, step);
    span_release((ByteSpan){at, step * WEIGHTS_BLOCK, span.is_mapped});
    at += step * WEIGHTS_BLOCK;
  }
  char last[WEIGHTS_BLOCK] = {0};
  size_t rest = span.size % WEIGHTS_BLOCK;
  return rest ? weights_sum(sum, memcpy(last, at, rest), 1) : sum;
}

// Gives each const its offset.
static MemoryFile lay_out_file(Arena *arena, LinkedConsts consts, MappedConsts *mapped) {
  static const char zeros[WEIGHTS_BLOCK];
  WeightsHeader *header = NEW(arena, WeightsHeader);
  *header = (WeightsHeader){WEIGHTS_MAGIC, .size = sizeof *header};
  MemoryFile file = {.data = header, .size = sizeof *header};
  WeightsSum sum = {0};
  Digest digest = digest_start();
  FOR_EACH (constant, consts) {
    ByteSpan span = array_span(&constant.elements);
    mapped->items[mapped->count++] = (MappedConst){{.size = (int64_t)span.size}, header->size};
    PUSH(arena, file.rest, span);
    PUSH(arena, file.rest, (ByteSpan){zeros, .size = -span.size % WEIGHTS_BLOCK});
    header->size += span.size + LAST(file.rest).size;
    sum = add_to_sum(sum, span);
    digest_add(&digest, constant.symbol, strlen(constant.symbol));
  }
  header->checksum = weights_checksum(sum);
  memcpy(header->digest, digest_text(arena, &digest), sizeof header->digest);
  return file;
}

static Text records_object(Arena *arena, const char *symbol, LinkedConsts consts,
                           const MappedConsts *mapped) {
  ElfWriter writer = elf_writer(arena);
  Elf64_Shdr data = {.sh_type = SHT_PROGBITS,
                     .sh_flags = SHF_ALLOC | SHF_WRITE,
                     .sh_size = offsetof(MappedConsts, items) + consts.count * sizeof(MappedConst),
                     .sh_addralign = sizeof(void *)};
  Elf64_Sym record = {.st_info = ELF64_ST_INFO(STB_GLOBAL, STT_OBJECT),
                      .st_other = STV_HIDDEN,
                      .st_shndx = (Elf64_Section)elf_add_section(&writer, ".data", data, mapped)};
  elf_add_symbol(&writer, symbol, record);
  FOR_EACH (constant, consts) {
    record.st_value = offsetof(MappedConsts, items) + constant_at * sizeof(MappedConst);
    elf_add_symbol(&writer, constant.symbol, record);
  }
  elf_add_stack_note(&writer);
  Text object = {.arena = arena};
  elf_write(&writer, &object);
  return object;
}

static Text loader_object(Arena *arena, Stub stub, const MemoryFile *file, const char *records) {
  RuntimeWeights weights = {.header = *(const WeightsHeader *)file->data};
  assert(strlen(file->name) < sizeof weights.name);
  memcpy(weights.name, file->name, strlen(file->name));
  stub.bytes.arena = arena;
  text_append(&stub.bytes, &weights, offsetof(RuntimeWeights, consts));
  PUSH(arena, stub.functions, records);
  MemoryFile object = stub_object(arena, &stub);
  return memory_file_text(arena, &object);
}

WeightsFile weights_file(Arena *arena, const char *library, LinkedConsts consts) {
  MappedConsts *mapped = arena_alloc(arena, sizeof *mapped + consts.count * sizeof(MappedConst));
  MemoryFile file = lay_out_file(arena, consts, mapped);
  file.name = arena_format(arena, "%s" WEIGHTS_EXTENSION, library);
  const char *records = arena_format(arena, RUNTIME_PREFIX "consts_of_%s", library);
  Stub loader = {arena_format(arena, "%s" LOAD_WEIGHTS_SUFFIX, library),
                 RUNTIME_PREFIX "map_weights", .parameters = "p"};
  Stub finder = {arena_format(arena, RUNTIME_PREFIX "weights_of_%s", library),
                 RUNTIME_PREFIX "find_weights", .parameters = "", .is_hidden = true};
  MergeInput parts[] = {{records_object(arena, records, consts, mapped), .exports = true},
                        {loader_object(arena, loader, &file, records), .exports = true},
                        {loader_object(arena, finder, &file, records), .exports = true}};
  Text object = {.arena = arena};
  merge_objects(parts, COUNT_OF(parts), &object);
  return (WeightsFile){file,
                       {arena_format(arena, "%s" WEIGHTS_EXTENSION ".o", library), object.data,
                        .size = object.length},
                       {RUNTIME_PREFIX "load_weights", finder.symbol}};
}
