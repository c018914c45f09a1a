// A tensor's elements are in raw bytes, in a typed field or in another file, which must lie with
// the model. Raw bytes are little-endian, as are all the hosts that kiln runs on.
#define _GNU_SOURCE // for realpath
#include "frontends/onnx/tensors.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "frontends/foreign.h"
#include "frontends/formula.h"
#include "frontends/onnx/raw_data.h"
#include "ir/numpy/movement.h"
#include "ir/tensor/consts.h"
#include "ir/tensor/signature.h"

// By ONNX's numbers.
static const struct {
  DType type;
  const char *lacked; // its name, if kiln has no such type
  int bits;           // of integers that are shorter than the type that holds them
} types[] = {
    {.lacked = "UNDEFINED"},
    {.type = TYPE_F32},
    {.type = TYPE_U8},
    {.type = TYPE_I8},
    {.type = TYPE_U16},
    {.type = TYPE_I16},
    {.type = TYPE_I32},
    {.type = TYPE_I64},
    {.lacked = "STRING"},
    {.type = TYPE_BOOL},
    {.type = TYPE_F16},
    {.type = TYPE_F64},
    {.type = TYPE_U32},
    {.type = TYPE_U64},
    {.lacked = "COMPLEX64"},
    {.lacked = "COMPLEX128"},
    {.type = TYPE_BF16},
    {.type = TYPE_F8E4M3},
    {.lacked = "FLOAT8E4M3FNUZ"},
    {.type = TYPE_F8E5M2},
    {.lacked = "FLOAT8E5M2FNUZ"},
    {TYPE_U8, .bits = 4},
    {TYPE_I8, .bits = 4},
    {.lacked = "FLOAT4E2M1"},
    {.lacked = "FLOAT8E8M0"},
    {TYPE_U8, .bits = 2},
    {TYPE_I8, .bits = 2},
};

DType import_type(Importer *importer, int64_t number, const char *owner) {
  bool is_listed = number >= 0 && number < COUNT_OF(types);
  if (is_listed && !types[number].lacked)
    return types[number].type;
  importer_refuse(importer,
                  "%s has the type %s, which kiln lacks; use bools, integers of 2 to 64 bits, or "
                  "floats of 8 to 64",
                  owner,
                  is_listed ? types[number].lacked
                            : arena_format(importer->ir->arena, "%" PRId64, number));
}

int short_bits_of_type(int64_t number) {
  return number >= 0 && number < COUNT_OF(types) ? types[number].bits : 0;
}

// A tensor that is being read.
typedef struct Stored {
  Importer *importer;
  const TensorProto *proto;
  const char *title; // for messages
  Array array;
} Stored;

static void read_shape(Stored *stored, const int64_t *sizes, size_t rank) {
  Array *array = &stored->array;
  if (rank > MAX_RANK)
    importer_refuse(stored->importer, "%s has %zu axes, and kiln takes at most %d", stored->title,
                    rank, MAX_RANK);
  bool fits = true;
  for (; array->rank < (int)rank; array->rank++) {
    array->shape[array->rank] = sizes[array->rank];
    fits &= sizes[array->rank] <= MAX_DIMENSION;
  }
  if (!fits || !array_shape_fits(array->type, array->rank, array->shape))
    importer_refuse(stored->importer,
                    "%s has a negative or impossible size; export the model again", stored->title);
  if (array_bytes(array) > MAX_CONST_BYTES)
    importer_refuse(stored->importer, "%s is larger than %zu GiB; make it an input of the model",
                    stored->title, MAX_CONST_BYTES >> 30);
}

static void check_count(const Stored *stored, size_t found, size_t needed, const char *unit) {
  if (found != needed)
    importer_refuse(stored->importer,
                    "%s has %zu %s, but its shape needs %zu; export or copy the model again",
                    stored->title, found, unit, needed);
}

static void take_bytes(Stored *stored, ByteSpan bytes) {
  Array *array = &stored->array;
  check_count(stored, bytes.size, array_bytes(array), "bytes");
  bool can_share = array->type != TYPE_BOOL && bytes.data;
  array->data = can_share ? (void *)bytes.data
                          : arena_copy(stored->importer->ir->arena, bytes.data, bytes.size);
  array->is_mapped = can_share && bytes.is_mapped;
  unsigned char *truths = array->data;
  for (size_t i = 0; array->type == TYPE_BOOL && i < bytes.size; i++)
    truths[i] = truths[i] != 0;
}

