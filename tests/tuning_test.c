// Tests of tuning files and of the search. Where a test needs a winner, the search is given a clock
// that goes by a candidate's settings.
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "driver/compile/units.h"
#include "driver/pipeline.h"
#include "driver/tuning/key.h"
#include "driver/tuning/search.h"
#include "tests/random/dice.h"
#include "tests/support/process.h"

#define BUILD(...) KILN("build", "k.yaml", "-o", "out", "--emit=asm", "--tuning=t", __VA_ARGS__)
#define TUNE(...) KILN("tune", "k.yaml", "-o", "t", "--target=x86-64", __VA_ARGS__)
#define HEADING "kiln-tuning 1\n"

static void write_op(const char *body, const char *keys) {
  write_file("k.yaml", FORMAT("ops:\n  f:\n    inputs: {x: 'f32[N]'}\n    outputs: [y]\n"
                              "    body: \"%s\"\n    %s\n",
                              body, keys));
}

static void read_key(void *key) {
  Pipeline pipeline = pipeline_create(test_diagnostics());
  const char *path = "k.yaml";
  *(const char **)key = tuning_key(loader_read(&pipeline.loader, (Names){&path, 1, 0}).items[0]);
}

static const char *current_key(void) {
  const char *key = NULL;
  EXPECT_STRING(messages_of(read_key, (void *)&key), "");
  REQUIRE(key);
  return key;
}

static const char *entry(const char *rest) {
  return FORMAT("function f key=%s kiln=" KILN_VERSION " target=%s\n", current_key(), rest);
}

static void write_tuning(const char *rest) {
  write_file("t", FORMAT(HEADING "%s", entry(rest)));
}

static const char *explained(const char *option) {
  Outcome outcome = KILN("explain", "k.yaml", "--tuning=t", option);
  EXPECT_SUCCESS(outcome);
  EXPECT_STRING(outcome.err, "");
  return outcome.out;
}

static void keys_follow_only_what_an_op_computes(void) {
  write_op("t[i] = x[i] + 1\\ny = t * 2", "specialize: [N == 64]\n    require: [N > 1]");
  const char *key = current_key();
  write_op("# a comment\\nu[k] = x[k]+1\\n\\ny = u*2",
           "doc: Doubles.\n    require: [N>1]\n    specialize: [N==64]");
  EXPECT_STRING(current_key(), key);
  write_op("t[i] = x[i] + 1\\ny = t * 3", "specialize: [N == 64]\n    require: [N > 1]");
  EXPECT(strcmp(current_key(), key) != 0);
}

static void choices_reach_the_code_and_the_cache(void) {
  write_op("y = x + 1", "");
  const char *codes[3];
  for (int i = 0; i < COUNT_OF(codes); i++) {
    write_tuning(FORMAT("x86-64\ngroup 0 vectors=%d", 1 + i % 2));
    Outcome outcome = RUN("env", "KILN_CACHE_DIR=cache", kiln_program(), "build", "k.yaml", "-o",
                          "out", "--emit=asm", "--target=x86-64", "--tuning=t", "--depfile=d");
    EXPECT_SUCCESS(outcome);
    EXPECT_STRING(outcome.err, "");
    codes[i] = file_text("out/k.s");
  }
  EXPECT(strcmp(codes[0], codes[1]) != 0);
  EXPECT_STRING(codes[2], codes[0]);
  EXPECT_SUCCESS(BUILD("--target=x86-64", "--no-cache"));
  EXPECT_STRING(file_text("out/k.s"), codes[0]);
  EXPECT_CONTAINS(file_text("out/k.manifest.json"), ":1x4)");
  EXPECT_CONTAINS(file_text("d"), "\nt:\n");
}

