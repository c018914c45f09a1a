// Tests of `kiln bench`: what it counts, and the inputs that it makes up. None depends on a time.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "codegen/host.h"
#include "driver/bench/candidate.h"
#include "driver/bench/samples.h"
#include "driver/compile/units.h"
#include "driver/pipeline.h"
#include "ir/npy.h"
#include "tests/support/process.h"

#define BENCH(...) KILN("bench", "k.yaml", "--seconds=0.001", __VA_ARGS__)

static const char *output_of(Outcome outcome) {
  EXPECT_SUCCESS(outcome);
  return outcome.out;
}

static void write_op(const char *keys) {
  write_file("k.yaml", arena_format(test_arena(), "ops:\n  f: {%s}\n", keys));
}

static const char two_ops[] = "ops:\n"
                              "  centre:\n"
                              "    inputs: {x: 'f32[M, N]'}\n"
                              "    outputs: [y]\n"
                              "    body: y = x - sum(x, axis=0)\n"
                              "  scale:\n"
                              "    generic: {T: [f32, f64]}\n"
                              "    inputs: {v: 'T[K]'}\n"
                              "    outputs: [w]\n"
                              "    specialize: [K == 64]\n"
                              "    body: w = v * 3\n";

static double number_after(const char *json, const char *key) {
  const char *quoted = arena_format(test_arena(), "\"%s\": ", key);
  const char *at = strstr(json, quoted);
  REQUIRE(at);
  return strtod(at + strlen(quoted), NULL);
}

static void gives_a_row_to_each_kernel_that_runs(void) {
  write_file("k.yaml", two_ops);
  const char *table = output_of(BENCH("M=8", "N=100", "K=64", "--target=x86-64"));
  EXPECT_CONTAINS(table, "centre M=8 N=100, for x86-64, on ");
  EXPECT_CONTAINS(table, "scale_f32 K=64, for x86-64, when K == 64, on ");
  EXPECT_CONTAINS(table, "scale_f64 K=64");
  EXPECT_CONTAINS(table, "launches  spread    GB/s  ceiling  GFLOP/s  ceiling  computes\n  whole");
  EXPECT_CONTAINS(table, "  kernel 1 ");
  EXPECT_CONTAINS(table, "  y\n");
  EXPECT_LACKS(table, " - ");
  EXPECT_LACKS(output_of(BENCH("--op=scale", "K=8", "T=float64")), "scale_f32");
}

static void json_has_attrs_as_they_were_given(void) {
  write_op("inputs: {x: 'u64[]'}, attrs: {s: u64, on: bool}, outputs: [y], body: y = x + s * on");
  EXPECT_CONTAINS(output_of(BENCH("s=18446744073709551615", "on=true", "--format=json", "-o-")),
                  "\"sizes\": {\"s\": 18446744073709551615, \"on\": true}");
}

static void counts_bytes_and_operations(void) {
  write_file("k.yaml", two_ops);
  EXPECT_SUCCESS(BENCH("--op=scale_f64", "K=1000", "--format=json", "-o", "out.json"));
  Text text = read_file("out.json");
  const char *json = text_string(&text);
  EXPECT_CONTAINS(json, "\"function\": \"scale_f64\"");
  EXPECT_LACKS(json, "scale_f32");
  EXPECT_CONTAINS(json, "\"sizes\": {\"K\": 1000}");
  EXPECT_CONTAINS(json, "\"guard\": null");
  for (const char *part = json; part; part = strstr(part + 1, "\"kernels\"")) {
    EXPECT_INT(number_after(part, "bytes_read"), 8000);
    EXPECT_INT(number_after(part, "bytes_written"), 8000);
    EXPECT_INT(number_after(part, "operations"), 1000);
    double seconds = number_after(part, "seconds");
    EXPECT_NEAR(number_after(part, "gb_per_second") * seconds, 16000e-9, 1e-12);
    EXPECT_NEAR(number_after(part, "gflop_per_second") * seconds, 1000e-9, 1e-12);
    EXPECT(number_after(part, "gb_per_second_ceiling") > 0);
    EXPECT(number_after(part, "gflop_per_second_ceiling") > 0);
  }
}

