// Runs the cases in the files beside this one through `kiln opt`. PASS.txt has those of one pass:
//
//   text that goes before the input of each case, unless that starts with `ops:` or `kiln-ir`
//   === A case's title
//   its input
//   --- passes a,b        in place of PASS alone
//   --- target T          in place of x86-64-v3
//   --- unchanged         the last pass must do nothing
//   --- becomes           then all that is printed after the parameters
//   --- has               then pieces of lines, in their order
//   --- lacks             then pieces of lines
//   --- last kernel lacks the same, for only that part
//   --- count N           then pieces that each occur N times
//   --- warns             then pieces of the messages; otherwise there must be none
#include <stdlib.h>
#include <string.h>

#include "driver/names.h"
#include "passes/passes.h"
#include "tests/support/process.h"

// A line that starts with a marker, and the lines up to the next such.
typedef struct Section {
  const char *heading, *body;
} Section;

typedef LIST(Section) Sections;

// The first section has no heading.
static Sections split_sections(const char *text, const char *marker) {
  Sections sections = {0};
  const char *heading = NULL;
  text = FORMAT("\n%s", text);
  for (;;) {
    const char *next = strstr(text, FORMAT("\n%s ", marker));
    size_t length = next ? (size_t)(next - text) : strlen(text + 1);
    while (length && text[length] == '\n' && text[length - 1] == '\n')
      length--;
    PUSH(test_arena(), sections, (Section){heading, arena_string(test_arena(), text + 1, length)});
    if (!next)
      return sections;
    next += strlen(marker) + 2;
    heading = arena_string(test_arena(), next, strcspn(next, "\n"));
    text = next + strlen(heading);
  }
}

static bool starts_with(const char *text, const char *start) {
  return strncmp(text, start, strlen(start)) == 0;
}

static const char *setting(Sections sections, const char *name, const char *otherwise) {
  FOR_EACH (section, sections)
    if (section.heading && starts_with(section.heading, name))
      return section.heading + strlen(name);
  return otherwise;
}

static Names lines_of(const char *text) {
  Names lines = {0};
  for (; *text; text += strcspn(text, "\n") + 1)
    PUSH(test_arena(), lines, arena_string(test_arena(), text, strcspn(text, "\n")));
  return lines;
}

static const char *after_parameters(const char *output) {
  const char *rest = strchr(strstr(output, "\nfunction ") + 1, '\n') + 1;
  for (ParamKind kind = 0; kind <= PARAM_ATTR;)
    if (starts_with(rest, FORMAT("  %s ", param_kind_name(kind))))
      rest = strchr(rest, '\n') + 1;
    else
      kind++;
  return rest;
}

typedef struct Case {
  const char *name, *passes, *target;
  const char *output, *messages;
} Case;

static const char *run_opt(Case *test, const char *passes) {
  Outcome outcome = KILN("opt", "input", "--target", test->target,
                         *passes ? FORMAT("--passes=%s", passes) : NULL);
  EXPECT_THAT(outcome.status == 0, "%s:\n%s", test->name, outcome.err);
  test->messages = outcome.err;
  return outcome.status ? "" : after_parameters(outcome.out);
}

static void expect_output(const Case *test, const char *wanted) {
  EXPECT_THAT(strcmp(test->output, wanted) == 0, "%s gives\n%sand not\n%s", test->name,
              test->output, wanted);
}

static void check_unchanged(Case test, Section section) {
  (void)section;
  const char *comma = strrchr(test.passes, ',');
  expect_output(
      &test, run_opt(&test, FORMAT("%.*s", comma ? (int)(comma - test.passes) : 0, test.passes)));
}

static void check_becomes(Case test, Section section) {
  expect_output(&test, section.body);
}

static void expect_in_order(const Case *test, const char *text, const char *pieces) {
  Names lines = lines_of(pieces);
  const char *rest = text;
  FOR_EACH (piece, lines) {
    rest = strstr(rest, piece);
    if (!EXPECT_THAT(rest, "%s lacks, at its place, \"%s\":\n%s", test->name, piece, text))
      return;
    rest += strlen(piece);
  }
}

static void check_has(Case test, Section section) {
  expect_in_order(&test, test.output, section.body);
}