static void an_entry_is_for_one_variant_and_one_set_of_instructions(void) {
  write_op("y = x + 1", "specialize: [N % 64 == 0]");
  write_file("t", FORMAT(HEADING "%s%s" HEADING "%s%s", entry("haswell\n group 0 vectors=1"),
                         entry("znver3\n group 0 vectors=2"),
                         entry("x86-64 when N%64 == 0 # even\n group 0 vectors=2"),
                         entry("x86-64-v2 math=fast\n group 0 vectors=2")));
  EXPECT_CONTAINS(explained("--target=znver3"), "vectors=2 (tuned)");
  EXPECT_CONTAINS(explained("--target=x86-64-v3"), "vectors=1 (tuned)");
  EXPECT_LACKS(explained("--target=x86-64-v4"), "(tuned)");
  EXPECT_LACKS(explained("--target=x86-64-v2"), "(tuned)");
  const char *text = explained("--target=x86-64");
  const char *general = strstr(text, "variant 1");
  REQUIRE(general);
  EXPECT_CONTAINS(text, "vectors=2 (tuned)");
  EXPECT_LACKS(general, "(tuned)");
}

static void an_entry_serves_the_levels_that_share_its_code(void) {
  write_op("y = x + 1", "");
  write_tuning("x86-64-v4-vnni\ngroup 0 vectors=1");
  Outcome outcome =
      KILN("explain", "k.yaml", "--tuning=t", "--target=x86-64-v4-bf16,x86-64-v4-vnni,x86-64-v4");
  EXPECT_CONTAINS(outcome.out, "vectors=1 (tuned)");
  EXPECT_STRING(outcome.err, "");
}

static void the_frontends_dump_has_the_key_of_its_description(void) {
  write_op("t = exp(x)\\ny = t / sum(t)", "require: [N > 1]");
  write_tuning("x86-64\ngroup 0 vectors=1");
  REQUIRE_SUCCESS(KILN("opt", "k.yaml", "--target=x86-64", "-o", "early.kir"));
  REQUIRE_SUCCESS(KILN("opt", "early.kir", "--passes=inline", "-o", "late.kir"));
  EXPECT_CONTAINS(KILN("explain", "early.kir", "--tuning=t").out, "vectors=1 (tuned)");
  EXPECT_CONTAINS(KILN("explain", "late.kir", "--tuning=t").err, "warning: this entry is left out");
  EXPECT_CONTAINS(KILN("tune", "late.kir", "N=9", "-o", "t").err, "so it cannot be tuned");
}

static void what_is_out_of_date_is_a_warning(void) {
  write_op("y = x + 1", "");
  write_file("t", "");
  REQUIRE_SUCCESS(BUILD("--target=x86-64"));
  const char *usual = file_text("out/k.s");
  const char *const cases[][2] = {
      {"function f key=0 target=x86-64\ngroup 0 vectors=1", "t:2:10: warning: this entry is stale"},
      {"function f key=0 kiln=" KILN_VERSION " target=x86-64\ngroup 0 vectors=1", "is stale and"},
      {"function g key=0 target=x86-64", "t:2:10: warning: there is no function 'g'"},
      {entry("pentium9\ngroup 0 vectors=1"), "t:2:10: warning: there is no target 'pentium9'"},
      {entry("x86-64\ngroup 0 vector=big"),
       "t:3:9: warning: this kiln has no choice 'vector', so it is left out; did you mean"},
      {entry("x86-64\ngroup 7 vectors=1"), "t:3:9: warning: 'vectors' has no effect on group 7"},
      {entry("x86-64 when N == 3\ngroup 0 vectors=1"), "since f has no variant for N == 3"},
  };
  for (int i = 0; i < 2 * COUNT_OF(cases); i++) {
    write_file("t", FORMAT(HEADING "%s", cases[i / 2][0]));
    Outcome outcome = BUILD("--target=x86-64");
    EXPECT_SUCCESS(outcome);
    EXPECT_CONTAINS(outcome.err, cases[i / 2][1]);
    EXPECT_STRING(file_text("out/k.s"), usual);
  }
}

