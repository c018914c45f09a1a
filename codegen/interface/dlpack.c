// Writes the records from which the runtime checks a call. Equal records are stored once.
#include "codegen/interface/dlpack.h"

#include <assert.h>
#include <string.h>

#include "codegen/c_names.h"
#include "ir/tensor/signature.h"
#include "runtime/records.h"

typedef struct DlpackWriter {
  Text bytes;
  Map stored;
  Map positions; // from a parameter of the current function, or its symbol, to its position
} DlpackWriter;

typedef struct DlpackRecord {
  const void *bytes;
  size_t size;
  RuntimeOffset offset;
} DlpackRecord;

static bool records_equal(const void *a, const void *b) {
  const DlpackRecord *first = a, *second = b;
  return first->size == second->size && memcmp(first->bytes, second->bytes, first->size) == 0;
}

static RuntimeOffset append(DlpackWriter *writer, const void *bytes, size_t size) {
  size_t offset = writer->bytes.length;
  text_append(&writer->bytes, bytes, size);
  text_append(&writer->bytes, &(uint64_t){0}, -size % STUB_ALIGNMENT);
  return (RuntimeOffset)offset;
}

static RuntimeOffset store(DlpackWriter *writer, const void *bytes, size_t size) {
  Arena *arena = writer->bytes.arena;
  uint64_t hash = 0;
  for (size_t i = 0; i < size; i++)
    hash = hash_mix(hash, ((const uint8_t *)bytes)[i]);
  const DlpackRecord *known =
      map_find(&writer->stored, &(DlpackRecord){bytes, size, 0}, hash, records_equal);
  if (known)
    return known->offset;
  DlpackRecord *record = NEW(arena, DlpackRecord);
  *record = (DlpackRecord){arena_copy(arena, bytes, size), size, append(writer, bytes, size)};
  map_insert(&writer->stored, record, hash, records_equal, record);
  return record->offset;
}

static RuntimeOffset store_term(DlpackWriter *writer, RuntimeOperator kind, RuntimeOffset left,
                                int64_t right) {
  return store(writer, &(RuntimeTerm){kind, left, right}, sizeof(RuntimeTerm));
}

// `left` is 0 at the start of a sum or a product.
static RuntimeOffset extend(DlpackWriter *writer, RuntimeOperator kind, RuntimeOffset left,
                            RuntimeOffset right) {
  return left ? store_term(writer, kind, left, right) : right;
}

static RuntimeOffset store_index(DlpackWriter *writer, const Index *index);

static RuntimeOffset store_atom(DlpackWriter *writer, const Atom *atom) {
  static const RuntimeOperator operators[] = {[ATOM_DIV] = RUNTIME_DIV,
                                              [ATOM_MOD] = RUNTIME_MOD,
                                              [ATOM_MIN] = RUNTIME_MIN,
                                              [ATOM_MAX] = RUNTIME_MAX};
  if (atom->left) {
    RuntimeOffset left = store_index(writer, atom->left);
    return store_term(writer, operators[atom->kind], left, store_index(writer, atom->right));
  }
  const int *position = map_get(&writer->positions, atom->var);
  assert(position);
  return store_term(writer, RUNTIME_PARAMETER, 0, *position);
}

static RuntimeOffset store_index(DlpackWriter *writer, const Index *index) {
  RuntimeOffset sum = index->count ? 0 : store_term(writer, RUNTIME_CONSTANT, 0, 0);
  FOR_EACH (term, *index) {
    RuntimeOffset product = term.coefficient == 1 && term.degree
                                ? 0
                                : store_term(writer, RUNTIME_CONSTANT, 0, term.coefficient);
    for (int i = 0; i < term.degree; i++)
      product = extend(writer, RUNTIME_MUL, product, store_atom(writer, term.factors[i]));
    sum = extend(writer, RUNTIME_ADD, sum, product);
  }
  return sum;
}

static RuntimeOffset store_indices(DlpackWriter *writer, const Index *const *indices, int count) {
  RuntimeOffset terms[MAX_RANK];
  for (int i = 0; indices && i < count; i++)
    terms[i] = store_index(writer, indices[i]);
  return indices && count ? store(writer, terms, (size_t)count * sizeof *terms) : 0;
}

static RuntimeParameter describe_number(DlpackWriter *writer, RuntimeRole role, const char *name) {
  return (RuntimeParameter){.role = (uint8_t)role, .name = store(writer, name, strlen(name) + 1)};
}

