// `kiln bench` and `kiln tune` for a GPU, on the stand-in driver.
#include <stdlib.h>

#include "tests/support/process.h"

static void write_product(void) {
  setenv("LD_LIBRARY_PATH", STAND_IN_FOLDER, true);
  write_file(
      "k.yaml",
      "ops: {f: {inputs: {a: 'f16[40, 64]', b: 'f16[64, 72]'}, outputs: [y], body: y = a @ b}}");
}

static void bench_times_the_gpu(void) {
  write_product();
  Outcome outcome = KILN("bench", "k.yaml", "--target=sm_80", "--seconds=0.01");
  EXPECT_SUCCESS(outcome);
  EXPECT_CONTAINS(outcome.out, "sm_80");
  outcome =
      RUN("env", "KILN_STAND_IN_LEVELS=", kiln_program(), "bench", "k.yaml", "--target=sm_80");
  EXPECT_STATUS(outcome, 1);
  EXPECT_CONTAINS(outcome.err, "GPU");
}

static void tune_writes_what_a_build_takes(void) {
  write_product();
  REQUIRE_SUCCESS(KILN("tune", "k.yaml", "--target=sm_80", "--budget=1", "-o", "k.tuning"));
  EXPECT_CONTAINS(file_text("k.tuning"), "sm_80");
  EXPECT_SUCCESS(KILN("build", "k.yaml", "--target=sm_80", "--tuning=k.tuning", "-oout"));
}

TEST_MAIN(TEST(bench_times_the_gpu), TEST(tune_writes_what_a_build_takes))