static void an_entry_outlives_its_release(void) {
  write_op("y = x + 1", "");
  write_file("t",
             "\xef\xbb\xbf" HEADING "function f key=0 kiln=0.0 target=x86-64\r\ngroup 0 vectors=1");
  Outcome outcome = KILN("explain", "k.yaml", "--tuning=t", "--target=x86-64");
  EXPECT_CONTAINS(outcome.out, "vectors=1 (tuned)");
  EXPECT_CONTAINS(outcome.err, "t:2:10: warning: this entry is used, but is of another release");
  EXPECT_CONTAINS(TUNE("N=64", "--budget=1e-9").out, "\n  group 0 vectors=1\n");
  EXPECT_CONTAINS(explained("--target=x86-64"), "vectors=1 (tuned)");
}

// Comparing each pair of entries, or of one entry's settings, would take minutes.
static void a_large_file_is_read_in_one_pass(void) {
  enum { COUNT = 100000 };
  write_op("y = x + 1", "");
  Text text = {.arena = test_arena()};
  text_put(&text, HEADING);
  for (int i = 0; i < COUNT; i++)
    text_format(&text, "function f key=0 target=x86-64 math=fast when N == %d\n", i);
  for (int i = 0; i < COUNT; i++)
    text_format(&text, "group %d vectors=1\n", i);
  write_file("t", text_string(&text));
  EXPECT_SUCCESS(RUN("sh", "-c", "ulimit -t 20 && exec \"$@\"", "sh", kiln_program(), "explain",
                     "k.yaml", "--tuning=t"));
}

static void mistakes_are_located_errors(void) {
#define ENTRY HEADING "function f key=0 target=x86-64"
  static const char *const cases[][2] = {
      {"ops: {}", "t:1:1: error: a tuning file starts with 'kiln-tuning 1'"},
      {"kiln-tuning 2 new", "t:1:13: error: this file has version 2, and this kiln reads up to 1"},
      {HEADING "functoin f", "t:2:1: error: unknown word 'functoin'; did you mean 'function'?"},
      {HEADING "function", "t:2:9: error: expected the name of a function"},
      {HEADING "function f key=0", "t:2:10: error: an entry needs its key=... and target=..."},
      {HEADING "group 0", "t:2:1: error: a group needs a line 'function ...' before it"},
      {ENTRY " key=1", "t:2:32: error: 'key' is given twice"},
      {ENTRY " math=quick", "t:2:32: error: unknown word 'quick'"},
      {ENTRY " when", "t:2:36: error: expected a guard after 'when'"},
      {ENTRY "\ngroup -1", "t:3:7: error: expected the group's number"},
      {ENTRY "\ngroup 0 vectors = 2", "t:3:9: error: expected NAME=VALUE"},
      {ENTRY "\ngroup 0 vectors=0", "t:3:9: error: 'vectors' cannot be '0'; expected 1, 2, "},
      {ENTRY "\ngroup 0 vectors=1\ngroup 0 vectors=2", "t:4:9: error: 'vectors' is given twice"},
      {ENTRY "\n" ENTRY, "t:4:10: error: this variant of f has two entries for x86-64"},
  };
  write_op("y = x + 1", "");
  for (int i = 0; i < COUNT_OF(cases); i++) {
    write_file("t", cases[i][0]);
    Outcome outcomes[] = {BUILD("--target=x86-64"), TUNE("N=9")};
    for (int j = 0; j < COUNT_OF(outcomes); j++) {
      EXPECT_STATUS(outcomes[j], 1);
      EXPECT_CONTAINS(outcomes[j].err, cases[i][1]);
    }
    EXPECT_STRING(file_text("t"), cases[i][0]);
    EXPECT_STRING(list_folder("."), "k.yaml t ");
  }
  EXPECT_CONTAINS(KILN("tune", "k.yaml", "N=9", "-o", ".").err, "which is not a plain file");
  EXPECT_STATUS(TUNE("N=9", "--budget=-1"), 2);
}