static void check_warns(Case test, Section section) {
  expect_in_order(&test, test.messages, section.body);
}

static void check_count(Case test, Section section) {
  const char *number = strchr(section.heading, ' ');
  long wanted = number ? strtol(number, NULL, 10) : 0;
  Names pieces = lines_of(section.body);
  FOR_EACH (piece, pieces) {
    long count = 0;
    for (const char *at = test.output; (at = strstr(at, piece)); at++)
      count++;
    EXPECT_THAT(count == wanted, "%s has \"%s\" %ld times, not %ld:\n%s", test.name, piece, count,
                wanted, test.output);
  }
}

static void check_last_kernel(Case test, Section section) {
  for (const char *next; (next = strstr(test.output, "\n    kernel"));)
    test.output = next + 1;
  check_count(test, (Section){"lacks", section.body});
}

static void run_case(const char *pass, const char *shared, Section whole) {
  static const struct {
    const char *word;
    void (*check)(Case test, Section section);
  } checks[] = {{"unchanged", check_unchanged},
                {"becomes", check_becomes},
                {"has", check_has},
                {"lacks", check_count},
                {"count ", check_count},
                {"warns", check_warns},
                {"last kernel lacks", check_last_kernel}};
  Sections sections = split_sections(whole.body, "---");
  const char *input = sections.items[0].body;
  bool is_whole = starts_with(input, "ops:") || starts_with(input, "kiln-ir");
  write_file("input", FORMAT("%s%s", is_whole ? "" : shared, input));
  Case test = {.name = FORMAT("%s.txt, '%s'", pass, whole.heading),
               .passes = setting(sections, "passes ", pass),
               .target = setting(sections, "target ", "x86-64-v3")};
  test.output = run_opt(&test, test.passes);
  EXPECT_THAT(!*test.messages || setting(sections, "warns", NULL), "%s warns:\n%s", test.name,
              test.messages);
  int understood = 1 + !!setting(sections, "passes ", NULL) + !!setting(sections, "target ", NULL);
  int checked = 0;
  FOR_EACH (section, sections)
    for (int i = 0; section.heading && i < COUNT_OF(checks); i++)
      if (starts_with(section.heading, checks[i].word)) {
        checks[i].check(test, section);
        checked++;
      }
  EXPECT_THAT(checked && understood + checked == sections.count,
              "%s checks nothing, or has an unknown section", test.name);
}

static void every_pass_does_what_its_cases_say(void) {
  Passes passes = default_pipeline();
  Names done = {0};
  FOR_EACH (pass, passes) {
    if (names_contain(done, pass->name))
      continue;
    PUSH(test_arena(), done, pass->name);
    const char *path = source_path(FORMAT("tests/passes/%s.txt", pass->name));
    if (!EXPECT_THAT(file_exists(path), "the pass '%s' has no cases; write %s", pass->name, path))
      continue;
    Text text = read_file(path);
    EXPECT_THAT(pass->required || strstr(text_string(&text), "\n--- unchanged\n"),
                "%s has no case with '--- unchanged', where the pass must do nothing", path);
    Sections cases = split_sections(text_string(&text), "===");
    FOR_EACH (each, cases)
      if (each.heading)
        run_case(pass->name, cases.items[0].body, each);
  }
}

// Both are the level `schedule`, so `kiln opt` may give a pass either.
static void kernels_may_have_loops_or_none(void) {
  write_file("k.yaml",
             "ops: {f: {inputs: {x: 'f32[M, N]'}, outputs: [y], body: y = exp(x) @ x.T}}\n");
  const char *const stops[] = {"fuse", "plan"};
  Passes passes = default_pipeline();
  for (int i = 0; i < COUNT_OF(stops); i++) {
    REQUIRE_SUCCESS(
        KILN("opt", "k.yaml", "--target=x86-64-v3", "--stop-after", stops[i], "-ok.kir"));
    FOR_EACH (pass, passes)
      if (pass->level == LEVEL_SCHEDULE)
        EXPECT_THAT(KILN("opt", "k.kir", "--passes", pass->name).status == 0,
                    "'%s' fails straight after '%s'", pass->name, stops[i]);
  }
}

TEST_MAIN(TEST(every_pass_does_what_its_cases_say), TEST(kernels_may_have_loops_or_none))