static RuntimeParameter describe_tensor(DlpackWriter *writer, const Function *function,
                                        const Param *param) {
  const Tensor *tensor = param->tensor;
  int rank = param_public_rank(param);
  RuntimeParameter record = {.role = RUNTIME_TENSOR,
                             .rank = (uint8_t)rank,
                             .items = (uint16_t)(param->list ? param->item_count : 0),
                             .is_optional = param->present != NULL,
                             .is_written = param_is_written(param)};
  if (param->in_place && param->kind == PARAM_OUTPUT)
    record.in_place = 1 + *(const int *)map_get(&writer->positions, param->in_place);
  record.shape = store_indices(writer, tensor->shape, rank);
  record.strides = store_indices(writer, param_public_strides(param), rank);
  for (int i = 0; i < rank; i++)
    record.ellipses |= (uint16_t)(axis_is_ellipsis(function, param, i) << i);
  return record;
}

static RuntimeParameter with_type(RuntimeParameter record, DType type) {
  static const uint8_t codes[] = {[CLASS_BOOL] = RUNTIME_BOOL_CODE,
                                  [CLASS_SIGNED] = kDLInt,
                                  [CLASS_UNSIGNED] = kDLUInt,
                                  [CLASS_FLOAT] = kDLFloat,
                                  [CLASS_COMPLEX] = kDLComplex};
  record.code = type == TYPE_BF16     ? kDLBfloat
                : type == TYPE_F8E4M3 ? RUNTIME_F8E4M3_CODE
                : type == TYPE_F8E5M2 ? RUNTIME_F8E5M2_CODE
                                      : codes[type_info(type)->type_class];
  record.bits = (uint8_t)(8 * type_bytes(type));
  return record;
}

static RuntimeParameter describe_param(DlpackWriter *writer, const Function *function,
                                       const Param *param) {
  RuntimeRole role = param->kind == PARAM_ATTR ? RUNTIME_ATTR : RUNTIME_DIMENSION;
  RuntimeParameter record = param->tensor ? describe_tensor(writer, function, param)
                                          : describe_number(writer, role, param->name);
  record.has_value = param->has_default;
  record.value = param->has_default ? (int64_t)param->default_value.bits : 0;
  return with_type(record, param_public_type(param));
}

static RuntimeFunction describe_function(DlpackWriter *writer, const Unit *unit) {
  Arena *arena = writer->bytes.arena;
  const Function *function = unit->function;
  RuntimeFunction record = {.is_gpu = unit_is_gpu(unit)};
  int position = 0;
  FOR_EACH (param, function->params) {
    const int *stored = arena_copy(arena, &position, sizeof position);
    map_put(&writer->positions, param, stored);
    if (param->symbol)
      map_put(&writer->positions, param->symbol, stored);
    position += param_is_argument(param);
    record.tensor_count += param_is_tensor(param);
  }
  LIST(RuntimeParameter) parameters = {0};
  FOR_EACH (param, function->params)
    if (param_is_argument(param))
      PUSH(arena, parameters, describe_param(writer, function, param));
  FOR_EACH (generic, function->generics) {
    int64_t value = 0;
    if (!generic_as_integer(generic, &value))
      continue;
    PUSH(arena, parameters,
         with_type(describe_number(writer, RUNTIME_GENERIC, generic.name), TYPE_I64));
    LAST(parameters).value = value;
    LAST(parameters).has_value = true;
  }
  record.parameter_count = parameters.count;
  if (parameters.count)
    record.parameters =
        store(writer, parameters.items, (size_t)parameters.count * sizeof *parameters.items);
  return record;
}

const char *dlpack_symbol(Arena *arena, const char *library, const char *op) {
  return arena_format(arena, "%s_%s" DLPACK_SUFFIX, library, op);
}

Text dlpack_records(Arena *arena, Units units) {
  DlpackWriter writer = {{.arena = arena}, {.arena = arena}, {.arena = arena}};
  RuntimeOp record = {.function_count = units.count};
  append(&writer, &record, sizeof record);
  RuntimeFunction *functions = NEW_ARRAY(arena, RuntimeFunction, units.count);
  FOR_EACH (unit, units)
    functions[unit_at] = describe_function(&writer, unit);
  record.functions = append(&writer, functions, (size_t)units.count * sizeof *functions);
  record.addresses = (RuntimeOffset)writer.bytes.length;
  memcpy(writer.bytes.data, &record, sizeof record);
  return writer.bytes;
}

Stub dlpack_entry(Arena *arena, const char *library, const OpUnits *op) {
  Stub stub = {.symbol = dlpack_symbol(arena, library, op->name),
               .callee = DLPACK_PREFIX "dlpack",
               .parameters = "ppnpn",
               .bytes = dlpack_records(arena, op->units)};
  FOR_EACH (unit, op->units)
    PUSH(arena, stub.functions, arena_format(arena, "%s" PACKED_SUFFIX, unit->symbol));
  if (units_have_gpu(op->units))
    PUSH(arena, stub.functions, RUNTIME_PREFIX "cuda_device");
  return stub;
}
