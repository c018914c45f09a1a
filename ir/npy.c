// A .npy file is a magic string, a version, the length of a header, the header and the elements.
// The header is a Python dictionary: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
#include "ir/npy.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "ir/support/files.h"

static const char magic[] = "\x93NUMPY";

enum { MAGIC_BYTES = sizeof magic - 1, VERSION_BYTES = 2, DATA_ALIGNMENT = 64 };

#define LARGEST_FILE ((size_t)1 << 40)

typedef struct NpyReader {
  Diagnostics *diagnostics;
  Position file;
  const char *at; // in the header, which ends with a NUL
  Array array;
  bool big_endian, column_major;
} NpyReader;

// A type as NumPy describes it, less the byte order.
static const char *type_code(Arena *arena, DType type) {
  static const char kinds[] = {[CLASS_BOOL] = 'b',
                               [CLASS_SIGNED] = 'i',
                               [CLASS_UNSIGNED] = 'u',
                               [CLASS_FLOAT] = 'f',
                               [CLASS_COMPLEX] = 'c'};
  int kind =
      type_is_short_float(type) && type != TYPE_F16 ? 'V' : kinds[type_info(type)->type_class];
  return arena_format(arena, "%c%d", kind, type_bytes(type));
}

static _Noreturn void malformed(const NpyReader *reader, const char *wanted) {
  fail(reader->diagnostics, reader->file, "the .npy header is malformed: expected %s", wanted);
}

static void skip_spaces(NpyReader *reader) {
  reader->at += strspn(reader->at, " \t\r\n");
}

static bool take(NpyReader *reader, const char *token) {
  skip_spaces(reader);
  if (strncmp(reader->at, token, strlen(token)) != 0)
    return false;
  reader->at += strlen(token);
  return true;
}

static void demand(NpyReader *reader, const char *token) {
  if (!take(reader, token))
    malformed(reader, arena_format(reader->diagnostics->arena, "'%s'", token));
}

// Whether another item comes before `closer`, which may follow a comma.
static bool has_item(NpyReader *reader, int items_so_far, const char *closer) {
  if (items_so_far && !take(reader, ",")) {
    demand(reader, closer);
    return false;
  }
  return !take(reader, closer);
}

static const char *read_string(NpyReader *reader) {
  if (!take(reader, "'") && !take(reader, "\""))
    malformed(reader, "a string");
  const char *start = reader->at;
  for (; *reader->at != start[-1]; reader->at++)
    if (!isprint((unsigned char)*reader->at))
      malformed(reader, "a closing quote");
  return arena_string(reader->diagnostics->arena, start, (size_t)(reader->at++ - start));
}

static void read_type(NpyReader *reader) {
  const char *advice =
      "convert the array to bools, integers, floats or complex numbers with astype";
  if (take(reader, "["))
    fail(reader->diagnostics, reader->file, "the elements are records; %s", advice);
  const char *description = read_string(reader);
  const char *code = description + (*description && strchr("<>|=", *description));
  reader->big_endian = *description == '>';
  for (DType type = 0; type < TYPE_COUNT_WITH_COMPLEX; type++)
    if (strcmp(code, type == TYPE_F8E5M2 ? "f1" : type_code(reader->diagnostics->arena, type)) ==
        0) {
      reader->array.type = type;
      return;
    }
  fail(reader->diagnostics, reader->file, "kiln has no type '%.20s'; %s", description, advice);
}

static void read_order(NpyReader *reader) {
  reader->column_major = take(reader, "True");
  if (!reader->column_major && !take(reader, "False"))
    malformed(reader, "True or False");
}

static int64_t read_size(NpyReader *reader) {
  skip_spaces(reader);
  if (!isdigit((unsigned char)*reader->at))
    malformed(reader, "a size");
  int64_t size = 0;
  for (; isdigit((unsigned char)*reader->at); reader->at++)
    if (__builtin_mul_overflow(size, 10, &size) ||
        __builtin_add_overflow(size, *reader->at - '0', &size))
      fail(reader->diagnostics, reader->file, "the shape is too large");
  take(reader, "L"); // Python 2 wrote this
  return size;
}

static void read_shape(NpyReader *reader) {
  Array *array = &reader->array;
  demand(reader, "(");
  for (array->rank = 0; has_item(reader, array->rank, ")"); array->rank++) {
    if (array->rank == MAX_RANK)
      fail(reader->diagnostics, reader->file, "the array has more than %d axes", MAX_RANK);
    array->shape[array->rank] = read_size(reader);
  }
}

static void read_header(NpyReader *reader) {
  static const struct {
    const char *key;
    void (*read)(NpyReader *reader);
  } fields[] = {{"descr", read_type}, {"fortran_order", read_order}, {"shape", read_shape}};
  bool seen[COUNT_OF(fields)] = {0};
  demand(reader, "{");
  for (int count = 0; has_item(reader, count, "}"); count++) {
    const char *key = read_string(reader);
    int field = 0;
    while (strcmp(key, fields[field].key) != 0)
      if (++field == COUNT_OF(fields))
        malformed(reader, "descr, fortran_order or shape");
    if (seen[field])
      malformed(reader, arena_format(reader->diagnostics->arena, "%s only once", key));
    demand(reader, ":");
    fields[field].read(reader);
    seen[field] = true;
  }
  for (int field = 0; field < COUNT_OF(fields); field++)
    if (!seen[field])
      malformed(reader, fields[field].key);
  if (type_is_complex(reader->array.type) && reader->array.rank == MAX_RANK)
    fail(reader->diagnostics, reader->file, "a complex array may have at most %d axes",
         MAX_RANK - 1);
  if (!array_shape_fits(reader->array.type, reader->array.rank, reader->array.shape))
    fail(reader->diagnostics, reader->file, "the shape is too large");
}

