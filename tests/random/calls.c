// Sizes are drawn freely and then cut down until the call is cheap enough to interpret.
#include "tests/random/calls.h"

#include <assert.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "codegen/device.h"
#include "ir/tensor/repeat.h"
#include "tests/random/checker.h"

enum { TRIES = 40, POINTS_FOR_A_KEY = 32, RAGGED_POINTS = 24, RUBBISH = 0x5b };

static double count_points(const DrawnCall *call, const Index *extent) {
  int64_t value = RAGGED_POINTS;
  FOR_EACH (param, call->function->params)
    if (param->kind == PARAM_DIMENSION && param->symbol->index == extent)
      return fmax((double)(int64_t)call->arguments[param_at].scalar.bits, 1);
  if (!index_as_constant(extent, &value) && !extent->axes.count && !extent->has_values)
    interpret_index(call->function, call->arguments, extent, &value);
  return value > 1 ? (double)value : 1;
}

static int64_t largest_dimension(const DrawnCall *call) {
  int64_t largest = 1;
  FOR_EACH (param, call->function->params) {
    int64_t size = (int64_t)call->arguments[param_at].scalar.bits;
    largest = param->kind == PARAM_DIMENSION && size > largest ? size : largest;
  }
  return largest;
}

static double points_along(const DrawnCall *call, const Index *extent) {
  bool is_ragged = extent->axes.count || extent->has_values || index_innermost_counter(extent);
  return is_ragged ? fmax(RAGGED_POINTS, (double)largest_dimension(call))
                   : count_points(call, extent);
}

static double cost_of_stages(const DrawnCall *call, Stages stages) {
  double cost = 0;
  FOR_EACH (stage, stages) {
    Axes domain = stage->kind == STAGE_SORT ? sort_key_axes(stage) : stage_domain(stage);
    double points = stage->kind == STAGE_SORT ? POINTS_FOR_A_KEY : 1;
    FOR_EACH (axis, domain)
      points *= points_along(call, axis_extent(axis));
    const Repeat *repeat = stage->repeat;
    if (repeat && !repeat_is_once(repeat))
      points *= fmin(points_along(call, repeat->counter->end), (double)largest_dimension(call));
    cost += repeat ? points * cost_of_stages(call, repeat->stages) : points;
  }
  return cost;
}

static double cost_of(const DrawnCall *call) {
  double cost = cost_of_stages(call, call->function->stages);
  FOR_EACH (param, call->function->params)
    cost += param->tensor ? count_points(call, tensor_size(param->tensor)) : 0;
  return cost;
}

static const char *after_prefix(const char *name, const char *prefix) {
  return strncmp(name, prefix, strlen(prefix)) == 0 ? name + strlen(prefix) : NULL;
}

// Half of them lie at or beside an edge of some type.
static Scalar draw_wide(DType type, Dice *dice) {
  static const double edges[] = {0,      0.5,    1,      2.5,    0x1p7,  0x1p8,  0x1p15, 65520,
                                 0x1p16, 0x1p23, 0x1p31, 0x1p32, 0x1p52, 0x1p63, 0x1p64, INFINITY};
  if (one_in(dice, 2))
    return scalar_from_bits(type, roll_bits(dice));
  double edge = PICK(dice, edges);
  Scalar near = scalar_from_double(type, one_in(dice, 2) ? edge : -edge);
  return scalar_from_bits(type, near.bits + (uint64_t)(roll_between(dice, -2, 2) / 2));
}

static Scalar draw_scalar(const Param *param, Dice *dice, int64_t most_points) {
  if (param->kind == PARAM_ATTR && after_prefix(param->name, "wide") && one_in(dice, 2))
    return draw_wide(param->type, dice);
  if (param->kind != PARAM_DIMENSION) {
    int least = type_is_signed(param->type) && one_in(dice, 3) ? -SMALL_NUMBER : 0;
    return scalar_from_int(param->type, roll_between(dice, least, SMALL_NUMBER));
  }
  if (most_points <= TINY_CALL && one_in(dice, 2))
    return scalar_from_int(TYPE_I64, one_in(dice, 3));
  bool is_long = most_points > MOST_POINTS / 8 && one_in(dice, 3);
  return scalar_from_int(TYPE_I64, is_long ? roll_long_size(dice) : roll_size(dice));
}

