// Tests of `kiln run`: how it binds arrays and numbers to an op, and what it says when it cannot.
#include <string.h>

#include "driver/call/call.h"
#include "ir/npy.h"
#include "tests/support/process.h"

static const char description[] =
    "ops:\n"
    "  affine:\n"
    "    generic: {T: [f32, f64]}\n"
    "    inputs:\n"
    "      x: T[M, N]\n"
    "      bias: T[N]?\n"
    "    attrs:\n"
    "      factor: T = 2\n"
    "    outputs:\n"
    "      y: T[M, N]\n"
    "    require: [N < 5]\n"
    "    body: y = x * factor if bias is None else x * factor + bias\n"
    "  sizes:\n"
    "    inputs:\n"
    "      product: f32[B * C]\n"
    "      odd: f32[H + 2, 2 * B + 1]\n"
    "    outputs:\n"
    "      y: i64[2]\n"
    "    body: y = arange(2) * 1000 + 100 * B + 10 * C + H\n"
    "  count:\n"
    "    generic: {T: [i32, f32]}\n"
    "    inputs:\n"
    "      start: i32[]\n"
    "    attrs:\n"
    "      step: i8\n"
    "    outputs:\n"
    "      y: T[N]\n"
    "    body: y = T(start + arange(N) * step)\n"
    "  widths:\n"
    "    generic: {D: [2, 4]}\n"
    "    inputs:\n"
    "      x: f32[M, D]\n"
    "    outputs: [y]\n"
    "    body: y = sum(x, axis=1)\n"
    "  accumulate:\n"
    "    inputs:\n"
    "      table: f32[V]\n"
    "      ids: i64[N]\n"
    "    inouts:\n"
    "      total: f32[N]\n"
    "    body: total = total + take(table, ids, axis=0)\n";

// Saves an array that counts from 0. The shape ends with -1.
static void save_counting(const char *path, DType type, const int64_t *shape) {
  int rank = 0;
  while (shape[rank] >= 0)
    rank++;
  Array array = array_create(test_arena(), type, rank, shape);
  for (int64_t i = 0; i < array_count(&array); i++)
    array_set(&array, i, scalar_from_int(type, i));
  Text bytes = {.arena = test_arena()};
  npy_write(&array, &bytes);
  write_bytes(path, bytes.data, bytes.length);
}

#define SAVE(path, type, ...) save_counting(path, type, (const int64_t[]){__VA_ARGS__, -1})

// `arguments` are divided at spaces.
static Outcome run_op(const char *target, const char *arguments) {
  write_file("k.yaml", description);
  const char *words[24] = {kiln_program(), "run", "k.yaml", "-oout", "--target", target, "--op"};
  for (int count = 7; *arguments; arguments += strspn(arguments, " ")) {
    words[count++] = arena_string(test_arena(), arguments, strcspn(arguments, " "));
    arguments += strcspn(arguments, " ");
  }
  return run_program(words);
}

static const char *const targets[] = {"interp", "native"};

// For example "f32[2] 0 1".
static const char *saved_text(const char *path) {
  REQUIRE(file_exists(path));
  Array array = npy_read(test_diagnostics(), path);
  Text text = {.arena = test_arena()};
  text_put(&text, array_type_text(test_arena(), &array));
  for (int64_t i = 0; i < array_count(&array); i++)
    text_format(&text, " %g", scalar_to_double(array_get(&array, i)));
  return text_string(&text);
}

static void expect_result(const char *arguments, const char *name, const char *expected) {
  const char *path = arena_format(test_arena(), "out/%s.npy", name);
  for (int i = 0; i < COUNT_OF(targets); i++) {
    write_file(path, "stale");
    if (EXPECT_SUCCESS(run_op(targets[i], arguments)))
      EXPECT_STRING(saved_text(path), expected);
  }
}

