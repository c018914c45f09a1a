// Tensors of more than 2^31 and 2^32 elements. It needs 9 GB of memory and two minutes, so it runs
// only with KILN_TEST_HUGE=1.
#include <stdlib.h>

#include "tests/support/process.h"

static void indexes_past_32_bits(void) {
  if (!getenv("KILN_TEST_HUGE")) {
    skip_test("set KILN_TEST_HUGE=1 to run it");
    return;
  }
  REQUIRE_SUCCESS(
      KILN("build", source_path("tests/programs/huge.yaml"), "-o", ".", "--target", "native"));
  REQUIRE_SUCCESS(COMPILE_C("-O2", "-I", source_path("include"),
                            source_path("tests/programs/huge.c"), "libhuge.a", "-o", "huge"));
  // Just below 2^31 elements the 32-bit variants run; then just past 2^31, and just past 2^32.
  EXPECT_SUCCESS(RUN("./huge", "46337", "46339"));
  EXPECT_SUCCESS(RUN("./huge", "46349", "46351"));
  EXPECT_SUCCESS(RUN("./huge", "65537", "65539"));
}

TEST_MAIN(TEST(indexes_past_32_bits))
