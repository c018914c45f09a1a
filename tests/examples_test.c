// The examples give right answers, and new functions leave descriptions' ops alone.
#include "frontends/lang/builtins.h"
#include "tests/support/process.h"

static void examples_agree_with_plain_c(void) {
  REQUIRE_SUCCESS(KILN(
      "build", source_path("examples/transformer.yaml"), source_path("examples/quantized.yaml"),
      source_path("tests/programs/caches.yaml"), "-o", ".", "--name", "all", "--target", "native"));
  REQUIRE_SUCCESS(COMPILE_C("-I", source_path("include"), source_path("tests/programs/examples.c"),
                            "liball.a", "-o", "examples"));
  EXPECT_SUCCESS(RUN("./examples"));
}

// One more would change the meaning of a description that has an op of its name.
static void new_functions_give_way_to_ops(void) {
  int hiding = 0;
  for (const Builtin *const *table = builtin_tables; *table; table++)
    for (const Builtin *builtin = *table; builtin->name; builtin++)
      hiding += !(builtin->traits & GIVES_WAY_TO_OPS);
  EXPECT_INT(hiding, 135);
  write_file("f.yaml", "ops:\n"
                       "  abs: &one {inputs: {x: 'f32[]'}, outputs: [y], body: y = x + 100}\n"
                       "  absolute: *one\n"
                       "  sort: *one\n"
                       "  f: {outputs: [y], body: y = abs(-1.0) + absolute(-2.0) + sort(4.0)}\n");
  EXPECT_CONTAINS(KILN("opt", "f.yaml", "--op=f", "--passes=inline,simplify").out, "107");
}

TEST_MAIN(TEST(examples_agree_with_plain_c), TEST(new_functions_give_way_to_ops))