static void takes_sizes_and_generics_from_arrays(void) {
  write_file("k.yaml", two_ops);
  Array array = array_create(test_arena(), TYPE_F64, 1, (int64_t[]){37});
  Text bytes = {.arena = test_arena()};
  npy_write(&array, &bytes);
  write_bytes("v.npy", bytes.data, bytes.length);
  const char *table = output_of(BENCH("--op=scale", "v=v.npy"));
  EXPECT_CONTAINS(table, "scale_f64 K=37");
  EXPECT_LACKS(table, "scale_f32");
}

static void times_every_kind_of_function(void) {
  static const char *const cases[][2] = {
      {"inputs: {x: 'f32[N]'}, outputs: {y: 'f32[K <= N]'}, body: 'y = x[x > 0]'", "N=99"},
      {"inputs: {x: 'f32[N] * 3'}, outputs: [y], body: 'y = concatenate(x)'", "N=99"},
      {"inputs: {x: 'f16[N] strides(ld)'}, attrs: {ld: i64 = 3}, outputs: [y], body: y = -x",
       "N=99"},
      {"inputs: {x: 'f32[..., 4]'}, outputs: [y], body: y = -x", "leading=9"},
      {"inouts: {at: 'i64[1]', ring: 'f32[N]'}, body: \"ring[at[i]] = 1\\nat = at + 1\"", "N=3"},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    write_op(cases[i][0]);
    EXPECT_CONTAINS(output_of(BENCH(cases[i][1])), "  kernel ");
  }
  write_op("inputs: {x: 'f32[N]'}, outputs: [y], body: y = -x");
  EXPECT_CONTAINS(output_of(BENCH("N=0")), "  whole call ");
}

// The JSON from the kernel that computes just this value.
static const char *kernel_of(const char *json, const char *value) {
  const char *kernel = strstr(json, FORMAT("\"computes\": [\"%s\"]", value));
  REQUIRE(EXPECT_THAT(kernel, "no kernel computes %s:\n%s", value, json));
  return kernel;
}

static void counts_the_launches_of_loops_and_branches(void) {
  write_op(
      "inputs: {x: 'f32[N, N]'}, attrs: {n: i64}, inouts: {h: 'f32[N, N]', g: 'f32[N]'}, body: \""
      "for t in range(n):\\n  h = h @ x\\n"
      "if x[0, 0] > 5:\\n  g = sum(x, axis=0)\"");
  const char *json = output_of(BENCH("N=64", "n=7", "--format=json"));
  const char *product = strstr(json, "\"launches\": 7,");
  REQUIRE(product);
  EXPECT_INT(number_after(product, "operations"), 7 * 2 * 64 * 64 * 64);
  EXPECT(number_after(product, "seconds") > 0);
  EXPECT_NEAR(number_after(json, "operations"), 7 * 2 * 64 * 64 * 64, 1000); // the sum is skipped
}

static void a_loop_that_is_one_routine_counts_its_rounds(void) {
  write_op("inputs: {x: 'f32[T, 8]'}, inouts: {h: 'f32[8]'}, body: \""
           "for t in range(T):\\n  h = h * x[t]\"");
  const char *json = output_of(BENCH("T=100", "--format=json"));
  EXPECT_LACKS(json, "\"launches\": 100");
  EXPECT_INT(number_after(json, "operations"), 800);
}

static void equal_kernels_share_a_row_and_the_slowest_is_first(void) {
  write_op("inputs: {x: 'f32[64, 64]', w: 'f32[64, 64]', v: 'f32[9]'}, outputs: [u, c], body: \""
           "u = -v\\na = x @ w\\nb = a @ w\\nc = b @ w\"");
  const char *table = output_of(BENCH("--target=x86-64"));
  EXPECT_CONTAINS(table, "  a; with kernels 1 and 2\n");
  EXPECT_LACKS(table, "kernel 2 ");
  double last_share = 100;
  for (const char *row = table; (row = strstr(row + 1, "\n  kernel "));) {
    const char *share = strchr(row, '%');
    while (share[-1] != ' ')
      share--;
    EXPECT(strtod(share, NULL) <= last_share);
    last_share = strtod(share, NULL);
  }
  EXPECT_INT(number_after(kernel_of(output_of(BENCH("--format=json")), "c"), "launches"), 1);
}

