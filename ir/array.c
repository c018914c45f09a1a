// Sizes of arrays, and checked access to their elements.
#include "ir/array.h"

#include <assert.h>
#include <string.h>

bool array_shape_fits(DType type, int rank, const int64_t *shape) {
  int64_t bytes = type_bytes(type);
  for (int axis = 0; axis < rank; axis++)
    if (shape[axis] < 0 || (shape[axis] && __builtin_mul_overflow(bytes, shape[axis], &bytes)))
      return false;
  return true;
}

Array array_create(Arena *arena, DType type, int rank, const int64_t *shape) {
  assert(rank >= 0 && rank <= MAX_RANK && array_shape_fits(type, rank, shape));
  Array array = {.type = type, .rank = rank};
  for (int axis = 0; axis < rank; axis++)
    array.shape[axis] = shape[axis];
  array.data = arena_alloc(arena, array_bytes(&array));
  return array;
}

int64_t array_count(const Array *array) {
  int64_t count = 1;
  for (int axis = 0; axis < array->rank; axis++)
    count *= array->shape[axis];
  return count;
}

size_t array_bytes(const Array *array) {
  return (size_t)(array_count(array) * type_bytes(array->type));
}

ByteSpan array_span(const Array *array) {
  return (ByteSpan){array->data, array_bytes(array), array->is_mapped};
}

Array array_as_floats(Array array) {
  assert(type_is_complex(array.type) && array.rank < MAX_RANK);
  array.type = type_part(array.type);
  array.shape[array.rank++] = 2;
  return array;
}

Array array_as_complex(Array floats) {
  floats.type = type_complex(floats.type);
  floats.rank--;
  return floats;
}

static char *address_of(const Array *array, int64_t position) {
  assert(position >= 0 && position < array_count(array));
  return (char *)array->data + position * type_bytes(array->type);
}

Scalar array_get(const Array *array, int64_t position) {
  return scalar_load(array->type, address_of(array, position));
}

void array_set(const Array *array, int64_t position, Scalar value) {
  assert(value.type == array->type);
  scalar_store(value, address_of(array, position));
}

static int64_t offset_in_view(const Array *array, const int64_t *strides, int64_t position) {
  int64_t offset = 0;
  for (int axis = array->rank - 1; axis >= 0; axis--) {
    offset += position % array->shape[axis] * strides[axis];
    position /= array->shape[axis];
  }
  return offset * type_bytes(array->type);
}

void array_gather(const Array *array, const void *view, const int64_t *strides) {
  for (int64_t i = 0; i < array_count(array); i++)
    memcpy(address_of(array, i), (const char *)view + offset_in_view(array, strides, i),
           (size_t)type_bytes(array->type));
}

void array_scatter(const Array *array, void *view, const int64_t *strides) {
  for (int64_t i = 0; i < array_count(array); i++)
    memcpy((char *)view + offset_in_view(array, strides, i), address_of(array, i),
           (size_t)type_bytes(array->type));
}
