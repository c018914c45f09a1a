// The gaps of a view hold zeros.
#include "driver/call/layouts.h"

#include <string.h>
#include <unistd.h>

#include "codegen/interface/ops.h"
#include "ir/tensor/signature.h"

size_t largest_tensor(void) {
  return (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE) / 2;
}

// An axis stays joined if it is not whole, or if there would be too many.
static Array part_axes(const Call *call, const Param *param, const Array *array) {
  Array parted = {.type = array->type, .data = array->data};
  for (int i = 0; i < array->rank; i++) {
    bool parts = call->leader && axis_is_ellipsis(call->function, param, i) &&
                 parted.rank + call->leading.rank + array->rank - i - 1 <= MAX_RANK;
    for (int j = 0; j < (parts ? call->leading.rank : 1); j++)
      parted.shape[parted.rank++] = parts ? call->leading.shape[j] : array->shape[i];
  }
  return parted;
}

static bool find_strides(const Call *call, const Param *view, int64_t *strides) {
  for (int i = 0; i < view->tensor->rank; i++)
    if (!interpret_index(call->function, call->arguments, view->strides[i], &strides[i]) ||
        strides[i] < 0)
      return false;
  return true;
}

Array call_lay_out(const Call *call, const Param *view, const Array *array,
                   Diagnostics *diagnostics) {
  Arena *arena = diagnostics->arena;
  int64_t strides[MAX_RANK];
  int64_t span = 0;
  if (!find_strides(call, view, strides))
    fail(diagnostics, view->position, "a stride of '%s' is negative or overflows: it is %s",
         view->name, param_type_text(view));
  if (array_count(array) && (!interpret_index(call->function, call->arguments,
                                              strided_span(view->tensor, view->strides), &span) ||
                             (size_t)span > largest_tensor() / (size_t)type_bytes(view->type)))
    fail(diagnostics, view->position, "with these strides '%s' does not fit in memory", view->name);
  Array memory = array_create(arena, view->type, 1, &span);
  if (!array->data)
    return memory;
  array_scatter(array, memory.data, strides);
  Array check = array_create(arena, array->type, array->rank, array->shape);
  array_gather(&check, memory.data, strides);
  if (memcmp(check.data, array->data, array_bytes(array)) != 0)
    fail(diagnostics, view->position,
         "the strides of '%s' put different elements of its array in one place; make them larger",
         view->name);
  return memory;
}

Array call_read_result(const Call *call, int position) {
  const Param *param = call->function->params.items[position];
  Array array = *call->arrays[position];
  int64_t strides[MAX_RANK];
  if (param->strides && find_strides(call, param, strides) && call_shape_of(call, param, &array)) {
    array = array_create(call->function->ir->arena, array.type, array.rank, array.shape);
    array_gather(&array, call->arrays[position]->data, strides);
  }
  for (int i = 0; param->lengths && i < array.rank; i++)
    FOR_EACH (length, call->function->params)
      if (length == param->lengths[i] &&
          array_get(call->arrays[length_at], 0).bits < (uint64_t)array.shape[i])
        array.shape[i] = (int64_t)array_get(call->arrays[length_at], 0).bits;
  return part_axes(call, param, &array);
}
