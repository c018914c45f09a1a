// `--verify` and the tuner hold results to one rule.
#include "driver/call/results.h"

#include <string.h>

#include "ir/tensor/agree.h"

const Array *call_save_results(const Call *call, Arena *arena) {
  Array *copies = NEW_ARRAY(arena, Array, call->function->params.count);
  FOR_EACH (param, call->function->params) {
    const Array *array = call->arrays[param_at];
    if (!array || !param_is_written(param))
      continue;
    copies[param_at] = *array;
    copies[param_at].data = arena_copy(arena, array->data, array_bytes(array));
  }
  return copies;
}

void call_restore_results(const Call *call, const Array *saved) {
  for (int i = 0; i < call->function->params.count; i++)
    if (saved[i].data)
      memcpy(call->arrays[i]->data, saved[i].data, array_bytes(&saved[i]));
}

const char *call_compare_results(const Call *call, const Array *wanted, Arena *arena) {
  FOR_EACH (param, call->function->params) {
    const Array *got = call->arrays[param_at], *copy = &wanted[param_at];
    Difference difference;
    if (!copy->data || memcmp(got->data, copy->data, array_bytes(copy)) == 0 ||
        arrays_agree(got, copy, AGREE_CLOSELY, &difference))
      continue;
    Text text = {.arena = arena};
    text_format(&text, "'%s' ", param->name);
    difference_print(&difference, got, &text);
    return text_string(&text);
  }
  return NULL;
}
