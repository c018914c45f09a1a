// `kiln reduce`. The fault that it keeps is a pass which turns each minimum into a maximum.
#include <string.h>

#include "tests/support/checkpoints.h"
#include "tests/support/process.h"

#define BAD_PASS "--pass=simplified=sed s/min\\(/max\\(/"

static const char ops[] = "include: [common.yaml]\n"
                          "ops:\n"
                          "  f:\n"
                          "    doc: Something\n"
                          "    inputs:\n"
                          "      x: f32[N]\n"
                          "      w: f32[N]\n"
                          "    attrs: {s: f32 = 3}\n"
                          "    outputs: [y]\n"
                          "    body: |\n"
                          "      t = twice(x) * s  # a comment\n"
                          "      for k in range(2):\n"
                          "        w = w * w + 1\n"
                          "      u = minimum(t, 5) - w\n"
                          "      y = where(w > 0, u, 0) * 2\n";

static void write_sources(void) {
  write_file("src/common.yaml",
             "ops: {twice: {helper: true, inputs: {x: 'f32[N]'}, outputs: [y], body: y = x + x}}");
  write_file("src/big.yaml", ops);
  save_npy("x.npy", noise(TYPE_F32, 4, 0, 1, 1));
}

static int count_of(const char *text, const char *part) {
  int count = 0;
  for (; (text = strstr(text, part)); text++)
    count++;
  return count;
}

static void a_description_keeps_its_wrong_pass(void) {
  write_sources();
  Outcome outcome =
      KILN("reduce", "src/big.yaml", "x=x.npy", "w=x.npy", BAD_PASS, "-o", "small.yaml");
  REQUIRE_SUCCESS(outcome);
  EXPECT_CONTAINS(outcome.err, "after the pass 'command.simplified'");
  const char *small = file_text("small.yaml");
  EXPECT_CONTAINS(small, "minimum(");
  EXPECT_THAT(count_of(small, "(") == 1 && count_of(small, "\n") <= 7, "%s", small);
  EXPECT_STRING(list_folder("src"), "big.yaml common.yaml ");
  EXPECT_STRING(file_text("src/big.yaml"), ops);
}

static void a_dump_keeps_a_crash_of_the_users_command(void) {
  write_sources();
  REQUIRE_SUCCESS(KILN("opt", "src/big.yaml", "-o", "it's $big.kir"));
  REQUIRE_SUCCESS(KILN("reduce", "it's $big.kir", "-osmall.kir", "--command",
                       "grep -q 'min(' \"$1\" && kill -SEGV $$; exit 1"));
  const char *small = file_text("small.kir");
  EXPECT_SUCCESS(KILN("check", "small.kir"));
  EXPECT_CONTAINS(small, "kiln-ir 2\n");
  EXPECT_CONTAINS(small, "min(");
  EXPECT_THAT(count_of(small, " map ") <= 2 && !strstr(small, " loop "), "%s", small);
}

static void a_hang_and_a_text_can_be_kept(void) {
  write_file("k.yaml",
             "ops:\n  f: {outputs: [y], body: y = 1}\n  g: {outputs: [y], body: y = 2}\n");
  REQUIRE_SUCCESS(KILN("reduce", "k.yaml", "-oa.yaml", "--timeout=0.3",
                       "--command=! grep -q 2 \"$1\" || exec sleep 9"));
  EXPECT_STRING(file_text("a.yaml"), "ops:\n  g: {outputs: [y], body: y = 2}\n");
  REQUIRE_SUCCESS(
      KILN("reduce", "k.yaml", "-ob.yaml", "--match=f:", "--command=cat \"$1\"; false"));
  EXPECT_STRING(file_text("b.yaml"), "ops:\n  f: {outputs: [y], body: y = 1}\n");
}

static void nothing_is_lost_when_it_cannot_start(void) {
  write_sources();
  EXPECT_CONTAINS(KILN("reduce", "src/big.yaml", "x=x.npy", "w=x.npy", "-osmall.yaml").err,
                  "does not fail");
  EXPECT(!file_exists("small.yaml"));
  EXPECT_STATUS(KILN("reduce", "src/big.yaml", "--command=false", "-osrc/big.yaml"), 1);
  EXPECT_STATUS(KILN("reduce", "src/big.yaml", "--command=false", "-osrc/common.yaml"), 1);
  EXPECT_STATUS(KILN("reduce", "src/big.yaml", "--command=false", "x=1", "-osmall.yaml"), 2);
  EXPECT_CONTAINS(KILN("reduce", "x.npy", "-osmall.yaml").err, "is not text");
  EXPECT_STRING(file_text("src/big.yaml"), ops);
}

TEST_MAIN(TEST(a_description_keeps_its_wrong_pass), TEST(a_dump_keeps_a_crash_of_the_users_command),
          TEST(a_hang_and_a_text_can_be_kept), TEST(nothing_is_lost_when_it_cannot_start))
