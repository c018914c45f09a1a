// What a `schedule:` does to the kernels of an op, and what is said where it cannot hold. That the
// results stay the same is tested in random/schedules.c.
#include <string.h>

#include "tests/support/process.h"

// Line 4 has the schedule.
static Outcome compile(const char *target, const char *body, const char *schedule) {
  write_file("f.yaml", FORMAT("include: [std, helpers.yaml]\nops:\n  f:\n    schedule: %s\n"
                              "    inputs: {x: 'f32[M, N]', w: 'f32[N, N]', ids: 'i64[M]'}\n"
                              "    outputs: [y]\n    body: \"%s\"\n",
                              schedule, body));
  write_file("helpers.yaml", "ops:\n  doubled:\n    inputs: {x: f32}\n    outputs: [y]\n"
                             "    body: t = x + x; y = -t\n    schedule: {t: store, y: store}\n");
  return KILN("opt", "f.yaml", "--target", target, "--stop-after", "plan");
}

static const char *planned_for(const char *target, const char *body, const char *schedule) {
  Outcome outcome = compile(target, body, schedule);
  EXPECT_SUCCESS(outcome);
  EXPECT_STRING(outcome.err, "");
  return outcome.out;
}

static const char *planned(const char *body, const char *schedule) {
  return planned_for("x86-64-v3", body, schedule);
}

static int count(const char *text, const char *part) {
  const char *at = strstr(text, part);
  return at ? 1 + count(at + 1, part) : 0;
}

static int temporaries(const char *body, const char *schedule) {
  return count(planned(body, schedule), "temporary ");
}

static const char stencil[] = "t = exp(sin(x)); y = t[2:] + t[1:-1] + t[:-2]";

static void values_are_stored_or_inlined(void) {
  EXPECT_INT(temporaries("t = x + 1; y = t * x", "{}"), 0);
  EXPECT_INT(temporaries("t = x + 1; y = t * x", "{t: store}"), 1);
  EXPECT(count(planned(stencil, "{}"), "map t"));
  EXPECT(!count(planned(stencil, "{t: inline}"), "map t"));
  EXPECT_INT(temporaries(stencil, "{t: store}"), 1);
  EXPECT_INT(temporaries(stencil, "{t: inline}"), 0);
  EXPECT_INT(temporaries("t = x; y = t + 1", "{t: store}"), 1);
  EXPECT_INT(temporaries("y = x + 1", "{y: store}"), 0);
}

static void a_name_stands_for_its_last_assignment(void) {
  const char *text = planned("t = x + 1; t = t[0]; y = t * x", "{t: store}");
  EXPECT_INT(count(text, "temporary "), 1);
  EXPECT_CONTAINS(text, "temporary t: f32[N]");
}

static void a_called_op_keeps_its_schedule_unless_the_caller_steers_its_result(void) {
  EXPECT_INT(temporaries("h = doubled(x); y = h * x", "{}"), 2);
  EXPECT_INT(temporaries("h = doubled(x); y = h * x", "{h: inline}"), 1);
}

static void a_producer_gets_a_window_in_each_block(void) {
  const char *text = planned(stencil, "{t: {compute_at: y.0}, y: {tile: {0: 16}}}");
  EXPECT_LACKS(text, "temporary");
  EXPECT_CONTAINS(text, "min(18, M), N]");
  EXPECT_CONTAINS(text, "parallel chunk");
  EXPECT_INT(temporaries(stencil, "{t: {compute_at: y}}"), 0);
  EXPECT_CONTAINS(planned("t = exp(x); y = sum(t[1:] * t[:-1], 1)", "{t: {compute_at: y}}"),
                  "min(17, M), N]");
}

// The loops of the first kernel, from the outermost, have these pieces of lines.
static void expect_loops(const char *body, const char *schedule, const char *const *parts) {
  const char *text = strstr(planned(body, schedule), "loops work");
  for (const char *at = text; at && *parts; parts++)
    EXPECT_THAT((at = strstr(at, *parts)) != NULL, "%s lacks '%s' in\n%s", schedule, *parts, text);
}

#define EXPECT_LOOPS(body, schedule, ...)                                                          \
  expect_loops(body, schedule, (const char *const[]){__VA_ARGS__, NULL})

static const char product[] = "y[i, j] = maximum(sum(x[i, k] * w[k, j] for k in range(N)), 0)";

static void a_map_has_the_loops_that_are_asked_for(void) {
  EXPECT_LOOPS("y[i, j] = x[i, j] + 1",
               "{y: {tile: {i: 12, j: 96}, order: [j, i], parallel: i, vectorize: {j: 16}, "
               "unroll: {i: 3}}}",
               "parallel i step 12", "serial j step 96", "serial j step 16", "serial i step 3",
               "unrolled i", "lanes j step 8");
  EXPECT_LOOPS("y = x + 1", "{y: {vectorize: {0: 4}}}", "lanes i step 4");
  EXPECT_LACKS(planned("y = x + 1", "{y: {parallel: []}}"), "parallel i");
}