static void times_the_whole_of_lowered_ir(void) {
  write_op("inputs: {x: 'f32[N]'}, outputs: [y], body: y = -x");
  REQUIRE_SUCCESS(KILN("opt", "k.yaml", "--passes=specialize,fuse,lower", "-o", "k.kir"));
  const char *json = output_of(KILN("bench", "k.kir", "N=9", "--seconds=1e-3", "--format=json"));
  EXPECT_CONTAINS(json, "\"bytes_read\": null");
  EXPECT_CONTAINS(json, "\"kernels\": []");
}

typedef struct Preparation {
  Bindings bindings;
  Pipeline pipeline;
  Subject *subject;
} Preparation;

static void prepare(void *state) {
  Preparation *preparation = state;
  Pipeline *pipeline = &preparation->pipeline;
  const char *path = "k.yaml";
  Target target = host_target();
  Functions functions = loader_read(&pipeline->loader, (Names){&path, 1, 0});
  Units units = pipeline_make_units(pipeline, functions, BENCH_LIBRARY, (Targets){&target, 1, 0});
  preparation->subject = subjects_create(pipeline, units, preparation->bindings).items[0];
  vfs_seal(pipeline->loader.vfs);
  Candidate *candidate = candidate_plan(preparation->subject, NULL);
  candidate_load(candidate);
  subject_prepare(preparation->subject, candidate->entries);
}

// The first input of the op, with N=1000 and V=50.
static const Array *made_up(const char *keys, const char *range) {
  write_op(keys);
  ArgumentBinding bindings[] = {{"N", "1000"}, {"V", "50"}, {"a", range}};
  Preparation preparation = {{bindings, range ? 3 : 2, 0},
                             .pipeline = pipeline_create(test_diagnostics())};
  EXPECT_STRING(messages_of(prepare, &preparation), "");
  REQUIRE(preparation.subject);
  return preparation.subject->call.arrays[0];
}

static void makes_up_data_that_suits_its_use(void) {
#define WITH_TABLE(type) "inputs: {a: '" type "[N]', t: 'f32[V]'}, "
  static const struct {
    const char *keys, *range;
    double least, most, slack;
  } cases[] = {
      {WITH_TABLE("i32") "outputs: [y], body: 'y[i] = t[a[i]]'", NULL, 0, 49, 0},
      {WITH_TABLE("u8") "outputs: [y], body: 'y = take(t, i64(a))'", NULL, 0, 49, 0},
      {WITH_TABLE("i64") "outputs: {y: 'f32[V]'}, body: 'y[a[i]] += t[0]'", NULL, 0, 49, 0},
      {WITH_TABLE("i64") "outputs: [y], body: 'y[i] = t[3 * a[i] + 1]'", NULL, 0, 11, 0},
      {WITH_TABLE("i32") "outputs: [y], body: 'y[i] = t[a[i]]'", "5..8", 5, 7, 0},
      {WITH_TABLE("i8") "outputs: [y], body: y = a + sum(t)", NULL, -100, 99, 2},
      {WITH_TABLE("bool") "outputs: [y], body: y = f32(a) + sum(t)", NULL, 0, 1, 0},
      {WITH_TABLE("f32") "outputs: [y], body: y = a + sum(t)", NULL, -1, 1, 0.02},
      {WITH_TABLE("f32") "outputs: [y], body: y = log(a) + sum(t)", NULL, 0.125, 1, 0.02},
      {"inputs: {a: 'f32[N]?', t: 'f32[N, V]'}, outputs: [y], "
       "body: 'y = t if a is None else t + a[:, None]'",
       "-4..-3.5", -4, -3.5, 0.02},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    const Array *array = made_up(cases[i].keys, cases[i].range);
    double least = INFINITY, most = -INFINITY;
    for (int64_t at = 0; at < array_count(array); at++) {
      least = fmin(least, scalar_to_double(array_get(array, at)));
      most = fmax(most, scalar_to_double(array_get(array, at)));
    }
    EXPECT_THAT(fabs(least - cases[i].least) <= cases[i].slack &&
                    fabs(most - cases[i].most) <= cases[i].slack,
                "%s got %g to %g", cases[i].keys, least, most);
  }
}

