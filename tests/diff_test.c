// Tests of the line diff, against a table of longest common subsequences and against `patch`.
#include <string.h>

#include "ir/support/diff.h"
#include "tests/support/process.h"

static const char *diff_of(const char *before, const char *after) {
  Text diff = {.arena = test_arena()};
  diff_write((MemoryFile){"a", before, .size = strlen(before)},
             (MemoryFile){"b", after, .size = strlen(after)}, &diff);
  return text_string(&diff);
}

static int count_edits(const char *diff) {
  int count = 0;
  for (const char *at = strstr(diff, "@@"); at && (at = strchr(at, '\n')); at++)
    count += at[1] == '+' || at[1] == '-';
  return count;
}

static int draw(uint64_t *seed, int bound) {
  *seed = *seed * 6364136223846793005U + 1442695040888963407U;
  return (int)((*seed >> 33) % (uint64_t)bound);
}

// Each line is one letter.
static const char *random_lines(uint64_t *seed, int count, int letters) {
  Text text = {.arena = test_arena()};
  for (int i = 0; i < count; i++)
    text_format(&text, "%c\n", 'a' + draw(seed, letters));
  return text_string(&text);
}

static void writes_unified_hunks(void) {
  EXPECT_STRING(diff_of("a\n", "a\n"), "");
  EXPECT_STRING(diff_of("", "a\n"), "--- a\n+++ b\n@@ -0,0 +1,1 @@\n+a\n");
  EXPECT_STRING(diff_of("a\n", "a"),
                "--- a\n+++ b\n@@ -1,1 +1,1 @@\n-a\n+a\n\\ No newline at end of file\n");
  EXPECT_STRING(diff_of("1\n2\n3\n4\n5\n6\n7\n8\n9\n", "0\n2\n3\n4\n5\n6\n7\n8\n"),
                "--- a\n+++ b\n@@ -1,4 +1,4 @@\n-1\n+0\n 2\n 3\n 4\n"
                "@@ -6,4 +6,3 @@\n 6\n 7\n 8\n-9\n");
}

enum { MOST_LINES = 30 };

static int fewest_edits(const char *a, int a_count, const char *b, int b_count) {
  int common[MOST_LINES + 1][MOST_LINES + 1] = {{0}};
  for (int i = 0; i < a_count; i++)
    for (int j = 0; j < b_count; j++) {
      int skipping = common[i][j + 1] > common[i + 1][j] ? common[i][j + 1] : common[i + 1][j];
      common[i + 1][j + 1] = a[2 * i] == b[2 * j] ? common[i][j] + 1 : skipping;
    }
  return a_count + b_count - 2 * common[a_count][b_count];
}

static void small_diffs_are_shortest(void) {
  uint64_t seed = 1;
  for (int round = 0; round < 500; round++) {
    int a_count = draw(&seed, MOST_LINES + 1), b_count = draw(&seed, MOST_LINES + 1);
    const char *a = random_lines(&seed, a_count, 1 + round % 9);
    const char *b = random_lines(&seed, b_count, 1 + round % 7);
    REQUIRE(EXPECT_INT(count_edits(diff_of(a, b)), fewest_edits(a, a_count, b, b_count)));
  }
}

static void patch_applies_diffs_of_any_size(void) {
  if (!has_program("patch")) {
    skip_test("patch is not installed");
    return;
  }
  static const int counts[][2] = {{1, 9},     {40, 40},   {300, 0},
                                  {5000, 20}, {20, 5000}, {20000, 20000}};
  uint64_t seed = 2;
  for (int i = 0; i < COUNT_OF(counts); i++) {
    const char *before = random_lines(&seed, counts[i][0], 26);
    const char *after = random_lines(&seed, counts[i][1], 26);
    write_file("text", before);
    write_file("diff", diff_of(before, after));
    EXPECT_SUCCESS(RUN("patch", "--fuzz=0", "text", "diff"));
    Text patched = read_file("text");
    EXPECT(strcmp(text_string(&patched), after) == 0);
  }
}

static void long_texts_get_short_diffs(void) {
  Text before = {.arena = test_arena()}, after = before;
  for (int i = 0; i < 20000; i++) {
    text_format(&before, "line %d\n", i);
    text_format(&after, "%s %d\n", i % 4 ? "line" : "changed", i);
  }
  EXPECT_INT(count_edits(diff_of(text_string(&before), text_string(&after))), 10000);
}

TEST_MAIN(TEST(writes_unified_hunks), TEST(small_diffs_are_shortest),
          TEST(patch_applies_diffs_of_any_size), TEST(long_texts_get_short_diffs))