// Narrow types have an element in each integer of a wider field.
static void take_field(Stored *stored) {
  const TensorProto *proto = stored->proto;
  Array *array = &stored->array;
  const struct {
    size_t count;
    const void *items;
  } whole[TYPE_COUNT] = {[TYPE_F32] = {proto->n_float_data, proto->float_data},
                         [TYPE_F64] = {proto->n_double_data, proto->double_data},
                         [TYPE_I64] = {proto->n_int64_data, proto->int64_data},
                         [TYPE_U64] = {proto->n_uint64_data, proto->uint64_data}};
  size_t count = (size_t)array_count(array);
  if (type_bytes(array->type) == 8 || array->type == TYPE_F32) {
    check_count(stored, whole[array->type].count, count, "elements");
    take_bytes(stored, (ByteSpan){whole[array->type].items, .size = array_bytes(array)});
    return;
  }
  bool is_wide = array->type == TYPE_U32;
  check_count(stored, is_wide ? proto->n_uint64_data : proto->n_int32_data, count, "elements");
  array->data = arena_alloc(stored->importer->ir->arena, array_bytes(array));
  for (size_t i = 0; i < count; i++) {
    uint64_t bits = is_wide ? proto->uint64_data[i] : (uint64_t)proto->int32_data[i];
    array_set(array, (int64_t)i,
              scalar_from_bits(array->type, array->type == TYPE_BOOL ? bits != 0 : bits));
  }
}

static const char *external_entry(const Stored *stored, const char *key) {
  for (size_t i = 0; i < stored->proto->n_external_data; i++)
    if (strcmp(or_empty(stored->proto->external_data[i]->key), key) == 0)
      return or_empty(stored->proto->external_data[i]->value);
  return NULL;
}

static size_t external_number(const Stored *stored, const char *key, size_t fallback) {
  const char *text = external_entry(stored, key);
  Scalar number = {TYPE_U64, fallback};
  if (text && !scalar_parse(TYPE_U64, text, &number))
    importer_refuse(stored->importer, "the %s of %s is '%s', not a number; export the model again",
                    key, stored->title, text);
  return number.bits;
}

// The path of the file within the folder, or NULL. The file's path has no links.
static const char *path_within(const char *folder, const char *file) {
  char real[PATH_MAX];
  if (!realpath(folder, real))
    return NULL;
  size_t length = strcmp(real, "/") == 0 ? 0 : strlen(real);
  return strncmp(real, file, length) == 0 && file[length] == '/' ? file + length + 1 : NULL;
}

// In the Hugging Face cache, a model and its data are both links into one other folder. A file that
// is only on the VFS has no links to follow.
static bool stays_in_folder(Arena *arena, const char *model, const char *location) {
  if (*location == '/' || strstr(arena_format(arena, "/%s/", location), "/../"))
    return false;
  char file[PATH_MAX];
  if (!realpath(path_beside(arena, model, location), file) ||
      path_within(path_beside(arena, model, "."), file))
    return true;
  char real_model[PATH_MAX];
  const char *name =
      realpath(model, real_model) ? path_within(path_beside(arena, real_model, "."), file) : NULL;
  return name && !strchr(name, '/');
}

static void take_external(Stored *stored) {
  Importer *importer = stored->importer;
  Model *model = importer->model;
  Arena *arena = importer->ir->arena;
  const char *location = or_empty(external_entry(stored, "location"));
  if (!stays_in_folder(arena, model->position.source->path, location))
    importer_refuse(importer,
                    "%s is stored in '%s', which leads out of the model's folder; put the file "
                    "itself beside the model",
                    stored->title, location);
  const char *path = path_beside(arena, model->position.source->path, location);
  if (!vfs_find(model->vfs, arena, path))
    importer_refuse(importer, "%s is stored in '%s', which is missing; put it beside the model",
                    stored->title, path);
  Text file = vfs_read(model->vfs, model->diagnostics, model->position, path, MAX_CONST_BYTES);
  size_t offset = external_number(stored, "offset", 0);
  size_t length = external_number(stored, "length", array_bytes(&stored->array));
  if (offset > file.length || length > file.length - offset)
    importer_refuse(importer, "'%s' ends before %s does; copy it again", path, stored->title);
  take_bytes(stored, (ByteSpan){text_string(&file) + offset, length, file.is_mapped});
}