static void shrink_a_dimension(const DrawnCall *call, Dice *dice) {
  int at = roll(dice, call->function->params.count);
  if (call->function->params.items[at]->kind == PARAM_DIMENSION)
    call->arguments[at].scalar.bits = (call->arguments[at].scalar.bits + 1) / 2;
}

static bool draw_scalars(const DrawnCall *call, Dice *dice, int64_t most_points) {
  FOR_EACH (param, call->function->params)
    if (!param_is_tensor(param))
      call->arguments[param_at].scalar = draw_scalar(param, dice, most_points);
  for (int i = 0; i < TRIES * call->function->params.count; i++) {
    if (cost_of(call) <= (double)most_points)
      return true;
    shrink_a_dimension(call, dice);
  }
  return false;
}

static bool meets(const DrawnCall *call, const Expr *condition) {
  Function tested = *call->function;
  tested.checks.items = &(Check){.condition = condition};
  tested.checks.count = 1;
  return !find_failed_check(&tested, call->arguments);
}

// The value of the dimension or number that `text` starts with.
static int limit_named(const DrawnCall *call, const char *text) {
  FOR_EACH (param, call->function->params) {
    const char *rest = after_prefix(text, param->name);
    if (param->kind == PARAM_DIMENSION && rest && *rest == '_')
      return (int)call->arguments[param_at].scalar.bits;
  }
  return (int)strtol(text, NULL, 10);
}

static void fill_with_positions(const Array *array, int limit, Dice *dice) {
  int count = (int)array_count(array);
  int least = type_is_signed(array->type) && one_in(dice, 4) ? -limit : 0;
  for (int i = 0; i < count; i++)
    array_set(array, i,
              scalar_from_int(array->type, limit ? roll_between(dice, least, limit - 1) : 0));
  int64_t bad[] = {limit, -limit - 1, INT32_MAX, INT64_MIN, INT64_MAX};
  if (count && one_in(dice, 8)) {
    Scalar value = scalar_from_int(array->type, PICK(dice, bad));
    array_set(array, roll(dice, count), value);
  }
}

static void fill(const DrawnCall *call, const Param *param, const Array *array, Dice *dice) {
  const char *limit = after_prefix(param->name, "below_");
  if (limit) {
    fill_with_positions(array, limit_named(call, limit), dice);
    return;
  }
  int count = (int)array_count(array);
  int least = type_is_float(array->type) || type_is_signed(array->type) ? -SMALL_NUMBER : 0;
  int most = array->type == TYPE_BOOL ? 1 : SMALL_NUMBER;
  bool is_wide = after_prefix(param->name, "wide");
  for (int i = 0; i < count; i++)
    array_set(array, i,
              is_wide ? draw_wide(array->type, dice)
                      : scalar_from_int(array->type, roll_between(dice, least, most)));
  if (count && type_is_float(array->type) && one_in(dice, 12))
    array_set(array, roll(dice, count), scalar_from_double(array->type, NAN));
}

static void draw_tensor(const DrawnCall *call, int at, Dice *dice) {
  const Param *param = call->function->params.items[at];
  int64_t shape[MAX_RANK];
  for (int i = 0; i < param->tensor->rank; i++) {
    interpret_index(call->function, call->arguments, param->tensor->shape[i], &shape[i]);
    shape[i] = shape[i] < 0 ? 0 : shape[i];
  }
  Array *array = &call->arrays[at];
  *array = array_create(call->function->ir->arena, param->type, param->tensor->rank, shape);
  if (param->kind != PARAM_OUTPUT)
    fill(call, param, array, dice);
  bool is_null = (param->present || !array_count(array)) && one_in(dice, 2);
  call->arguments[at].data = is_null ? NULL : array->data;
}

bool draw_call(const Function *function, Dice *dice, int64_t most_points, DrawnCall *call) {
  Arena *arena = function->ir->arena;
  *call = (DrawnCall){function, NEW_ARRAY(arena, Argument, function->params.count),
                      NEW_ARRAY(arena, Array, function->params.count)};
  const Expr *guard = function->guards.count && !one_in(dice, 3)
                          ? PICK_FROM(dice, function->guards).condition
                          : NULL;
  int tries = one_in(dice, 8) ? 1 : TRIES;
  do {
    if (!draw_scalars(call, dice, most_points))
      return false;
  } while (--tries &&
           (find_failed_check(function, call->arguments) || (guard && !meets(call, guard))));
  FOR_EACH (param, function->params)
    if (param_is_tensor(param))
      draw_tensor(call, param_at, dice);
  return true;
}