static void a_product_keeps_its_register_tiles_where_they_obey(void) {
  static const char schedule[] =
      "{y: {tile: {i: 48, j: 128, k: 128}, vectorize: {j: 16}, unroll: {i: 4}, parallel: j}}";
  EXPECT_LOOPS(product, schedule, "parallel j step 128", "serial i step 48", "serial k step 128",
               "serial i step 4", "serial j step 16", "accumulator partial", "unrolled i",
               "lanes j");
  EXPECT_LOOPS(product, "{y: {order: [i, k, j], vectorize: j}}", "serial k step 1", "serial j",
               "lanes j");
  EXPECT_LOOPS("y = x @ w", "{y: {vectorize: 2}}", "lanes k");
}

static void a_row_stays_fused_unless_it_is_tiled(void) {
  static const char body[] = "y = x / sum(x, axis=1, keepdims=True)";
  EXPECT_INT(temporaries(body, "{y: {vectorize: {-1: 16}, parallel: 0}}"), 0);
  EXPECT(temporaries(body, "{y: {tile: {1: 64}}}") > 0);
}

static void a_call_is_steered_through_its_reshape(void) {
  EXPECT_LOOPS("y = relu(conv2d(x[None, None], w[:, None, None, :3]))",
               "{y: {vectorize: {1: 16}, unroll: {3: 4}}}", "step 16", "unrolled j", "lanes o");
  EXPECT_INT(temporaries("y = conv2d(x[None, None], w[:, None, None, :3])", "{y: {vectorize: 3}}"),
             0);
}

static void a_value_with_a_layout_is_stored_in_that_order(void) {
  static const char body[] = "t[i, j] = exp(x[i, j]); y[i, j] = t[i, j] + 1";
  EXPECT_CONTAINS(planned(body, "{t: {layout: [j, i]}}"), "t[M * j + i] = ");
  EXPECT_CONTAINS(planned_for("sm_80", body, "{t: {layout: [i]}}"), "t[M * j + i] = ");
  EXPECT_INT(temporaries(body, "{t: {layout: [i, j]}}"), 1);
}

static void explain_counts_each_block_and_halo(void) {
  write_file("g.yaml", "ops:\n  g:\n    inputs: {x: 'f32[101]'}\n    outputs: [y]\n"
                       "    body: t = x * x; y = t[1:] + t[:-1]\n"
                       "    schedule: {t: {compute_at: y}, y: {tile: {0: 7}}}\n");
  EXPECT_CONTAINS(KILN("explain", "g.yaml").out, FORMAT("operations    %d\n", 100 + 15 * 8));
}

// What is found depends on the clock, but it must hold whatever it is.
static void what_the_tuner_prints_can_be_pasted(void) {
  static const char op[] = "include: std\nops:\n  g:\n    outputs: [y]\n"
                           "    inputs: {x: 'f32[2, 8, 18, 18]', w: 'f32[16, 8, 3, 3]'}\n"
                           "    body: h = relu(conv2d(x, w)); y = u8(h[::-1]) + 1\n";
  write_file("g.yaml", op);
  Outcome found = KILN("tune", "g.yaml", "--op", "g", "--schedule", "--budget", "0.01");
  EXPECT_CONTAINS(found.out, "\n  h:\n    cpu:\n");
  Text pasted = {.arena = test_arena()};
  text_format(&pasted, "%s    ", op);
  for (const char *at = found.out; *at; at++)
    *at == '\n' ? text_put(&pasted, "\n    ") : text_append(&pasted, at, 1);
  write_file("g.yaml", text_string(&pasted));
  EXPECT_SUCCESS(KILN("opt", "g.yaml", "--op", "g", "--stop-after", "plan"));
}

static void each_kind_of_target_has_its_own_directives(void) {
  static const char both[] = "{t: {cpu: {compute_at: y}, gpu: store}}";
  EXPECT_INT(temporaries(stencil, both), 0);
  EXPECT_CONTAINS(planned_for("sm_80", stencil, both), "temporary t");
  EXPECT_LACKS(planned_for("sm_80", stencil, "{t: inline}"), "temporary");
  Outcome outcome = compile("sm_80", stencil, "{t: {compute_at: y}}");
  EXPECT_SUCCESS(outcome);
  EXPECT_CONTAINS(outcome.err, "f.yaml:4:20: warning: on a GPU kiln chooses the loops itself");
  EXPECT_STATUS(compile("sm_80", stencil, "{t: {gpu: {compute_at: y}}}"), 1);
}

static void sizes_may_use_generics_and_gradients_are_left_alone(void) {
  write_file("g.yaml", "ops:\n  g:\n    generic: {B: [8, 24]}\n    inputs: {x: 'f32[N]'}\n"
                       "    outputs: [y]\n    grad: [x]\n    body: t = exp(x); y = t[1:] * t[:-1]\n"
                       "    schedule: {t: {compute_at: y}, y: {tile: {0: 2 * B}}}\n");
  EXPECT_CONTAINS(KILN("opt", "g.yaml", "--op", "g_24", "--passes", "inline").out, "size 48");
  Outcome gradient = KILN("opt", "g.yaml", "--op", "g_grad_24", "--passes", "inline");
  EXPECT_SUCCESS(gradient);
  EXPECT_LACKS(gradient.out, "schedule");
}

