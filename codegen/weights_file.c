// runtime/weights.h has the format.
#include "codegen/weights_file.h"

#include <assert.h>
#include <string.h>

#include "codegen/digest.h"
#include "codegen/elf.h"
#include "codegen/merge.h"
#include "runtime/weights.h"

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

size_t weights_record_offset(int position) {
  return offsetof(MappedConsts, items) + (size_t)position * sizeof(MappedConst);
}

WeightsFile weights_file(Arena *arena, const char *library, LinkedConsts consts) {
  MappedConsts *mapped = arena_alloc(arena, weights_record_offset(consts.count));
  const char *finder = arena_format(arena, RUNTIME_PREFIX "weights_of_%s", library);
  WeightsFile weights = {
      lay_out_file(arena, consts, mapped),
      arena_format(arena, RUNTIME_PREFIX "consts_of_%s", library),
      {mapped, .size = weights_record_offset(consts.count)},
      consts,
      {{arena_format(arena, "%s" LOAD_WEIGHTS_SUFFIX, library), RUNTIME_PREFIX "map_weights",
        .parameters = "p"},
       {finder, RUNTIME_PREFIX "find_weights", .parameters = "", .is_hidden = true}},
      {RUNTIME_PREFIX "load_weights", finder}};
  const char *name = weights.file.name = arena_format(arena, "%s" WEIGHTS_EXTENSION, library);
  RuntimeWeights known = {.header = *(const WeightsHeader *)weights.file.data};
  assert(strlen(name) < sizeof known.name);
  memcpy(known.name, name, strlen(name));
  for (Stub *stub = weights.stubs; stub < weights.stubs + COUNT_OF(weights.stubs); stub++) {
    stub->bytes.arena = arena;
    text_append(&stub->bytes, &known, offsetof(RuntimeWeights, consts));
    PUSH(arena, stub->functions, weights.symbol);
  }
  return weights;
}

static Text records_object(Arena *arena, const Backend *backend, const WeightsFile *weights) {
  ElfWriter writer = elf_writer(arena, backend->elf_machine);
  Elf64_Shdr data = {.sh_type = SHT_PROGBITS,
                     .sh_flags = SHF_ALLOC | SHF_WRITE,
                     .sh_size = weights->records.size,
                     .sh_addralign = sizeof(void *)};
  Elf64_Sym record = {
      .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_OBJECT),
      .st_other = STV_HIDDEN,
      .st_shndx = (Elf64_Section)elf_add_section(&writer, ".data", data, weights->records.data)};
  elf_add_symbol(&writer, weights->symbol, record);
  FOR_EACH (constant, weights->consts) {
    record.st_value = weights_record_offset(constant_at);
    elf_add_symbol(&writer, constant.symbol, record);
  }
  elf_add_stack_note(&writer);
  Text object = {.arena = arena};
  elf_write(&writer, &object);
  return object;
}

MemoryFile weights_object(Arena *arena, const Backend *backend, const WeightsFile *weights) {
  MergeInput parts[1 + COUNT_OF(weights->stubs)] = {
      {records_object(arena, backend, weights), .exports = true}};
  for (int i = 1; i < COUNT_OF(parts); i++) {
    MemoryFile stub = stub_object(arena, backend, &weights->stubs[i - 1]);
    parts[i] = (MergeInput){memory_file_text(arena, &stub), .exports = true};
  }
  Text object = {.arena = arena};
  merge_objects(parts, COUNT_OF(parts), &object);
  return (MemoryFile){arena_format(arena, "%s.o", weights->file.name), object.data,
                      .size = object.length};
}