static void expect_error(const char *arguments, const char *message) {
  for (int i = 0; i < COUNT_OF(targets); i++) {
    Outcome outcome = run_op(targets[i], arguments);
    EXPECT_STATUS(outcome, 1);
    EXPECT_CONTAINS(outcome.err, message);
  }
  EXPECT(!file_exists("out"));
}

static void applies_defaults_and_optional_inputs(void) {
  SAVE("x.npy", TYPE_F32, 2, 3);
  SAVE("bias.npy", TYPE_F32, 3);
  SAVE("empty.npy", TYPE_F32, 0, 3);
  expect_result("affine x=x.npy", "y", "f32[2, 3] 0 2 4 6 8 10");
  expect_result("affine x=x.npy bias=bias.npy factor=-0.5", "y", "f32[2, 3] 0 0.5 1 -1.5 -1 -0.5");
  expect_result("affine x=empty.npy bias=bias.npy", "y", "f32[0, 3]");
}

static void picks_the_generic(void) {
  SAVE("f64.npy", TYPE_F64, 1, 2);
  SAVE("wide.npy", TYPE_F32, 2, 4);
  expect_result("affine x=f64.npy", "y", "f64[1, 2] 0 2");
  expect_result("widths x=wide.npy", "y", "f32[2] 6 22");
  expect_result("count start=5 step=-2 N=3 T=int32", "y", "i32[3] 5 3 1");
}

static void solves_dimensions(void) {
  SAVE("12.npy", TYPE_F32, 12);
  SAVE("0.npy", TYPE_F32, 0);
  SAVE("7x7.npy", TYPE_F32, 7, 7);
  SAVE("2x1.npy", TYPE_F32, 2, 1);
  expect_result("sizes product=12.npy odd=7x7.npy", "y", "i64[2] 345 1345");
  expect_result("sizes product=0.npy odd=2x1.npy C=9", "y", "i64[2] 90 1090");
}

static void saves_inouts(void) {
  SAVE("table.npy", TYPE_F32, 5);
  SAVE("ids.npy", TYPE_I64, 3);
  SAVE("total.npy", TYPE_F32, 3);
  expect_result("accumulate table=table.npy ids=ids.npy total=total.npy", "total", "f32[3] 0 2 4");
  EXPECT_STRING(list_folder("out"), "total.npy ");
  EXPECT_STRING(saved_text("total.npy"), "f32[3] 0 1 2");
}

static void runs_the_only_op_natively_by_default(void) {
  write_file("one.yaml", "ops:\n  f:\n    outputs:\n      y: i64[N]\n    body: y = arange(N)\n");
  REQUIRE_SUCCESS(KILN("run", "one.yaml", "N=3", "-o", "out", "--dump-ir", "dumps"));
  EXPECT_STRING(saved_text("out/y.npy"), "i64[3] 0 1 2");
  EXPECT(file_exists("dumps/run_f/00-frontend.kir"));
}

static void explains_wrong_names(void) {
  SAVE("x.npy", TYPE_F32, 2, 3);
  expect_error("afine", "has no op 'afine'; did you mean 'affine'?");
  expect_error("affine", "k.yaml:5:7: error: affine needs the input 'x'");
  expect_error("affine x=x.npy facter=1", "no parameter 'facter'; did you mean 'factor'?");
  expect_error("affine x=x.npy y=x.npy", "'y' is an output");
  expect_error("affine x=missing.npy", "cannot read 'missing.npy'");
  Outcome no_op = KILN("run", "k.yaml", "-o", "out");
  EXPECT_STATUS(no_op, 1);
  EXPECT_CONTAINS(no_op.err, "choose affine, sizes, count, widths or accumulate with --op");
}