// `$` marks where the message points.
static const struct {
  const char *body, *schedule, *message;
} refusals[] = {
    {"blur = x + 1; y = -blur", "{$blurr: store}", "no value 'blurr'; did you mean 'blur'?"},
    {"y = -x", "{$x: store}", "the body never assigns 'x'"},
    {"y = -x", "{y: $stroe}", "did you mean 'store'?"},
    {"y = -x", "{y: {store: $false}}", "leave the key out"},
    {"y = -x", "{y: {store: true, $inline: true}}", "cannot have both"},
    {"n = M + 1; y = x * n", "{n: $store}", "only tensors can be steered"},
    {"t = x @ w; y = t + t[0]", "{t: $inline}", "'t' cannot be inlined, as it reduces over"},
    {"t = cumsum(x, 0); y = -t", "{t: $inline}", "each element needs the one before"},
    {"y = -x", "{y: {vectorize: {1: $12}}}", "a power of two"},
    {"y = -x", "{y: {vectorize: 1, unroll: {$-1: 2}}}", "this axis is in the lanes"},
    {"y = -x", "{y: {order: [0, $-2]}}", "named twice"},
    {product, "{y: {parallel: $k}}", "gathers its terms along it"},
    {product, "{y: {tile: {$l: 8}}}", "has no axis 'l'; it has i, j and k"},
    {"y = cumsum(x, 1)", "{y: {$vectorize: 1}}",
     "each element along that axis needs the one before"},
    {"y: f32[M, N]; y[ids[i], j] += x[i, j]", "{y: {$parallel: i}}", "may meet"},
    {"y[i] = sum(x[i, k] for k in range(min(i, N)))", "{y: {$order: [k, i]}}", "range of"},
    {"y = -x", "{y: {$layout: [1, 0]}}", "it is an argument"},
    {"t = cumsum(x, 0); y = -t", "{t: {$layout: [1, 0]}}", "only a map or a reduction"},
    {product, "{y: {layout: [$k, i]}}", "gathers its terms along it"},
    {"t = exp(x); y = sum(t)", "{t: {$compute_at: y}}", "'y' has no axes"},
    {stencil, "{t: {$compute_at: z}}", "no value 'z'"},
    {stencil, "{t: {$compute_at: t}}", "inside its own loops"},
    {stencil, "{t: {compute_at: $y.i}}", "'y' has no axis 'i'; it has 0 and 1"},
    {stencil, "{t: {compute_at: y}, y: {tile: {0: $0}}}", "from 1 to 4096"},
    {stencil, "{t: {$compute_at: y}, y: inline}", "'y' is inlined"},
    {"t = exp(x); y = t @ w", "{t: {compute_at: $y.2}}", "gathers its terms along it"},
    {"t = exp(x); y = t[ids]", "{t: {$compute_at: y}}", "may read it anywhere along"},
    {"t = exp(x); u = t[::-1]; y = u + t[0]", "{t: {$compute_at: u}}", "needs it too"},
    {"t = sort(x); y = t[::-1]; z = -t", "{t: {$compute_at: z}}", "is not read by that"},
    {"t = exp(x); u = t[::-1]; y = u[::-1]", "{t: {$compute_at: y}, u: store}",
     "'u' of line 7 is to be stored"},
    {"t = exp(x); u = sin(x); y = t + u", "{t: {compute_at: y.0}, u: {$compute_at: y.1}}",
     "all must share one"},
};

static void what_cannot_hold_is_a_located_error(void) {
  for (int i = 0; i < COUNT_OF(refusals); i++) {
    const char *marked = refusals[i].schedule;
    int at = (int)strcspn(marked, "$");
    Outcome outcome =
        compile("x86-64-v3", refusals[i].body, FORMAT("%.*s%s", at, marked, marked + at + 1));
    EXPECT_STATUS(outcome, 1);
    EXPECT_CONTAINS(outcome.err,
                    FORMAT("f.yaml:4:%d: error: ", at + 1 + (int)strlen("    schedule: ")));
    EXPECT_CONTAINS(outcome.err, refusals[i].message);
  }
}

TEST_MAIN(TEST(values_are_stored_or_inlined), TEST(a_name_stands_for_its_last_assignment),
          TEST(a_called_op_keeps_its_schedule_unless_the_caller_steers_its_result),
          TEST(a_producer_gets_a_window_in_each_block),
          TEST(a_map_has_the_loops_that_are_asked_for),
          TEST(a_product_keeps_its_register_tiles_where_they_obey),
          TEST(a_row_stays_fused_unless_it_is_tiled), TEST(a_call_is_steered_through_its_reshape),
          TEST(a_value_with_a_layout_is_stored_in_that_order),
          TEST(explain_counts_each_block_and_halo), TEST(what_the_tuner_prints_can_be_pasted),
          TEST(each_kind_of_target_has_its_own_directives),
          TEST(sizes_may_use_generics_and_gradients_are_left_alone),
          TEST(what_cannot_hold_is_a_located_error))
