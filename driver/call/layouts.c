// The gaps of a view hold zeros.
#include "driver/call/layouts.h"

#include <string.h>
#include <unistd.h>

#include "codegen/interface/ops.h"
#include "ir/tensor/signature.h"

size_t largest_tensor(void) {
  return (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE) / 2;
}

static void note_leading_axes(Call *call, const Param *param, const Array *array, int first,
                              int count, Diagnostics *diagnostics) {
  Array leading = {.type = array->type, .rank = count};
  memcpy(leading.shape, array->shape + first, (size_t)count * sizeof *leading.shape);
  if (call->leader && (call->leading.rank != count ||
                       memcmp(call->leading.shape, leading.shape, sizeof leading.shape) != 0))
    fail(diagnostics, param->position, "'...' stands for %s in '%s', but for %s in '%s'",
         strchr(array_type_text(diagnostics->arena, &leading), '['), param->name,
         strchr(array_type_text(diagnostics->arena, &call->leading), '['), call->leader->name);
  call->leader = call->leader ? call->leader : param;
  call->leading = leading;
}

static Array join_axes(Call *call, const Param *param, const Array *array, int axis,
                       Diagnostics *diagnostics) {
  int named = param->tensor->rank - 1;
  Array given = array_for_caller(param, *array);
  int least = param_public_rank(param) - 1;
  if (given.rank < least)
    fail(diagnostics, param->position, "'%s' is %s, but %s takes at least %d ax%cs", param->name,
         array_type_text(diagnostics->arena, &given), function_name(call->function), least,
         least == 1 ? 'i' : 'e');
  note_leading_axes(call, param, array, axis, array->rank - named, diagnostics);
  Array joined = *array;
  joined.rank = param->tensor->rank;
  joined.shape[axis] = array_count(&call->leading);
  for (int i = axis + 1; i < joined.rank; i++)
    joined.shape[i] = array->shape[i - 1 + call->leading.rank];
  return joined;
}

void call_join_leading_axes(Call *call, Diagnostics *diagnostics) {
  FOR_EACH (param, call->function->params)
    for (int i = 0; call->arrays[param_at] && i < param->tensor->rank; i++)
      if (axis_is_ellipsis(call->function, param, i)) {
        Array joined = join_axes(call, param, call->arrays[param_at], i, diagnostics);
        call->arrays[param_at] = arena_copy(diagnostics->arena, &joined, sizeof joined);
        break;
      }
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