DrawnCall *call_with_sizes(const Function *function, Dice *dice, const int64_t *sizes) {
  Arena *arena = function->ir->arena;
  DrawnCall *call = NEW(arena, DrawnCall);
  *call = (DrawnCall){function, NEW_ARRAY(arena, Argument, function->params.count),
                      NEW_ARRAY(arena, Array, function->params.count)};
  FOR_EACH (param, function->params)
    if (param->kind == PARAM_DIMENSION)
      call->arguments[param_at].scalar = scalar_from_int(TYPE_I64, *sizes++);
  FOR_EACH (param, function->params)
    if (param_is_tensor(param))
      draw_tensor(call, param_at, dice);
  return call;
}

const char *call_text(const DrawnCall *call) {
  Text text = {.arena = call->function->ir->arena};
  FOR_EACH (param, call->function->params) {
    Argument argument = call->arguments[param_at];
    if (!param_is_tensor(param)) {
      text_format(&text, " %s=", param->name);
      scalar_print(argument.scalar, &text);
    } else if (!argument.data) {
      text_format(&text, " %s=NULL", param->name);
    }
  }
  return text_string(&text);
}

Fenced fenced_create(size_t bytes, Edge edge) {
  size_t page = (size_t)sysconf(_SC_PAGESIZE);
  size_t inside = (bytes + page - 1) / page * page;
  int zeros = open("/dev/zero", O_RDWR);
  char *mapping = mmap(NULL, inside + 2 * page, PROT_NONE, MAP_PRIVATE, zeros, 0);
  assert(mapping != MAP_FAILED);
  close(zeros);
  mprotect(mapping + page, inside, PROT_READ | PROT_WRITE);
  memset(mapping + page, RUBBISH, inside);
  return (Fenced){mapping + page + (edge == AT_END ? inside - bytes : 0), mapping,
                  inside + 2 * page};
}

void fenced_destroy(Fenced fenced) {
  if (fenced.mapping)
    munmap(fenced.mapping, fenced.mapped);
}

static void make_read_only(Fenced fenced) {
  size_t page = (size_t)sysconf(_SC_PAGESIZE);
  mprotect(fenced.mapping + page, fenced.mapped - 2 * page, PROT_READ);
}

Run run_create(const DrawnCall *call, Edge edge) {
  Arena *arena = call->function->ir->arena;
  int count = call->function->params.count;
  Run run = {.call = call,
             .arguments = arena_copy(arena, call->arguments, sizeof(Argument) * (size_t)count),
             .memory = NEW_ARRAY(arena, Fenced, count)};
  FOR_EACH (param, call->function->params) {
    const Array *array = &call->arrays[param_at];
    if (!call->arguments[param_at].data)
      continue;
    Fenced fenced = run.memory[param_at] = fenced_create(array_bytes(array), edge);
    run.arguments[param_at].data = fenced.data;
    if (param->kind != PARAM_OUTPUT)
      memcpy(fenced.data, array->data, array_bytes(array));
    if (param->kind == PARAM_INPUT)
      make_read_only(fenced);
  }
  return run;
}

Array run_result(const Run *run, int param) {
  Array array = run->call->arrays[param];
  array.data = run->arguments[param].data;
  return array;
}

int run_on_gpu(Run *run, const Jit *jit, const Unit *unit) {
  const Function *function = run->call->function;
  size_t *bytes = NEW_ARRAY(function->ir->arena, size_t, function->params.count);
  FOR_EACH (param, function->params)
    bytes[param_at] = param_is_tensor(param) ? array_bytes(&run->call->arrays[param_at]) : 0;
  return run->status = device_call(jit, unit, run->arguments, bytes, NULL);
}

void run_destroy(Run run) {
  for (int i = 0; i < run.call->function->params.count; i++)
    fenced_destroy(run.memory[i]);
}
