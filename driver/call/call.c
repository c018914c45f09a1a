// Each axis of each array is an equation. One that has a single unknown is solved by bisection,
// which suits any axis that only rises or only falls. Whatever was found, every axis is checked.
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

// How many unknown numbers an axis has, and the position of one of them.
static int find_unknowns(const Call *call, const Index *axis, int *position) {
  int count = 0;
  FOR_EACH (param, call->function->params)
    if (!call->origins[param_at] && indices_mention(&axis, 1, param)) {
      *position = param_at;
      count++;
    }
  return count;
}

typedef struct Equation {
  Call *call;
  const Index *axis;
  int64_t size;
  int unknown;
} Equation;

// Leaves the unknown at this value.
static bool try_value(const Equation *equation, int64_t value, int64_t *size) {
  DType type = equation->call->function->params.items[equation->unknown]->type;
  equation->call->arguments[equation->unknown].scalar = scalar_from_int(type, value);
  return evaluate(equation->call, equation->axis, size);
}

static bool is_solution(const Equation *equation, int64_t value) {
  int64_t size = 0;
  return try_value(equation, value, &size) && size == equation->size;
}

typedef enum Solutions { NO_SOLUTION, ONE_SOLUTION, MANY_SOLUTIONS } Solutions;

// If there is one solution, leaves the unknown at it.
static Solutions solve(const Equation *equation) {
  const Var *symbol = equation->call->function->params.items[equation->unknown]->symbol;
  int64_t limit = symbol->index->range.high;
  limit = limit < MAX_DIMENSION ? limit : MAX_DIMENSION;
  int64_t size = 0;
  try_value(equation, 0, &size);
  bool must_rise = size < equation->size;
  int64_t low = 0, high = size == equation->size ? 0 : limit;
  while (low < high) {
    int64_t middle = low + (high - low) / 2;
    bool falls_short = try_value(equation, middle, &size) &&
                       (must_rise ? size < equation->size : size > equation->size);
    if (falls_short)
      low = middle + 1;
    else
      high = middle;
  }
  bool has_second = low < limit && is_solution(equation, low + 1);
  return !is_solution(equation, low) ? NO_SOLUTION : has_second ? MANY_SOLUTIONS : ONE_SOLUTION;
}

// Says whether anything was learnt.
static bool solve_tensor(Call *call, const Param *param, const Array *array) {
  bool learnt = false;
  for (int i = 0; i < array->rank; i++) {
    Equation equation = {.call = call, .axis = param->tensor->shape[i], .size = array->shape[i]};
    if (find_unknowns(call, equation.axis, &equation.unknown) != 1 ||
        solve(&equation) != ONE_SOLUTION)
      continue;
    call->origins[equation.unknown] =
        arena_format(call->function->ir->arena, "axis %d of '%s'", i, param->name);
    learnt = true;
  }
  return learnt;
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

_Noreturn static void reject(const Call *call, int position, const char *detail,
                             Diagnostics *diagnostics) {
  const Param *param = call->function->params.items[position];
  Array array = array_for_caller(param, *call->arrays[position]);
  fail(diagnostics, param->position, "'%s' is %s, but %s takes %s%s", param->name,
       array_type_text(diagnostics->arena, &array), function_name(call->function),
       tensor_type_text(param_public_tensor(param)), detail);
}

static void check_axes(Call *call, int position, Diagnostics *diagnostics) {
  const Param *param = call->function->params.items[position];
  for (int i = 0; i < param->tensor->rank; i++) {
    Equation equation = {call, param->tensor->shape[i], call->arrays[position]->shape[i], 0};
    int unknowns = find_unknowns(call, equation.axis, &equation.unknown);
    int64_t size = 0;
    if (unknowns == 0 && !(evaluate(call, equation.axis, &size) && size == equation.size))
      reject(call, position, call_numbers_text(call, param), diagnostics);
    if (unknowns == 1 && solve(&equation) == NO_SOLUTION)
      reject(call, position,
             arena_format(diagnostics->arena, "%s, and no %s makes %s equal %" PRId64,
                          call_numbers_text(call, param),
                          call->function->params.items[equation.unknown]->name,
                          index_text(equation.axis), equation.size),
             diagnostics);
  }
}

// Whether a dimension shapes any tensor but an optional input that was left out.
static bool is_needed(const Call *call, const Param *dimension) {
  FOR_EACH (param, call->function->params)
    if (param->tensor && (call->arrays[param_at] || !param->present || param_is_written(param)) &&
        indices_mention(param->tensor->shape, param->tensor->rank, dimension))
      return true;
  return false;
}

static void settle_dimensions(Call *call, Diagnostics *diagnostics) {
  Arena *arena = diagnostics->arena;
  const Param *open = NULL;
  Names others = {0};
  FOR_EACH (param, call->function->params) {
    if (param->kind != PARAM_DIMENSION || call->origins[param_at])
      continue;
    if (!is_needed(call, param)) {
      call->arguments[param_at].scalar = scalar_from_int(param->type, 0);
      call->origins[param_at] = "unused";
    } else if (open) {
      PUSH(arena, others, param->name);
    } else {
      open = param;
    }
  }
  if (open)
    fail(diagnostics, open->position,
         "the arrays do not decide the dimension %s; give it as %s=VALUE%s", open->name, open->name,
         others.count ? arena_format(arena, " (also open: %s)", names_text(arena, others, "and"))
                      : "");
}

void call_solve_shapes(Call *call, Diagnostics *diagnostics) {
  FOR_EACH (param, call->function->params)
    if (call->arrays[param_at] && call->arrays[param_at]->rank != param->tensor->rank)
      reject(call, param_at,
             arena_format(diagnostics->arena, ", which has rank %d", param_public_rank(param)),
             diagnostics);
  for (bool learnt = true; learnt;) {
    learnt = false;
    FOR_EACH (param, call->function->params)
      if (call->arrays[param_at])
        learnt |= solve_tensor(call, param, call->arrays[param_at]);
  }
  for (int i = 0; i < call->function->params.count; i++)
    if (call->arrays[i])
      check_axes(call, i, diagnostics);
  settle_dimensions(call, diagnostics);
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