static void need_bytes(const NpyReader *reader, const Text *contents, size_t count) {
  if (contents->length < count)
    fail(reader->diagnostics, reader->file, "the file is cut short: it has %zu bytes of %zu",
         contents->length, count);
}

// Points the reader at a copy of the header, and returns the offset of the elements.
static size_t find_header(NpyReader *reader, const Text *contents) {
  if (strncmp(text_string(contents), "PK\3\4", 4) == 0)
    fail(reader->diagnostics, reader->file,
         "this is a zip archive, as numpy.savez and torch.save write; save the one array with "
         "numpy.save");
  if (strncmp(text_string(contents), magic, MAGIC_BYTES) != 0)
    fail(reader->diagnostics, reader->file, "this is not a .npy file; write one with numpy.save");
  size_t start = MAGIC_BYTES + VERSION_BYTES;
  need_bytes(reader, contents, start);
  int version = (unsigned char)contents->data[MAGIC_BYTES];
  if (version < 1 || version > 3)
    fail(reader->diagnostics, reader->file, "kiln reads .npy versions 1 to 3, not %d", version);
  DType length_type = version == 1 ? TYPE_U16 : TYPE_U32;
  size_t header = start + (size_t)type_bytes(length_type);
  need_bytes(reader, contents, header);
  size_t length = scalar_load(length_type, contents->data + start).bits;
  need_bytes(reader, contents, header + length);
  reader->at = arena_string(reader->diagnostics->arena, contents->data + header, length);
  return header + length;
}

// Where the element at a row-major position is when the first axis varies fastest.
static int64_t column_major_position(const Array *array, int64_t position) {
  int64_t result = 0;
  for (int axis = array->rank - 1; axis >= 0; axis--) {
    result = result * array->shape[axis] + position % array->shape[axis];
    position /= array->shape[axis];
  }
  return result;
}

static Array normalised_copy(const NpyReader *reader) {
  const Array *stored = &reader->array;
  Array array = array_create(reader->diagnostics->arena, stored->type, stored->rank, stored->shape);
  Array numbers = type_is_complex(array.type) ? array_as_floats(array) : array;
  int bytes = type_bytes(numbers.type);
  int parts = type_bytes(array.type) / bytes;
  for (int64_t i = 0, count = array_count(&numbers); i < count; i++) {
    int64_t position =
        reader->column_major ? column_major_position(stored, i / parts) * parts + i % parts : i;
    uint64_t bits = 0;
    memcpy(&bits, (const char *)stored->data + position * bytes, (size_t)bytes);
    if (reader->big_endian)
      bits = __builtin_bswap64(bits) >> (64 - 8 * bytes);
    array_set(&numbers, i,
              scalar_from_bits(numbers.type, array.type == TYPE_BOOL ? bits != 0 : bits));
  }
  return array;
}

Array npy_parse(Diagnostics *diagnostics, const char *path, Text contents) {
  Source *source = NEW(diagnostics->arena, Source);
  source->path = path;
  NpyReader reader = {.diagnostics = diagnostics, .file = {.source = source}};
  size_t offset = find_header(&reader, &contents);
  read_header(&reader);
  need_bytes(&reader, &contents, offset + array_bytes(&reader.array));
  reader.array.data = contents.data + offset;
  reader.array.is_mapped = contents.is_mapped;
  bool usable_in_place = !reader.big_endian && !reader.column_major &&
                         reader.array.type != TYPE_BOOL &&
                         offset % (size_t)type_bytes(reader.array.type) == 0;
  return usable_in_place ? reader.array : normalised_copy(&reader);
}

DType npy_type_as(DType read, DType declared) {
  return read == TYPE_F8E4M3 && declared == TYPE_F8E5M2 ? declared : read;
}

Array npy_read(Diagnostics *diagnostics, const char *path) {
  return npy_parse(diagnostics, path, file_read(diagnostics, NOWHERE, path, LARGEST_FILE));
}

void npy_write(const Array *array, Text *out) {
  Text header = {.arena = out->arena};
  text_format(&header, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
              type_bytes(array->type) == 1 ? '|' : '<', type_code(out->arena, array->type));
  for (int axis = 0; axis < array->rank; axis++)
    text_format(&header, "%s%" PRId64, axis ? ", " : "", array->shape[axis]);
  text_put(&header, array->rank == 1 ? ",), }" : "), }");
  while ((MAGIC_BYTES + VERSION_BYTES + sizeof(uint16_t) + header.length + 1) % DATA_ALIGNMENT)
    text_put(&header, " ");
  text_put(&header, "\n");

  uint16_t length = (uint16_t)header.length;
  text_put(out, magic);
  text_append(out, "\1\0", VERSION_BYTES);
  text_append(out, &length, sizeof length);
  text_append(out, header.data, header.length);
  text_append(out, array->data, array_bytes(array));
}