static Stored start_reading(Importer *importer, const TensorProto *proto, const char *name) {
  Stored stored = {importer, proto,
                   .title = arena_format(importer->ir->arena, "the tensor '%s'", name)};
  if (!proto || proto->segment)
    importer_refuse(importer, "%s is incomplete; export the model again", stored.title);
  stored.array.type = import_type(importer, proto->data_type, stored.title);
  return stored;
}

// Short integers stay packed, as bytes.
static const Array *read_array(Importer *importer, const TensorProto *proto, const char *name) {
  const Array *known = map_get(&importer->model->arrays, proto);
  if (known)
    return known;
  Stored stored = start_reading(importer, proto, name);
  read_shape(&stored, proto->dims, proto->n_dims);
  int bits = short_bits_of_type(proto->data_type);
  if (bits)
    stored.array = (Array){TYPE_U8, 1, .shape = {(array_count(&stored.array) * bits + 7) / 8}};
  ByteSpan raw;
  if (proto->data_location == ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL)
    take_external(&stored);
  else if (find_raw_data(proto, importer->model->file, &raw))
    take_bytes(&stored, raw);
  else
    take_field(&stored);
  known = arena_copy(importer->ir->arena, &stored.array, sizeof stored.array);
  map_put(&importer->model->arrays, proto, known);
  return known;
}

static Scalar short_integer_at(const Array *bytes, DType type, int bits, int64_t position) {
  int64_t code = (int64_t)array_get(bytes, position * bits / 8).bits >> position * bits % 8 &
                 ((1 << bits) - 1);
  return scalar_from_int(type,
                         type_is_signed(type) && code >> (bits - 1) ? code - (1 << bits) : code);
}

static bool are_all_alike(const Array *bytes, DType type, int bits, int64_t count) {
  int64_t at = 1;
  while (at < count && short_integer_at(bytes, type, bits, at).bits ==
                           short_integer_at(bytes, type, bits, 0).bits)
    at++;
  return at >= count;
}

static Value unpack(Importer *importer, const TensorProto *proto, const Array *bytes,
                    const char *name) {
  Ir *ir = importer->ir;
  int bits = short_bits_of_type(proto->data_type);
  DType type = types[proto->data_type].type;
  Shape shape = constant_shape(ir, proto->dims, (int)proto->n_dims);
  int64_t count = shape_size(ir, &shape)->range.low;
  if (are_all_alike(bytes, type, bits, count)) {
    Value number = value_of_expr(count ? expr_constant(ir, short_integer_at(bytes, type, bits, 0))
                                       : expr_int(ir, type, 0));
    return shape.count ? value_broadcast(&importer->builder, number, &shape) : number;
  }
  Scope scope = formula_scope(&importer->model->catalog, &importer->builder);
  scope_define(&scope, "bytes", object_of_value(&scope, import_array(importer, bytes, name)));
  scope_define(&scope, "shape", object_of_shape(&scope, &shape));
  const char *formula = arena_format(
      ir->arena, "reshape(%s(_unpack(bytes, bits=%d, signed=%s))[:%" PRId64 "], shape)",
      type_name(type), bits, type_is_signed(type) ? "True" : "False", count);
  return formula_evaluate(&scope, formula).value;
}

Value import_tensor(Importer *importer, const TensorProto *tensor, const char *name) {
  const Array *array = read_array(importer, tensor, name);
  return short_bits_of_type(tensor->data_type) ? unpack(importer, tensor, array, name)
                                               : import_array(importer, array, name);
}

Value as_uniform(Value value) {
  const Tensor *tensor = value.tensor;
  if (tensor && tensor->stage && tensor->stage->kind == STAGE_MAP &&
      tensor->stage->fields[0].value->kind == EXPR_CONSTANT)
    return value_of_expr(tensor->stage->fields[0].value);
  const Array *data = tensor && tensor_is_const(tensor) ? tensor->param->data : NULL;
  size_t step = data ? (size_t)type_bytes(data->type) : 0;
  bool is_uniform =
      data && memcmp(data->data, (char *)data->data + step, array_bytes(data) - step) == 0;
  return is_uniform ? value_of_expr(expr_constant(tensor->ir, array_get(data, 0))) : value;
}

