// Built-in functions that order elements.
#include "ir/numpy/sorting.h"

#include <string.h>

#include "frontends/lang/builtins.h"
#include "ir/numpy/movement.h"
#include "ir/numpy/unique.h"

enum { GIVES_VALUES, GIVES_POSITIONS };

// The place among `words` of a string argument; 0 if it is not given.
static int read_word(const BuiltinCall *call, const char *name, const char *const *words,
                     int count) {
  const Object *word = named_argument(call, name);
  Text choices = {.arena = call->scope->ir->arena};
  for (int i = 0; i < count; i++) {
    if (!word || (word->kind == OBJECT_STRING && strcmp(word->string, words[i]) == 0))
      return i;
    text_format(&choices, "%s'%s'", !i ? "" : i < count - 1 ? ", " : " or ", words[i]);
  }
  fail_at(call->scope, word->position, "%s must be %s", name, text_string(&choices));
}

static Value ordered_argument(const BuiltinCall *call, int at) {
  Value value = value_argument(call, at);
  if (type_is_complex(value.type))
    fail_at(call->scope, call->arguments[at].position,
            "complex numbers have no order for %s; give it their abs or their real parts",
            call->builtin->name);
  return value;
}

// The last axis unless another is passed. With None, the value is flattened.
static Value sorted_argument(const BuiltinCall *call, int axis_at, int *axis) {
  Value value = ordered_argument(call, 0);
  if (call->is_passed[axis_at])
    return along_argument(call, axis_at, axis);
  *axis = shape_axis(call->builder, value_rank(value), -1);
  return value;
}

// A stable order is right for every `kind`, and whatever `stable` says.
static Object call_sort(const BuiltinCall *call) {
  static const char *const kinds[] = {"stable", "quicksort", "mergesort", "heapsort"};
  read_word(call, "kind", kinds, COUNT_OF(kinds));
  flag_argument(call, "stable", true);
  int axis = 0;
  Value value = sorted_argument(call, 1, &axis);
  bool falls = flag_argument(call, "descending", false);
  Sorted sorted = value_sort(call->builder, value, axis, value.tensor->shape[axis],
                             falls ? DIRECTION_FALLING : DIRECTION_RISING);
  return call_result(call,
                     call->builtin->variant == GIVES_VALUES ? sorted.values : sorted.positions);
}

static Object call_top(const BuiltinCall *call) {
  flag_argument(call, "sorted", true);
  int axis = 0;
  Value value = sorted_argument(call, 2, &axis);
  const Index *count = read_extent(call, &call->arguments[1]);
  bool is_largest = flag_argument(call, "largest", true);
  Sorted top = value_sort(call->builder, value, axis, count,
                          is_largest ? DIRECTION_LARGEST : DIRECTION_RISING);
  return object_of_values(call->scope, (Values){(Value[]){top.values, top.positions}, 2, 0});
}

static Object call_median(const BuiltinCall *call) {
  Value value = ordered_argument(call, 0);
  AxisSet axes = axes_argument(call, 1, value_rank(value));
  return call_result(
      call, value_median(call->builder, value, axes, flag_argument(call, "keepdims", false)));
}

static Object call_unique(const BuiltinCall *call) {
  Arena *arena = call->scope->ir->arena;
  Value value = ordered_argument(call, 0);
  Unique unique = is_given(call, 4) ? value_unique_slices(call->builder, value,
                                                          axis_argument(call, 4, value_rank(value)))
                                    : value_unique(call->builder, value);
  Value all[] = {unique.values, unique.index, unique.inverse, unique.counts};
  Values wanted = {0};
  for (int i = 0; i < COUNT_OF(all); i++)
    if (!i || flag_argument(call, call->builtin->parameters[i], false))
      PUSH(arena, wanted, all[i]);
  return wanted.count > 1 ? object_of_values(call->scope, wanted) : call_result(call, all[0]);
}

static Object call_search(const BuiltinCall *call) {
  static const char *const sides[] = {"left", "right"};
  return call_result(call, value_search_sorted(call->builder, ordered_argument(call, 0),
                                               ordered_argument(call, 1),
                                               read_word(call, "side", sides, COUNT_OF(sides))));
}

#define SORT {"a", "axis", "kind", "*stable", "*descending"}
#define UNIQUE {"ar", "return_index", "return_inverse", "return_counts", "axis"}

const Builtin sorting_builtins[] = {
    {"sort", call_sort, 1, SORT, GIVES_VALUES, NO_METHOD},
    {"argsort", call_sort, 1, SORT, GIVES_POSITIONS, 0},
    {"topk", call_top, 2, {"a", "k", "axis", "largest", "sorted"}, 0, 0},
    {"median", call_median, 1, {"a", "axis", "*keepdims"}, 0, NO_METHOD},
    {"unique", call_unique, 1, UNIQUE, 0, NO_METHOD},
    {"searchsorted", call_search, 2, {"a", "v", "side"}, 0, 0},
    {0},
};