static void explains_wrong_types_and_shapes(void) {
  SAVE("x.npy", TYPE_F32, 2, 3);
  SAVE("i8.npy", TYPE_I8, 2, 3);
  SAVE("f64.npy", TYPE_F64, 3);
  SAVE("4.npy", TYPE_F32, 4);
  SAVE("2x2.npy", TYPE_F32, 2, 2);
  SAVE("2x7.npy", TYPE_F32, 2, 7);
  SAVE("1x3.npy", TYPE_F32, 1, 3);
  expect_error("affine x=i8.npy", "'x' is i8[2, 3], but affine takes f32[M, N] or f64[M, N]");
  expect_error("affine x=x.npy bias=f64.npy", "'bias' is f64[3], but affine_f32 takes f32[N]");
  expect_error("affine x=4.npy", "'x' is f32[4], but affine_f32 takes f32[M, N], which has rank 2");
  expect_error("affine x=x.npy bias=4.npy", "k.yaml:6:7: error: 'bias' is f32[4], but affine_f32 "
                                            "takes f32[N] with N = 3 (axis 1 of 'x')");
  expect_error("affine x=x.npy M=5", "with M = 5 (given) and N = 3");
  expect_error("widths x=x.npy", "note: 'x' is f32[2, 3], but widths_4 takes f32[M, 4]");
  expect_error("sizes product=4.npy odd=2x2.npy", "no B makes 2 * B + 1 equal 2");
  expect_error("sizes product=4.npy odd=2x7.npy", "B = 3 (axis 1 of 'odd'), and no C makes");
  expect_error("sizes product=4.npy odd=1x3.npy", "no H makes H + 2 equal 1");
}

static void explains_wrong_numbers(void) {
  SAVE("0.npy", TYPE_F32, 0);
  SAVE("2x1.npy", TYPE_F32, 2, 1);
  expect_error("sizes product=0.npy odd=2x1.npy",
               "no array decides the dimension C; give it as C=");
  expect_error("count start=0 N=1 step=1", "give T=i32 or T=f32");
  expect_error("count start=0 N=1 step=1 T=u8", "the generic T cannot be 'u8'");
  expect_error("count start=0 N=1 T=i32", "the attr 'step' has no default");
  expect_error("count start=0 N=1 T=i32 step=128", "'step' has type i8, which cannot hold '128'");
  expect_error("count start=0.5 N=1 T=i32 step=1", "'start' has type i32, which cannot hold");
  expect_error("count start=0 N=-1 T=i32 step=1", "must be an integer from 0 to");
  expect_error("count start=0 N=200000000000000 T=i32 step=1", "'y' does not fit in memory");
}

static void reports_a_failed_kernel(void) {
  SAVE("x.npy", TYPE_F32, 2, 5);
  SAVE("table.npy", TYPE_F32, 2);
  SAVE("ids.npy", TYPE_I64, 3);
  SAVE("total.npy", TYPE_F32, 3);
  expect_error("affine x=x.npy", "k.yaml:11:15: error: affine_f32 failed: a check on the sizes or "
                                 "attrs failed: 'N < 5' does not hold with M = 2, N = 5");
  expect_error("accumulate table=table.npy ids=ids.npy total=total.npy",
               "accumulate failed: an index is out of range");
}

static void locates_a_failure_in_a_loop(void) {
  write_file("late.yaml",
             "ops:\n  late:\n    inputs: {x: 'f32[N]'}\n    outputs: [y]\n    body: |\n"
             "      y, at = 0, 0\n      for i in range(N):\n"
             "        y += sum(x[at:at + 2])\n        at += 2\n");
  SAVE("x.npy", TYPE_F32, 5);
  Outcome outcome = KILN("run", "late.yaml", "x=x.npy", "-o", "out");
  EXPECT_STATUS(outcome, 1);
  EXPECT_CONTAINS(outcome.err, "late.yaml:8:18: error: late failed");
  EXPECT_CONTAINS(outcome.err, "in round 2 of the loop on line 7");
}

TEST_MAIN(TEST(applies_defaults_and_optional_inputs), TEST(picks_the_generic),
          TEST(solves_dimensions), TEST(saves_inouts), TEST(runs_the_only_op_natively_by_default),
          TEST(explains_wrong_names), TEST(explains_wrong_types_and_shapes),
          TEST(explains_wrong_numbers), TEST(reports_a_failed_kernel),
          TEST(locates_a_failure_in_a_loop))
