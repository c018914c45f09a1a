// A safetensors file is the length of a header, that header as JSON, and the tensors' bytes. An
// index is JSON whose `weight_map` names the shard of each tensor.
#include "frontends/yaml/checkpoints.h"

#include <string.h>

#include "frontends/yaml/members.h"
#include "ir/index/index.h"
#include "ir/support/files.h"
#include "ir/tensor/consts.h"

#define SAFETENSORS ".safetensors"

typedef struct CheckpointReader {
  Diagnostics *diagnostics;
  Vfs *vfs;
  Position named_at;
  Record *root;
  Map shards; // by path
} CheckpointReader;

typedef struct Shard {
  const char *path;
  Map entries; // from a tensor's name to its Yaml
  const Yaml *header;
  ByteSpan bytes; // after the header
} Shard;

const char *checkpoint_in_folder(Vfs *vfs, Arena *arena, const char *folder) {
  static const char *const names[] = {"model" SAFETENSORS, "model" SAFETENSORS ".index.json"};
  for (int i = 0; *folder && i < COUNT_OF(names); i++)
    if (vfs_find(vfs, arena, path_in(arena, folder, names[i])))
      return path_in(arena, folder, names[i]);
  return NULL;
}

static Record *member_of(Arena *arena, Record *parent, const char *key) {
  Record *member = map_get_named(&parent->by_key, key);
  if (member)
    return member;
  member = NEW(arena, Record);
  *member =
      (Record){key, arena_format(arena, "%s.%s", parent->path, key), .by_key = {.arena = arena}};
  map_put_named(&parent->by_key, key, member);
  PUSH(arena, parent->members, member);
  return member;
}

static void find_lists(Arena *arena, Record *record) {
  record->is_list |= record->members.count > 0 && map_get_named(&record->by_key, "0");
  FOR_EACH (member, record->members) {
    record->is_list &= map_get_named(&record->by_key, arena_format(arena, "%d", member_at)) != NULL;
    find_lists(arena, member);
  }
}

static const Yaml *read_json(const CheckpointReader *reader, const char *path, Text text) {
  Source file = {path, text_string(&text), .length = text.length};
  return yaml_read(reader->diagnostics, &file, "a JSON file or header");
}

static _Noreturn void refuse_shard(const CheckpointReader *reader, const char *path,
                                   const char *problem) {
  fail(reader->diagnostics, reader->named_at, "'%s' %s; download or save it again", path, problem);
}

static const Shard *open_shard(CheckpointReader *reader, const char *path) {
  Arena *arena = reader->diagnostics->arena;
  if (map_get_named(&reader->shards, path))
    return map_get_named(&reader->shards, path);
  Text file = vfs_read(reader->vfs, reader->diagnostics, reader->named_at, path, MAX_CONST_BYTES);
  static const char pointer[] = "version https://git-lfs";
  if (strncmp(text_string(&file), pointer, strlen(pointer)) == 0)
    fail(reader->diagnostics, reader->named_at,
         "'%s' is only a pointer of Git LFS; run git lfs pull", path);
  size_t start = sizeof(uint64_t);
  if (file.length <= start || file.data[start] != '{')
    refuse_shard(reader, path, "is not a safetensors file");
  uint64_t length = scalar_load(TYPE_U64, file.data).bits;
  if (length > file.length - start)
    refuse_shard(reader, path, "ends within its header");
  if (length > MAX_FILE_BYTES)
    fail(reader->diagnostics, reader->named_at,
         "the header of '%s' is over %d MiB; save it in shards", path, MAX_FILE_BYTES >> 20);
  Text header = {arena, arena_string(arena, file.data + start, length), .length = length};
  Shard *shard = NEW(arena, Shard);
  *shard = (Shard){path,
                   {.arena = arena},
                   read_json(reader, path, header),
                   {file.data + start + length, file.length - start - length, file.is_mapped}};
  FOR_EACH (entry, shard->header->entries)
    map_put_named(&shard->entries, entry.key->scalar.text, entry.value);
  map_put_named(&reader->shards, path, shard);
  return shard;
}

static bool read_type(const char *name, DType *type) {
  static const char *const names[TYPE_COUNT_WITH_COMPLEX] = {
      [TYPE_BOOL] = "BOOL",    [TYPE_I8] = "I8",          [TYPE_I16] = "I16",
      [TYPE_I32] = "I32",      [TYPE_I64] = "I64",        [TYPE_U8] = "U8",
      [TYPE_U16] = "U16",      [TYPE_U32] = "U32",        [TYPE_U64] = "U64",
      [TYPE_F16] = "F16",      [TYPE_BF16] = "BF16",      [TYPE_F32] = "F32",
      [TYPE_F64] = "F64",      [TYPE_F8E4M3] = "F8_E4M3", [TYPE_F8E5M2] = "F8_E5M2",
      [TYPE_COMPLEX64] = "C64"};
  for (*type = 0; *type < TYPE_COUNT_WITH_COMPLEX; ++*type)
    if (names[*type] && strcmp(names[*type], name) == 0)
      return true;
  return false;
}

