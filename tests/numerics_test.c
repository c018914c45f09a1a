// `--math` and `--amp`, from the command line to the results.
#include <string.h>

#include "codegen/host.h"
#include "tests/support/process.h"

// For these numbers, a * a rounds to c in f32, and to 1 if a is rounded to bf16 first.
#define ARGUMENTS "a=1.000244140625", "c=1.00048828125"

static const char description[] = "ops:\n"
                                  "  f:\n"
                                  "    inputs: {a: 'f32[]', c: 'f32[]'}\n"
                                  "    outputs: [y]\n"
                                  "    body: y = a * a - c\n"
                                  "  g:\n"
                                  "    inputs: {a: 'f32[]', c: 'f32[]'}\n"
                                  "    outputs: [y]\n"
                                  "    body: |\n"
                                  "      m = a + 0 * (arange(16)[:, None] + arange(16))\n"
                                  "      y = (m @ m)[15, 15] / 16 - c\n";

static float result_with(const char *op, const char *option) {
  write_file("f.yaml", description);
  REQUIRE_SUCCESS(KILN("run", "f.yaml", "--op", op, ARGUMENTS, "-o", "out", option));
  Text file = read_file("out/y.npy");
  float result = 0;
  memcpy(&result, file.data + file.length - sizeof result, sizeof result);
  return result;
}

static void strict_rounds_each_product(void) {
  EXPECT_NEAR(result_with("f", "--math=strict"), 0, 0);
  if (host_target().has_fma)
    EXPECT_NEAR(result_with("f", "--math=default"), 0x1p-24, 0);
}

static void amp_rounds_factors(void) {
  EXPECT_NEAR(result_with("g", "--amp=none"), 0, 1e-6);
  EXPECT_NEAR(result_with("g", "--amp=bf16"), -0x1p-11, 0);
}

static void dumps_and_manifests_carry_the_choice(void) {
  write_file("f.yaml", description);
  REQUIRE_SUCCESS(KILN("opt", "f.yaml", "--op=f", "--math=fast", "--amp=bf16", "--target=x86-64",
                       "--passes=specialize", "-o", "f.kir"));
  REQUIRE_SUCCESS(KILN("build", "f.kir", "-o", "out", "--emit=ll"));
  Text manifest = read_file("out/f.manifest.json");
  EXPECT_CONTAINS(text_string(&manifest), "\"math\": \"fast\"");
  EXPECT_CONTAINS(text_string(&manifest), "\"amp\": \"bf16\"");
  Outcome changed = KILN("build", "f.kir", "-o", "out", "--math=strict");
  EXPECT_STATUS(changed, 1);
  EXPECT_CONTAINS(changed.err, "made with --math fast and --amp bf16");
}

static void refuses_what_has_no_meaning(void) {
  write_file("f.yaml", description);
  Outcome unknown = KILN("build", "f.yaml", "-o", "out", "--math=quick");
  EXPECT_STATUS(unknown, 2);
  EXPECT_CONTAINS(unknown.err, "unknown mode 'quick' for --math; expected default, strict or fast");
  EXPECT_STATUS(KILN("explain", "f.yaml", "--amp=f32"), 2);
  EXPECT_STATUS(KILN("run", "f.yaml", "--op=f", ARGUMENTS, "-oout", "--amp=f16", "--verify"), 2);
}

static void the_training_example_learns(void) {
  static const char *const options[] = {"--math=default", "--math=fast", "--amp=bf16"};
  for (int i = 0; i < COUNT_OF(options); i++) {
    REQUIRE_SUCCESS(
        KILN("build", source_path("examples/train.yaml"), "-oout", "--target=native", options[i]));
    REQUIRE_SUCCESS(
        COMPILE_C("-Iout", source_path("examples/train.c"), "out/libtrain.a", "-o", "train"));
    EXPECT_SUCCESS(RUN("./train"));
  }
}

TEST_MAIN(TEST(strict_rounds_each_product), TEST(amp_rounds_factors),
          TEST(dumps_and_manifests_carry_the_choice), TEST(refuses_what_has_no_meaning),
          TEST(the_training_example_learns))
