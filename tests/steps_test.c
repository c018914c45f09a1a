// The compiler can be stopped after any pass, and the passes that prepare `fuse` can be turned off.
#include <string.h>

#include "ir/npy.h"
#include "passes/passes.h"
#include "tests/support/process.h"

static const char description[] = "ops:\n"
                                  "  f:\n"
                                  "    inputs: {x: 'f32[M, N]', w: 'f32[N, N]'}\n"
                                  "    inouts: {total: 'f32[M, N]'}\n"
                                  "    outputs: [y]\n"
                                  "    specialize: [N == 8]\n"
                                  "    body: |\n"
                                  "      e = exp(x - max(x, axis=1, keepdims=True))\n"
                                  "      y = (e / sum(e, axis=1, keepdims=True)) @ w\n"
                                  "      total = total + f32(f64(x)) * (1 + 2)\n";

static int count_of(const char *text, const char *piece) {
  int count = 0;
  for (; (text = strstr(text, piece)); text++)
    count++;
  return count;
}

// Both commands get the same two options, of which the last may be NULL.
static void expect_dumps_of_build(const char *symbol, const char *first, const char *second) {
  REQUIRE_SUCCESS(KILN("build", "k.yaml", "-oout", "--dump-ir=dumps", first, second));
  Passes passes = default_pipeline();
  FOR_EACH (pass, passes) {
    const char *step = FORMAT("%02d-%s", pass_at + 1, pass->name);
    const char *path = FORMAT("dumps/%s/%s.kir", symbol, step);
    if (!file_exists(path) && EXPECT_CONTAINS(second ? second : "", pass->name))
      continue;
    Outcome stopped = KILN("opt", "k.yaml", "--stop-after", step, first, second);
    EXPECT_THAT(EXPECT_SUCCESS(stopped) && strcmp(stopped.out, file_text(path)) == 0,
                "opt and build differ after %s:\n%s", step, stopped.out);
  }
}

static void opt_stops_where_build_dumps(void) {
  write_file("k.yaml", description);
  expect_dumps_of_build("k_f", "--target=x86-64", "--disable-pass=fma");
  expect_dumps_of_build("k_f_cuda", "--target=sm_80", NULL);
}

static void opt_stops_with_the_targets_of_build(void) {
  write_file("k.yaml",
             "ops:\n  f:\n    inputs: {x: 'f32[4]'}\n    outputs: [y]\n    body: y = -x\n");
  REQUIRE_SUCCESS(KILN("build", "k.yaml", "-oout", "--dump-ir=dumps", "--dump-pass=plan"));
  const char *dump = RUN("sh", "-c", "cat dumps/k_f/*-plan.kir").out;
  EXPECT(count_of(dump, "\n  variant ") > 1);
  EXPECT_STRING(KILN("opt", "k.yaml", "--stop-after=plan").out, dump);
}

static void a_pass_to_stop_after_goes_by_name_or_number(void) {
  write_file("k.yaml", description);
  EXPECT_CONTAINS(KILN("opt", "k.yaml", "--stop-after=dead-code").out, "\npasses dead-code\n");
  EXPECT_CONTAINS(KILN("opt", "k.yaml", "--stop-after=2", "--passes=fold").out,
                  "\npasses dead-code share fold\n");
  EXPECT_CONTAINS(KILN("opt", "k.yaml", "--stop-after=inlin").err, "did you mean 'inline'?");
  EXPECT_STATUS(KILN("opt", "k.yaml", "--stop-after=01-share"), 2);
  EXPECT_STATUS(KILN("opt", "k.yaml", "--stop-after=0"), 2);
  REQUIRE_SUCCESS(KILN("opt", "k.yaml", "--stop-after=specialize", "-olate.kir"));
  EXPECT_CONTAINS(KILN("opt", "late.kir", "--stop-after=share").err, "start from an earlier one");
  EXPECT_CONTAINS(KILN("opt", "late.kir", "--stop-after=fuse").out, "\nlevel schedule\n");
}

static void write_square(const char *path) {
  Array array = array_create(test_arena(), TYPE_F32, 2, (int64_t[]){9, 9});
  for (int i = 0; i < 81; i++)
    array_set(&array, i, scalar_from_int(TYPE_F32, i * i % 7));
  Text bytes = {.arena = test_arena()};
  npy_write(&array, &bytes);
  write_bytes(path, bytes.data, bytes.length);
}

static const char *fused_without(const char *pass) {
  const char *option = FORMAT("--disable-pass=%s", pass);
  EXPECT_SUCCESS(
      KILN("run", "k.yaml", "x=x.npy", "w=x.npy", "total=x.npy", "-oout", "--verify", option));
  return KILN("opt", "k.yaml", "--target=x86-64", "--stop-after=fuse", option).out;
}

static void without_groups_each_stage_is_a_kernel(void) {
  write_file("k.yaml", description);
  write_square("x.npy");
  const char *stages = KILN("opt", "k.yaml", "--target=x86-64", "--stop-after=copy-bases").out;
  int count = count_of(stages, "\n    map ") + count_of(stages, "\n    reduce ");
  EXPECT_INT(count_of(fused_without("chains,group-stages"), "\n    kernel"), count);
  EXPECT(count_of(fused_without("sweep"), "\n    kernel") < count);
}

static void without_overwriting_an_inout_takes_a_temporary(void) {
  write_file("k.yaml", description);
  write_square("x.npy");
  EXPECT_CONTAINS(fused_without("overwrite"), "temporary total");
  EXPECT_LACKS(fused_without("sweep"), "temporary total");
}

static void a_group_that_cannot_hold_is_refused(void) {
  write_file("f.kir", "kiln-ir 1\nlevel variants\ntargets x86-64\npasses group-stages\n"
                      "function f\n  input x: f32[N]\n  output y: f32[N]\n  dimension N\n"
                      "  variant x86-64\n"
                      "    map a: f32[N] fused 1 over i in 0..N\n      a = neg(x[i])\n"
                      "    map y: f32[N] into y fused 1 over i in 0..N\n      y = a[N - i - 1]\n");
  EXPECT_CONTAINS(KILN("build", "f.kir", "-oout").err,
                  "f.kir:12:5: error: y cannot be fused with a of line 10, as that would leave");
}

TEST_MAIN(TEST(opt_stops_where_build_dumps), TEST(opt_stops_with_the_targets_of_build),
          TEST(a_pass_to_stop_after_goes_by_name_or_number),
          TEST(without_groups_each_stage_is_a_kernel),
          TEST(without_overwriting_an_inout_takes_a_temporary),
          TEST(a_group_that_cannot_hold_is_refused))