static void tune_replaces_only_its_own_entry(void) {
  static const char before[] = "# ours\n" HEADING "function g  key=1 target=x86-64\n"
                               "\tgroup 0 gone=3 # why\n\n";
  static const char after[] = "# Haswell:\nfunction f key=2 target=haswell\n  group 0 vectors=1";
  write_op("y = x + 1", "");
  write_file("real/t", FORMAT("%sfunction f key=0 target=x86-64\n  # old\n  group 9 vectors=1\n%s",
                              before, after));
  REQUIRE(symlink("real/t", "t") == 0);
  Outcome outcome = TUNE("N=64", "--budget=1e-9");
  EXPECT_SUCCESS(outcome);
  EXPECT_STRING(outcome.err, "");
  EXPECT_CONTAINS(outcome.out, "f N=64: 0 tried when time ran out; ");
  const char *text = file_text("real/t");
  EXPECT_CONTAINS(text, FORMAT("%s%s  # N=64, ", before, entry("x86-64")));
  EXPECT_CONTAINS(text, FORMAT("which stay\n%s", after));
  EXPECT_SUCCESS(TUNE("N=64", "--budget=1e-9", "--math=fast"));
  EXPECT_CONTAINS(file_text("t"), FORMAT("%s\n\nfunction f key=", text));
  EXPECT_CONTAINS(file_text("t"), " target=x86-64 math=fast\n");
  EXPECT_STRING(list_folder("real"), "t ");
}

static void what_tune_writes_builds_without_a_warning(void) {
  write_op("y = x + 1", "specialize: [\"(N > 9  # long\\n and N < 99)\"]");
  write_file("shapes", "kiln-shapes 1\n1 f N=4096\n");
  EXPECT_SUCCESS(TUNE("N=64", "--budget=0.3"));
  EXPECT_SUCCESS(TUNE("N=4096", "--budget=0.3", "--shapes=shapes"));
  EXPECT_CONTAINS(file_text("t"), entry("x86-64 when (N > 9 and N < 99)"));
  EXPECT_CONTAINS(file_text("t"), entry("x86-64 when N == 4096"));
  Outcome outcome = BUILD("--shapes=shapes");
  EXPECT_SUCCESS(outcome);
  EXPECT_STRING(outcome.err, "");
}

static void a_short_search_keeps_an_earlier_ones_choices(void) {
  write_op("y = x + 1", "");
  write_tuning("x86-64\ngroup 0 vectors=1");
  EXPECT_CONTAINS(TUNE("N=64", "--budget=1e-9").out, "\n  group 0 vectors=1\n");
  EXPECT_CONTAINS(file_text("t"), "with these\n  group 0 vectors=1\n");
}

typedef double Clock(Subject *subject, const Candidate *candidate, int calls);

static int vectors_of(const Candidate *candidate) {
  FOR_EACH (setting, candidate->chooser->given)
    if (setting.choice == CHOICE_VECTORS && !setting.group)
      return setting.value;
  return 0;
}

static void run_search(void *state) {
  Search *search = state;
  const char *paths[] = {"k.yaml", "t"};
  Pipeline *pipeline = NEW(test_arena(), Pipeline);
  *pipeline = pipeline_create(test_diagnostics());
  pipeline->tuning.paths = (Names){&paths[1], file_exists("t"), 0};
  Target target = target_of_level(HOST_ARCHITECTURE, 1);
  Targets targets = {arena_copy(test_arena(), &target, sizeof target), 1, 0};
  Functions functions = loader_read(&pipeline->loader, (Names){paths, 1, 0});
  Units units = pipeline_make_units(pipeline, functions, BENCH_LIBRARY, targets);
  search->subject =
      subjects_create(pipeline, units, (Bindings){&(ArgumentBinding){"N", "999"}, 1, 0}).items[0];
  vfs_seal(pipeline->loader.vfs);
  search_run(search);
}

static const char *search_with(Clock *clock) {
  return messages_of(run_search, &(Search){.path = "t", .deadline = INFINITY, .time = clock});
}

// Up to a tenth more, as from a busy machine.
static double noise(void) {
  static Dice dice;
  return 1 + roll(&dice, 1000) * 1e-4;
}

static double favours_one_vector(Subject *subject, const Candidate *candidate, int calls) {
  (void)subject, (void)calls;
  return (vectors_of(candidate) == 1 ? 0.6 : vectors_of(candidate) == 2 ? 0.8 : 1) * noise();
}

