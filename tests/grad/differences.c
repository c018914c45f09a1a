// Each input is moved along a random direction, and the change of the seeded outputs is compared
// with what its gradient predicts.
#include "tests/grad/differences.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "codegen/host.h"
#include "codegen/jit.h"
#include "driver/call/call.h"
#include "driver/compile/load.h"
#include "driver/compile/units.h"
#include "driver/pipeline.h"
#include "ir/tensor/verify.h"
#include "kiln/runtime.h"
#include "tests/random/dice.h"
#include "tests/support/harness.h"

enum { CALLS = 4 };

static const struct {
  const char *name, *type;
} inputs[] = {{"x", "f64[M, N]"},
              {"z", "f64[M, N]"},
              {"w", "f64[N, K]"},
              {"v", "f64[N]"},
              {"s", "f64[]"},
              {"bias", "f64[N]?"},
              {"image", "f64[K, M + 4, N + 4]"},
              {"taps", "f64[K, K, 3, 3]"},
              {"ids", "i64[K]"},
              {"at", "i64[M + 1]"}};

static bool mentions(const char *body, const char *word) {
  for (const char *at = strstr(body, word); at; at = strstr(at + 1, word))
    if ((at == body || !isalnum((unsigned char)at[-1])) &&
        !isalnum((unsigned char)at[strlen(word)]))
      return true;
  return false;
}

const char *describe_op(const char *body) {
  Text text = {.arena = test_arena()};
  Text wanted = text;
  text_put(&text, "ops:\n  f:\n    inputs:\n");
  for (int i = 0; i < COUNT_OF(inputs); i++) {
    if (i && !mentions(body, inputs[i].name))
      continue;
    text_format(&text, "      %s: %s\n", inputs[i].name, inputs[i].type);
    if (inputs[i].type[0] == 'f')
      text_format(&wanted, "%s%s", i ? ", " : "", inputs[i].name);
  }
  if (mentions(body, "old")) {
    text_put(&text, "    inouts:\n      old: f64[M, N]\n");
    text_put(&wanted, ", old");
  }
  text_format(&text, "    outputs: [y]\n    grad: [%s]\n    body: |\n      ", text_string(&wanted));
  for (const char *at = body; *at; at++)
    text_format(&text, "%c%s", *at, *at == '\n' ? "      " : "");
  text_put(&text, "\ninclude: [std]\n");
  return text_string(&text);
}

typedef struct Checker {
  const char *body;
  uint64_t seed;
  Engine engine;
  Dice dice;
  Function *forward, *gradient;
  const Unit *unit;
  Jit *jit;          // NULL if the gradient is interpreted
  Map sizes, arrays; // by name; an absent tensor has no array
} Checker;

static double roll_real(Dice *dice) {
  return ldexp((double)(roll_bits(dice) >> 11), -52) - 1;
}

// Gives the tensors no data yet.
static Call start_call(const Checker *checker, Function *function) {
  Call call = call_create(function);
  FOR_EACH (param, function->params)
    if (!param->tensor) {
      call.arguments[param_at].scalar =
          *(const Scalar *)map_get_named(&checker->sizes, param->name);
      call.origins[param_at] = "given";
    }
  return call;
}

static Array *make_array(const Call *call, const Param *param) {
  Array shape;
  REQUIRE(call_shape_of(call, param, &shape));
  shape = array_create(test_arena(), shape.type, shape.rank, shape.shape);
  return arena_copy(test_arena(), &shape, sizeof shape);
}

static int size_of(const Checker *checker, const char *name) {
  return (int)((const Scalar *)map_get_named(&checker->sizes, name))->bits;
}

static void fill(Checker *checker, const Array *array, const char *name) {
  int rows = size_of(checker, "M");
  int columns = size_of(checker, "N");
  int rising = 0;
  for (int64_t i = 0; i < array_count(array); i++) {
    rising += roll(&checker->dice, columns - rising + 1) / 2;
    int position = roll(&checker->dice, rows < columns ? rows : columns);
    array_set(array, i,
              array->type == TYPE_F64
                  ? scalar_from_double(TYPE_F64, roll_real(&checker->dice))
                  : scalar_from_int(TYPE_I64, *name == 'a' ? rising : position));
  }
}

// M, N and K, and as yet no arrays.
static void set_sizes(Checker *checker, const int *sizes) {
  static const char *const dimensions[] = {"M", "N", "K"};
  checker->sizes = checker->arrays = (Map){.arena = test_arena()};
  for (int i = 0; i < COUNT_OF(dimensions); i++) {
    Scalar size = scalar_from_int(TYPE_I64, sizes[i]);
    map_put_named(&checker->sizes, dimensions[i], arena_copy(test_arena(), &size, sizeof size));
  }
}

// The first call has every tensor, and the last may have sizes that fill a vector. K may be 0.
static void draw_arguments(Checker *checker, int round) {
  int sizes[3];
  for (int i = 0; i < COUNT_OF(sizes); i++)
    sizes[i] =
        roll_between(&checker->dice, round ? i < 2 : 3, round == CALLS - 1 && i < 2 ? 19 : 6);
  set_sizes(checker, sizes);
  Call call = start_call(checker, checker->gradient);
  FOR_EACH (param, checker->gradient->params)
    if (param->tensor && !(round && param->present && one_in(&checker->dice, 4))) {
      Array *array = make_array(&call, param);
      fill(checker, array, param->name);
      map_put_named(&checker->arrays, param->name, array);
    }
}

