// The shapes of a call, and messages about it.
#include "driver/call/call.h"

#include <inttypes.h>

#include "driver/names.h"
#include "ir/tensor/print.h"
#include "ir/tensor/signature.h"
#include "kiln/runtime.h"

Call call_create(Function *function) {
  Arena *arena = function->ir->arena;
  int count = function->params.count;
  return (Call){function, NEW_ARRAY(arena, Argument, count), NEW_ARRAY(arena, const Array *, count),
                .origins = NEW_ARRAY(arena, const char *, count)};
}

static int position_of(const Call *call, const Var *symbol) {
  FOR_EACH (param, call->function->params)
    if (param->symbol == symbol)
      return param_at;
  return -1;
}

static int64_t leaf_value(void *state, const Atom *leaf) {
  const Call *call = state;
  int at = position_of(call, leaf->var);
  return at < 0 ? 0 : (int64_t)call->arguments[at].scalar.bits;
}

static bool evaluate(const Call *call, const Index *axis, int64_t *size) {
  bool overflowed = false;
  *size = index_evaluate(axis, leaf_value, (void *)call, &overflowed);
  return !overflowed;
}

const char *array_type_text(Arena *arena, const Array *array) {
  Text text = {.arena = arena};
  text_format(&text, "%s[", type_name(array->type));
  for (int i = 0; i < array->rank; i++)
    text_format(&text, "%s%" PRId64, i ? ", " : "", array->shape[i]);
  text_put(&text, "]");
  return text_string(&text);
}

Array array_for_caller(const Param *param, Array array) {
  return param->is_complex ? array_as_complex(array) : array;
}

const char *call_numbers_text(const Call *call, const Param *param) {
  Arena *arena = call->function->ir->arena;
  Names numbers = {0};
  FOR_EACH (number, call->function->params)
    if (call->origins[number_at] &&
        indices_mention(param->tensor->shape, param->tensor->rank, number))
      PUSH(arena, numbers,
           arena_format(arena, "%s = %" PRId64 " (%s)", number->name,
                        (int64_t)call->arguments[number_at].scalar.bits, call->origins[number_at]));
  return numbers.count ? arena_format(arena, " with %s", names_text(arena, numbers, "and")) : "";
}

bool call_shape_of(const Call *call, const Param *param, Array *shape) {
  *shape = (Array){.type = param->type, .rank = param->tensor->rank};
  for (int i = 0; i < shape->rank; i++)
    if (!evaluate(call, param->tensor->shape[i], &shape->shape[i]))
      return false;
  return true;
}

static const char *numbers_text(const Call *call) {
  Text text = {.arena = call->function->ir->arena};
  FOR_EACH (param, call->function->params) {
    if (param->tensor)
      continue;
    text_format(&text, "%s%s = ", text.length ? ", " : " with ", param->name);
    scalar_print(call->arguments[param_at].scalar, &text);
  }
  return text_string(&text);
}

static const char *failure_text(Arena *arena, Failure found) {
  Text text = {.arena = arena};
  if (found.reason)
    text_format(&text, ": '%s' does not hold", found.reason);
  else if (found.status == KILN_FAILED_CHECK)
    text_put(&text,
             ": a size, bound or step from the data does not fit here, or a name has no value");
  if (found.loop)
    text_format(&text, ", in round %" PRId64 " of the loop on line %d", found.round,
                found.loop->position.line);
  return text_string(&text);
}

void fail_call(const Call *call, int status, Diagnostics *diagnostics) {
  const Function *function = call->function;
  const Check *check = find_failed_check(function, call->arguments);
  const char *failure = arena_format(diagnostics->arena, "%s failed: %s", function_name(function),
                                     kiln_status_message(status));
  if (check && check->status == status)
    fail(diagnostics, check->position, "%s: '%s' does not hold%s", failure, check->reason,
         numbers_text(call));
  Failure found = find_failure(function, call->arguments);
  Position position = function->position;
  if (found.status == status && found.position.source) {
    position = found.position;
    failure =
        arena_format(diagnostics->arena, "%s%s", failure, failure_text(diagnostics->arena, found));
  }
  FOR_EACH (param, function->params)
    if (status == KILN_FAILED_CHECK && param_is_capacity(param))
      fail(diagnostics, position,
           "%s; if the data gives a size above %" PRId64 ", raise that with %s=SIZE", failure,
           (int64_t)call->arguments[param_at].scalar.bits, param->name);
  fail(diagnostics, position, "%s", failure);
}
