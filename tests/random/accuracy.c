// Adding 0.1 to itself rounds the same way again and again, so it is the worst case for a sum.
#include "tests/random/accuracy.h"

#include <math.h>

#include "codegen/device.h"
#include "driver/compile/load.h"
#include "tests/random/build.h"
#include "tests/support/harness.h"

enum { AXES = 3, MOST_OUTPUTS = 2 };

// `body` computes `a`, and perhaps `b`, from x: f32[L, M, N].
typedef struct Case {
  const char *outputs, *body;
  int64_t sizes[AXES];
  double answers[MOST_OUTPUTS];
} Case;

static Array create_array(const Function *function, const Argument *arguments, const Param *param) {
  int64_t count = 0;
  interpret_index(function, arguments, tensor_size(param->tensor), &count);
  return array_create(function->ir->arena, TYPE_F32, 1, &count);
}

static double worst_error(const Array *result, double answer) {
  double worst = 0;
  for (int64_t i = 0; i < array_count(result); i++) {
    double error = fabs(((const float *)result->data)[i] / answer - 1);
    worst = error <= worst ? worst : isnan(error) ? INFINITY : error;
  }
  return worst;
}

// The GPU is a small one, so that each of its threads has a long sum to make.
static Target target_at(int level) {
  Target target;
  if (level != GPU_LEVEL || !target_from_name("sm_80", &target))
    return runnable_target(level);
  target.largest_thread_block = 64;
  target.busy_threads = 256;
  return target;
}

// The level 0 is the interpreter.
static void check_at_level(const Case *test, float (*element)(int64_t position), int level) {
  Diagnostics diagnostics = {.arena = arena_create()};
  const char *yaml = arena_format(
      diagnostics.arena, "ops: {sums: {inputs: {x: 'f32[L, M, N]'}, outputs: [%s], body: \"%s\"}}",
      test->outputs, test->body);
  Function *function = read_function(yaml, &diagnostics);
  Unit *unit = function && level
                   ? lower_function(function, target_at(level), (Variation){.skips_text = true})
                   : NULL;
  Jit *jit = unit ? load_lowered((Units){&unit, 1, 0}, NULL, NULL, &diagnostics) : NULL;
  REQUIRE(level ? jit != NULL : function != NULL);
  int tensors = function->params.count - AXES;
  Argument arguments[1 + MOST_OUTPUTS + AXES] = {0};
  Array arrays[1 + MOST_OUTPUTS] = {0};
  size_t bytes[COUNT_OF(arguments)] = {0};
  for (int i = 0; i < AXES; i++)
    arguments[tensors + i].scalar = scalar_from_int(TYPE_I64, test->sizes[i]);
  for (int i = 0; i < tensors; i++) {
    arrays[i] = create_array(function, arguments, function->params.items[i]);
    arguments[i].data = arrays[i].data;
    bytes[i] = array_bytes(&arrays[i]);
  }
  for (int64_t i = array_count(&arrays[0]) - 1; i >= 0; i--)
    ((float *)arguments[0].data)[i] = element(i);
  kiln_context alone = {sizeof(kiln_context), .threads = 1};
  EXPECT_INT(!level               ? interpret(function, arguments)
             : level == GPU_LEVEL ? device_call(jit, unit, arguments, bytes, NULL)
                                  : jit_call(jit, unit, arguments, &alone),
             KILN_OK);
  for (int i = 1; i < tensors; i++) {
    double error = worst_error(&arrays[i], test->answers[i - 1]);
    EXPECT_THAT(error <= 1e-5, "output %d of '%s' on [%d, %d, %d] errs by %g at level %d", i,
                test->body, (int)test->sizes[0], (int)test->sizes[1], (int)test->sizes[2], error,
                level);
  }
  if (jit)
    jit_destroy(jit);
  arena_destroy(diagnostics.arena);
}

static void check_cases(const Case *cases, int count, float (*element)(int64_t position)) {
  static const int levels[] = {1, 3, 4, GPU_LEVEL}; // one for each width of vector
  for (int i = 0; i < count; i++)
    for (int j = 0; j < COUNT_OF(levels); j++)
      check_at_level(&cases[i], element, levels[j]);
}

static float one_tenth(int64_t position) {
  (void)position;
  return 0.1F;
}