// A sparse tensor has a flat position, or a row of subscripts, for each value. -1 if it is outside.
static int64_t sparse_position(const Array *dense, const Array *indices, int64_t item) {
  int width = indices->rank == 1 ? 1 : dense->rank;
  int64_t position = 0;
  for (int i = 0; i < width; i++) {
    uint64_t extent = (uint64_t)(indices->rank == 1 ? array_count(dense) : dense->shape[i]);
    uint64_t subscript = array_get(indices, item * width + i).bits;
    if (subscript >= extent)
      return -1;
    position = position * (int64_t)extent + (int64_t)subscript;
  }
  return position;
}

static const Array *read_sparse(Importer *importer, const SparseTensorProto *proto,
                                const char *name) {
  Stored stored = start_reading(importer, proto ? proto->values : NULL, name);
  read_shape(&stored, proto->dims, proto->n_dims);
  if (short_bits_of_type(proto->values->data_type))
    importer_refuse(importer, "%s is sparse, and has integers of under 8 bits; store it dense",
                    stored.title);
  const Array *values = read_array(importer, proto->values, name);
  const Array *indices = read_array(importer, proto->indices, name);
  Array *dense = arena_copy(importer->ir->arena, &stored.array, sizeof stored.array);
  check_count(&stored, (size_t)array_count(indices),
              (size_t)array_count(values) * (size_t)(indices->rank == 1 ? 1 : dense->rank),
              "indices");
  if (array_bytes(dense) > LARGEST_MODEL)
    importer_refuse(importer, "%s is sparse, and over 2 GiB with its zeros; store it dense",
                    stored.title);
  dense->data = arena_alloc(importer->ir->arena, array_bytes(dense));
  for (int64_t i = 0; i < array_count(values); i++) {
    int64_t position = indices->type == TYPE_I64 ? sparse_position(dense, indices, i) : -1;
    if (position < 0)
      importer_refuse(importer, "%s has a bad index; export the model again", stored.title);
    array_set(dense, position, array_get(values, i));
  }
  return dense;
}

Value import_sparse_tensor(Importer *importer, const SparseTensorProto *tensor, const char *name) {
  Map *arrays = &importer->model->arrays;
  if (!map_get(arrays, tensor))
    map_put(arrays, tensor, read_sparse(importer, tensor, name));
  return import_array(importer, map_get(arrays, tensor), name);
}

static Value value_of_array(Importer *importer, const Array *array, const char *name) {
  Ir *ir = importer->ir;
  if (array_count(array) > 1)
    return value_of_tensor(
        function_const(&(Function){.ir = ir}, foreign_name(&importer->names, name), array));
  Scalar only = array_count(array) ? array_get(array, 0) : scalar_from_int(array->type, 0);
  Value number = value_of_expr(expr_constant(ir, only));
  Shape shape = constant_shape(ir, array->shape, array->rank);
  return array->rank ? value_broadcast(&importer->builder, number, &shape) : number;
}

Value import_array(Importer *importer, const Array *array, const char *name) {
  Map *values = array_count(array) > 1 ? &importer->consts : &importer->numbers;
  if (!map_get(values, array)) {
    Value value = value_of_array(importer, array, name);
    map_put(values, array, arena_copy(importer->ir->arena, &value, sizeof value));
  }
  return *(const Value *)map_get(values, array);
}

static void keep_consts_of(Function *function, Stages stages, Map *kept) {
  FOR_EACH (stage, stages) {
    Tensors inputs = stage_inputs(stage);
    FOR_EACH (input, inputs)
      if (input->param && input->param->kind == PARAM_CONST && map_add(kept, input))
        PUSH(kept->arena, function->consts, (Param *)input->param);
  }
}

void keep_live_consts(Importer *importer) {
  Function *function = importer->builder.function;
  Map kept = {.arena = importer->ir->arena};
  FOR_EACH (known, function->consts) // such as an FFT's tables
    map_add(&kept, known->tensor);
  FOR_EACH (guard, function->guards)
    keep_consts_of(function, guard.stages, &kept);
  keep_consts_of(function, function->stages, &kept);
}