static Array locate_tensor(const CheckpointReader *reader, const Shard *shard, const Yaml *entry,
                           DType type) {
  Diagnostics *diagnostics = reader->diagnostics;
  const Yaml *shape = member_require(diagnostics, entry, "shape");
  const Yaml *offsets = member_require(diagnostics, entry, "data_offsets");
  if (shape->entries.count >= MAX_RANK || offsets->entries.count != 2)
    refuse_shard(reader, shard->path, "has a tensor with too many axes or offsets");
  Array array = {type, .is_mapped = shard->bytes.is_mapped};
  bool fits = true;
  FOR_EACH (size, shape->entries)
    fits &= (array.shape[array.rank++] = item_integer(diagnostics, size.value)) <= MAX_DIMENSION;
  uint64_t begin = (uint64_t)item_integer(diagnostics, offsets->entries.items[0].value);
  uint64_t end = (uint64_t)item_integer(diagnostics, offsets->entries.items[1].value);
  if (!fits || !array_shape_fits(type, array.rank, array.shape) || begin > end ||
      end - begin != array_bytes(&array))
    refuse_shard(reader, shard->path, "has a tensor whose bytes do not fit its shape");
  if (end > shard->bytes.size)
    refuse_shard(reader, shard->path, "ends before its tensors do");
  array.data = (char *)shard->bytes.data + begin;
  return array;
}

static Array with_plain_truths(Arena *arena, Array array) {
  Array plain = array_create(arena, array.type, array.rank, array.shape);
  for (int64_t i = 0; i < array_count(&array); i++)
    array_set(&plain, i, array_get(&array, i));
  return plain;
}

static void add_tensor(CheckpointReader *reader, const Shard *shard, const char *name) {
  Arena *arena = reader->diagnostics->arena;
  const Yaml *entry = map_get_named(&shard->entries, name);
  if (!entry)
    refuse_shard(reader, shard->path,
                 arena_format(arena, "lacks '%s', which the index puts there", name));
  Record *leaf = reader->root;
  int depth = 0;
  for (const char *at = name; at;
       at = strchr(at, '.') && ++depth < MAX_YAML_DEPTH ? strchr(at, '.') + 1 : NULL)
    leaf = member_of(
        arena, leaf,
        arena_string(arena, at, depth + 1 < MAX_YAML_DEPTH ? strcspn(at, ".") : strlen(at)));
  const char *spelling =
      item_text(reader->diagnostics, member_require(reader->diagnostics, entry, "dtype"));
  DType type;
  if (!read_type(spelling, &type)) {
    leaf->problem = arena_format(arena, "has the type %s, which kiln lacks", spelling);
    return;
  }
  Array array = locate_tensor(reader, shard, entry, type);
  array = type == TYPE_BOOL ? with_plain_truths(arena, array) : array;
  leaf->tensor = arena_copy(arena, &array, sizeof array);
}

// A shard is a name beside the index, so that a checkpoint reads no other file.
static void add_shards(CheckpointReader *reader, const char *index, const Yaml *map) {
  Arena *arena = reader->diagnostics->arena;
  FOR_EACH (entry, map->entries) {
    const char *name = item_text(reader->diagnostics, entry.value);
    if (strchr(name, '/') || !entry.key)
      fail(reader->diagnostics, entry.value->position,
           "a shard must lie beside its index, and '%s' does not", name);
    const char *path = path_beside(arena, index, name);
    if (!vfs_find(reader->vfs, arena, path))
      fail(reader->diagnostics, reader->named_at, "the shard '%s' is missing; download it too",
           path);
    add_tensor(reader, open_shard(reader, path), entry.key->scalar.text);
  }
}

static void add_json(Arena *arena, Record *record, const Yaml *value) {
  record->is_list = value->kind == YAML_LIST;
  if (value->kind == YAML_SCALAR && strcmp(value->scalar.text, "null") != 0)
    record->text = value->scalar.text;
  FOR_EACH (entry, value->entries)
    add_json(arena,
             member_of(arena, record,
                       entry.key ? entry.key->scalar.text : arena_format(arena, "%d", entry_at)),
             entry.value);
}

const Record *read_record(Diagnostics *diagnostics, Vfs *vfs, const char *name, const char *path,
                          Position named_at) {
  Arena *arena = diagnostics->arena;
  CheckpointReader reader = {diagnostics, vfs, named_at, NEW(arena, Record), {.arena = arena}};
  *reader.root = (Record){name, name, .by_key = {.arena = arena}};
  if (path_has_extension(path, SAFETENSORS)) {
    const Shard *shard = open_shard(&reader, path);
    FOR_EACH (entry, shard->header->entries)
      if (strcmp(entry.key->scalar.text, "__metadata__") != 0)
        add_tensor(&reader, shard, entry.key->scalar.text);
  } else if (path_has_extension(path, ".json")) {
    const Yaml *json =
        read_json(&reader, path, vfs_read(vfs, diagnostics, named_at, path, MAX_FILE_BYTES));
    if (member_find(json, "weight_map"))
      add_shards(&reader, path, member_find(json, "weight_map"));
    else
      add_json(arena, reader.root, json);
  } else {
    return NULL;
  }
  find_lists(arena, reader.root);
  return reader.root;
}