static double favours_nothing(Subject *subject, const Candidate *candidate, int calls) {
  (void)subject, (void)candidate, (void)calls;
  return noise();
}

static double favours_the_usual(Subject *subject, const Candidate *candidate, int calls) {
  (void)subject, (void)calls;
  return candidate->chooser->given.count ? 2 : 1;
}

static double favours_any_change_a_little(Subject *subject, const Candidate *candidate, int calls) {
  (void)subject, (void)calls;
  return candidate->chooser->given.count ? 0.99 : 1;
}

static void the_search_keeps_only_clear_gains(void) {
  write_op("y = x + 1", "");
  EXPECT_STRING(search_with(favours_nothing), "");
  EXPECT_STRING(search_with(favours_any_change_a_little), "");
  EXPECT_LACKS(file_text("t"), "group");
  EXPECT_STRING(search_with(favours_one_vector), "");
  EXPECT_CONTAINS(file_text("t"), "with these\n  group 0 lanes=1 vectors=1\n");
  EXPECT_STRING(search_with(favours_the_usual), "");
  EXPECT_LACKS(file_text("t"), "group");
}

// The order of a sum shows in its bits, which as integers have to agree exactly.
static void the_search_drops_what_changes_a_result(void) {
  write_op("y = bitcast(sum(x * 0.3), i32) + bitcast(sum(x * 0.7), i32)", "");
  const char *messages = search_with(favours_one_vector);
  EXPECT_CONTAINS(messages, " vectors=1' is left out, since f then disagrees with "
                            "the usual code: 'y' at");
  EXPECT_LACKS(file_text("t"), "vectors=1");
}

static double dies_after_a_gain(Subject *subject, const Candidate *candidate, int calls) {
  if (vectors_of(candidate) == 1)
    raise(SIGKILL);
  return favours_one_vector(subject, candidate, calls);
}

static void a_killed_search_keeps_what_it_found(void) {
  write_op("y = x + 1", "");
  pid_t child = fork();
  if (!child) {
    search_with(dies_after_a_gain);
    _exit(0);
  }
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  EXPECT(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
  EXPECT_STRING(list_folder("."), "k.yaml t ");
  EXPECT_CONTAINS(explained("--target=x86-64"), "vectors=2 (tuned)");
}

static void the_manual_lists_every_choice(void) {
  const char *page = file_text(source_path("docs/tuning.md"));
  for (Choice choice = 0; choice < CHOICE_COUNT; choice++) {
    Text row = {.arena = test_arena()};
    text_format(&row, "\n| `%s` | ", choice_info(choice)->name);
    for (int i = 0; i < choice_info(choice)->count && !choice_is_axis(choice); i++)
      text_format(&row, "%s%s", i ? ", " : "",
                  choice_value_text(test_arena(), choice, choice_info(choice)->items[i]));
    text_put(&row, choice_is_axis(choice) ? "an axis |" : " |");
    EXPECT_THAT(strstr(page, text_string(&row)), "docs/tuning.md lacks %s", text_string(&row));
  }
}

TEST_MAIN(TEST(keys_follow_only_what_an_op_computes), TEST(choices_reach_the_code_and_the_cache),
          TEST(an_entry_is_for_one_variant_and_one_set_of_instructions),
          TEST(an_entry_serves_the_levels_that_share_its_code),
          TEST(the_frontends_dump_has_the_key_of_its_description),
          TEST(what_is_out_of_date_is_a_warning), TEST(an_entry_outlives_its_release),
          TEST(a_large_file_is_read_in_one_pass), TEST(mistakes_are_located_errors),
          TEST(tune_replaces_only_its_own_entry), TEST(what_tune_writes_builds_without_a_warning),
          TEST(a_short_search_keeps_an_earlier_ones_choices),
          TEST(the_search_keeps_only_clear_gains), TEST(the_search_drops_what_changes_a_result),
          TEST(a_killed_search_keeps_what_it_found), TEST(the_manual_lists_every_choice))