void long_sums_are_accurate(void) {
  static const Case cases[] = {
      {"a", "a = sum(x, axis=2)", {1, 2, 2000000}, {200000}},
      {"a", "a = sum(x, axis=0)", {200000, 1, 19}, {20000}},
      {"a", "a = sum(x, axis=0)", {2000000, 1, 1}, {200000}},
      {"a", "a = sum(x, axis=1)", {2, 100000, 19}, {10000}},
      {"a", "a = sum(x, axis=(0, 2))", {1000, 2, 1000}, {100000}},
      {"a", "a = sum(x, axis=(0, 2))", {300000, 2, 3}, {90000}},
      {"a", "a = sum(x)", {100, 200, 150}, {300000}},
      {"a", "a[i] += x[i, j, k]", {2, 3, 1000000}, {300000}},
      {"a", "a = sum(x.T[::2])", {5, 1000, 600}, {150000}},
      {"a", "a = sum(x[:, ::2, 1:], axis=(1, 2))", {2, 400000, 4}, {60000}},
      {"a", "a = mean(x * x, axis=1)", {1, 100000, 9}, {0.01}},
      {"a, b", "a = sum(x, axis=2)\\nb = sum(x, axis=(0, 1))", {2, 50000, 30}, {3, 10000}},
      {"a, b", "a = sum(x, axis=2)\\nb = sum(x, axis=1)", {1, 30, 100000}, {10000, 3}},
      {"a, b", "a = sum(x, axis=2)\\nb = sum(x)", {1, 2000, 2000}, {200, 400000}},
      {"a", "a = x / sum(x, axis=1, keepdims=True)", {1, 100000, 9}, {1e-5}},
      {"a",
       "a[i] = sum(x[i, j, k] for j in range(M) for k in range(min(j + 1, N)))",
       {2, 1000, 1000},
       {50050}},
      {"a",
       "a = sum(x[:, :, :3][:, None, :, 0] * x[None, :, :, 1], axis=2)",
       {5, 100000, 3},
       {1000}},
  };
  check_cases(cases, COUNT_OF(cases), one_tenth);
}

// Each `a` is the last sum, or what the scatter leaves in its crowded elements.
void running_and_scattered_sums_are_accurate(void) {
  static const Case cases[] = {
      {"a", "a = cumsum(x)[-1:]", {1, 1, 400000}, {40000}},
      {"a", "a = cumsum(x, axis=2)[:, :, -1]", {1, 9, 30000}, {3000}},
      {"a", "a = cumsum(x, axis=0)[-1]", {20000, 1, 19}, {2000}},
      {"a", "a = cumsum(x, axis=1) / arange(1, M + 1)[:, None]", {2, 20000, 3}, {0.1}},
      {"a, b", "a = cumsum(x, axis=2)[:, :, -1]\nb = sum(x, axis=2)", {1, 2, 50000}, {5000, 5000}},
      {"a", "a: f32[2]\na[i64(x[i, j, k]) + k % 2] += x[i, j, k]", {1, 1, 200000}, {10000}},
      {"a",
       "h: f32[2, N]\nh[i64(x[i, j, 0]), k] -= 2 * x[i, j, k]\na = -h[0]",
       {1, 20000, 9},
       {4000}},
      {"a", "h: f32[9 * N]\nh[i64(x[i, j, k])] += x[i, j, k]\na = h[:1]", {1, 1, 30000}, {3000}},
      {"a",
       "h: f32[M + 1, N]\nh[max(j - 9999, 0), k] += x[i, j, k]\na = h[0] * h[1]",
       {1, 10200, 9},
       {100}},
      {"a",
       "h: f32[M // 8, N]\nif k > 0: h[max(j - 9999, 0), k] += x[i, j, k]\na = h[0, 1:] * h[1, 1:]",
       {1, 10200, 9},
       {100}},
      {"a",
       "a: f32[1]\na[i64(x[i, j, k])] = x[i, j, k] + (a[i64(x[i, j, k])] if k % 2 else "
       "a[i64(x[i, j, k])] + x[i, j, k])",
       {1, 1, 40000},
       {6000}},
  };
  check_cases(cases, COUNT_OF(cases), one_tenth);
  for (int i = 0; i < COUNT_OF(cases); i++)
    check_at_level(&cases[i], one_tenth, 0);
}

// Alternates along every axis if the inner sizes are odd, and along the last in any case.
static float about_80000(int64_t position) {
  return position % 2 ? 80001 : 79999;
}

void variance_survives_an_offset(void) {
  static const Case cases[] = {
      {"a", "a = var(x, axis=2)", {1, 3, 4096}, {1}},
      {"a", "a = var(x, axis=2)", {1, 2, 1000000}, {1}},
      {"a", "a = var(x, axis=0)", {100000, 1, 19}, {1}},
      {"a, b", "a = std(x, axis=1)\\nb = mean(x, axis=1)", {3, 50000, 5}, {1, 80000}},
      {"a", "a = var(x)", {100, 100, 100}, {1}},
  };
  check_cases(cases, COUNT_OF(cases), about_80000);
}