// The call works on copies of the arrays.
static Call prepare_call(const Checker *checker, Function *function) {
  Call call = start_call(checker, function);
  FOR_EACH (param, function->params) {
    const Array *given = map_get_named(&checker->arrays, param->name);
    if (!param->tensor || (!given && param->present))
      continue;
    call.arrays[param_at] = make_array(&call, param);
    call.arguments[param_at].data = call.arrays[param_at]->data;
    if (given)
      memcpy(call.arrays[param_at]->data, given->data, array_bytes(given));
  }
  return call;
}

static const Array *array_named(const Call *call, const char *name) {
  int at = 0;
  while (strcmp(call->function->params.items[at]->name, name) != 0)
    at++;
  return call->arrays[at];
}

static double dot(const Array *a, const Array *b) {
  long double sum = 0;
  for (int64_t i = 0; a && b && i < array_count(a); i++)
    sum += ((const double *)a->data)[i] * ((const double *)b->data)[i];
  return (double)sum;
}

static double loss_after(const Checker *checker, const char *input, const Array *direction,
                         double step) {
  Call call = prepare_call(checker, checker->forward);
  const Array *moved = array_named(&call, input);
  for (int64_t i = 0; moved && i < array_count(moved); i++)
    ((double *)moved->data)[i] += step * ((const double *)direction->data)[i];
  REQUIRE(interpret(checker->forward, call.arguments) == KILN_OK);
  return dot(array_named(&call, "y"), map_get_named(&checker->arrays, "d_y"));
}

static void compare_with_differences(Checker *checker, const Call *call) {
  const double step = 1e-6;
  FOR_EACH (param, call->function->params) {
    if (param->kind != PARAM_OUTPUT || !call->arrays[param_at])
      continue;
    const char *input = param->name + strlen("d_");
    Array *direction = make_array(call, param);
    fill(checker, direction, input);
    double rise = loss_after(checker, input, direction, step);
    double wanted = (rise - loss_after(checker, input, direction, -step)) / (2 * step);
    double found = dot(call->arrays[param_at], direction);
    EXPECT_THAT(fabs(found - wanted) <= 1e-6 * (1 + fabs(wanted) + fabs(rise)),
                "seed %d, M = %d, N = %d, K = %d: %s gives %.9g, not %.9g, for\n%s",
                (int)checker->seed, size_of(checker, "M"), size_of(checker, "N"),
                size_of(checker, "K"), param->name, found, wanted, checker->body);
  }
}

// Passes change a function, so it is read again.
static void compile_gradient(Checker *checker, Pipeline *pipeline, Names paths) {
  Functions functions = loader_read(&pipeline->loader, paths);
  Target host = host_target();
  Units units = pipeline_make_units(pipeline, (Functions){&functions.items[1], 1, 0}, "test",
                                    (Targets){&host, 1, 0});
  pipeline->manager.verify_each = true;
  passes_lower(&pipeline->manager, units, pipeline->diagnostics);
  checker->unit = units.items[0];
  checker->jit = load_lowered(units, NULL, NULL, pipeline->diagnostics);
}

static void read_functions(void *state) {
  Checker *checker = state;
  const char *path = "f.yaml";
  write_file(path, describe_op(checker->body));
  Pipeline pipeline = pipeline_create(test_diagnostics());
  Functions functions = loader_read(&pipeline.loader, (Names){&path, 1, 0});
  checker->forward = functions.items[0];
  checker->gradient = functions.items[1];
  if (function_verify(checker->gradient) && checker->engine == COMPILED)
    compile_gradient(checker, &pipeline, (Names){&path, 1, 0});
}

static void start_checking(Checker *checker) {
  const char *messages = messages_of(read_functions, checker);
  if (*messages)
    abandon_test(HERE, "%s\nfor seed %d and\n%s", messages, (int)checker->seed, checker->body);
}

static int call_gradient(const Checker *checker, const Call *call) {
  return checker->jit ? jit_call(checker->jit, checker->unit, call->arguments, NULL)
                      : interpret(checker->gradient, call->arguments);
}

void check_gradient(const char *body, uint64_t seed, Engine engine) {
  Checker checker = {body, seed, engine, .dice = dice_create(seed)};
  start_checking(&checker);
  for (int round = 0; round < CALLS; round++) {
    draw_arguments(&checker, round);
    Call call = prepare_call(&checker, checker.gradient);
    int status = call_gradient(&checker, &call);
    int wanted = interpret(checker.forward, prepare_call(&checker, checker.forward).arguments);
    EXPECT_THAT(status == wanted && (round || status == KILN_OK),
                "seed %d: the gradient has status %d, and the op %d, for\n%s", (int)seed, status,
                wanted, body);
    if (status == KILN_OK && wanted == KILN_OK)
      compare_with_differences(&checker, &call);
  }
  if (checker.jit)
    jit_destroy(checker.jit);
}

void check_exactly(const Exact *exact, Engine engine) {
  Checker checker = {exact->body, .engine = engine};
  start_checking(&checker);
  set_sizes(&checker, (int[]){EXACT_ROWS, EXACT_COLUMNS, 2});
  Call call = start_call(&checker, checker.gradient);
  FOR_EACH (param, checker.gradient->params) {
    if (!param->tensor)
      continue;
    const Array *array = call.arrays[param_at] = make_array(&call, param);
    call.arguments[param_at].data = array->data;
    for (int64_t i = 0; array->type == TYPE_F64 && i < array_count(array); i++)
      ((double *)array->data)[i] = param_at ? 1 : exact->x[i];
  }
  EXPECT_INT(call_gradient(&checker, &call), KILN_OK);
  const double *found = array_named(&call, "d_x")->data;
  for (int i = 0; i < EXACT_SIZE; i++)
    EXPECT_THAT(found[i] == exact->d_x[i], "d_x[%d] is %g, not %g, for\n%s", i, found[i],
                exact->d_x[i], exact->body);
  if (checker.jit)
    jit_destroy(checker.jit);
}
