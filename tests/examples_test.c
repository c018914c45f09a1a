// The examples give right answers, and new functions leave descriptions' ops alone.
#include "tests/support/process.h"

static void examples_agree_with_plain_c(void) {
  REQUIRE_SUCCESS(KILN(
      "build", source_path("examples/transformer.yaml"), source_path("examples/quantized.yaml"),
      source_path("tests/programs/caches.yaml"), "-o", ".", "--name", "all", "--target", "native"));
  REQUIRE_SUCCESS(COMPILE_C("-I", source_path("include"), source_path("tests/programs/examples.c"),
                            "liball.a", "-o", "examples"));
  EXPECT_SUCCESS(RUN("./examples"));
}

static void new_functions_give_way_to_ops(void) {
  write_file("f.yaml", "ops:\n"
                       "  abs: &one {inputs: {x: 'f32[]'}, outputs: [y], body: y = x + 100}\n"
                       "  absolute: *one\n"
                       "  sort: *one\n"
                       "  f: {outputs: [y], body: y = abs(-1.0) + absolute(-2.0) + sort(4.0)}\n");
  EXPECT_CONTAINS(KILN("opt", "f.yaml", "--op=f", "--passes=inline,simplify").out, "107");
}

TEST_MAIN(TEST(examples_agree_with_plain_c), TEST(new_functions_give_way_to_ops))