static void makes_up_offsets_that_cover_the_rows(void) {
  const Array *offsets = made_up("inputs: {a: 'i32[V + 1]', x: 'f32[N]'}, outputs: {y: 'f32[V]'}, "
                                 "body: 'y[s] = sum(x[r] for r in range(a[s], a[s + 1]))'",
                                 NULL);
  for (int i = 0; i <= 50; i++)
    EXPECT_INT(array_get(offsets, i).bits, 20 * i);
  EXPECT_CONTAINS(output_of(BENCH("V=5", "N=99", "--format=json")), "\"operations\": null");
}

static void refuses_what_it_cannot_time(void) {
  static const struct {
    const char *word;
    int status;
    const char *message;
  } cases[] = {
      {"--op=f", 1, "k.yaml:2:24: error: no array decides the dimension N; give it as N="},
      {"NN=3", 1, "'NN' is not an input, a dimension, an attr or a generic"},
      {"N=1", 1, "'N > 1' does not hold with N = 1"},
      {"N=1e3", 1, "the dimension N must be an integer"},
      {"N=281474976710656", 1, "the input 'a' does not fit in memory"},
      {"--op=g", 1, "'k.yaml' has no op 'g'"},
      {"--format=xml", 2, "unknown format 'xml'"},
  };
  write_op("inputs: {a: 'i32[N]'}, outputs: [y], require: [N > 1], body: 'y[i] = a[a[i]]'");
  for (int i = 0; i < COUNT_OF(cases); i++) {
    Outcome outcome = BENCH(cases[i].word);
    EXPECT_STATUS(outcome, cases[i].status);
    EXPECT_CONTAINS(outcome.err, cases[i].message);
    EXPECT_STRING(outcome.out, "");
  }
  EXPECT_CONTAINS(BENCH("N=9", "a=5..5").err, "the range '5..5' of 'a' must be finite and rise");
  EXPECT_CONTAINS(BENCH("N=9", "a=9..99").err, "f failed on made-up data: an index is out of");
  EXPECT_STATUS(KILN("bench", "k.yaml", "N=9", "--seconds=0"), 2);
  write_file("k.yaml", two_ops);
  EXPECT_CONTAINS(BENCH("K=3").err, "give it as M=VALUE (also open: N)");
}

static void sums_up_samples(void) {
  Samples samples = {(double[]){9, 1, 3, 2, 100}, 5, 0};
  EXPECT_NEAR(samples_quantile(samples, 0.5), 3, 0);
  EXPECT_NEAR(samples_quantile(samples, 0.625), 6, 0);
  EXPECT_STRING(seconds_text(test_arena(), 12.34e-9), "12.3 ns");
  EXPECT_STRING(seconds_text(test_arena(), 999.7e-6), "1.00 ms");
  EXPECT_STRING(seconds_text(test_arena(), 1234), "1234 s");
}

TEST_MAIN(TEST(gives_a_row_to_each_kernel_that_runs), TEST(counts_bytes_and_operations),
          TEST(json_has_attrs_as_they_were_given), TEST(takes_sizes_and_generics_from_arrays),
          TEST(times_every_kind_of_function), TEST(counts_the_launches_of_loops_and_branches),
          TEST(a_loop_that_is_one_routine_counts_its_rounds),
          TEST(equal_kernels_share_a_row_and_the_slowest_is_first),
          TEST(times_the_whole_of_lowered_ir), TEST(makes_up_data_that_suits_its_use),
          TEST(makes_up_offsets_that_cover_the_rows), TEST(refuses_what_it_cannot_time),
          TEST(sums_up_samples))
