// A description means the same however it was saved, and its messages are fit to read.
#include <string.h>

#include "frontends/yaml/tree.h"
#include "tests/support/process.h"

#define DOC "\u041c\u0430\u0441\u0448\u0442\u0430\u0431 \u884c \U0001f600"
#define SIGNATURE                                                                                  \
  "ops:\n  f:\n    doc: " DOC "\n    inputs:\n      x: f32[M, N]\n"                                \
  "    attrs:\n      on: bool = True\n    outputs: [y]\n"
#define BODY                                                                                       \
  "    body: |\n      h: f32[M] = sum(x, axis=1)\n      if on: h += 1\n      y = x.T / h\n"
#define JSON(space)                                                                                \
  "{\"$schema\": \"s\", \"ops\"" space ":" space "{\"f\":{\"doc\":"                                \
  "\"\\u041c\\u0430\\u0441\\u0448\\u0442\\u0430\\u0431 \\u884c \\ud83d\\ude00\"," space            \
  "\"inputs\":{\"x\":\"f32[M, N]\"},\"attrs\":{\"on\":\"bool = true\"},\"outputs\":[\"y\"],"       \
  "\"body\":[\"h: f32[M] = sum(x, axis=1)\",\"if on: h += 1\",\"y = x.T \\/ h\"]}}}"

static const char clean[] = SIGNATURE BODY;

static const char *ir_of(const void *bytes, size_t length) {
  write_bytes("f.yaml", bytes, length);
  Outcome outcome = KILN("opt", "f.yaml");
  EXPECT_STRING(outcome.err, "");
  return outcome.out;
}

static const char *messages_for(const char *text) {
  write_file("f.yaml", text);
  Outcome outcome = KILN("check", "f.yaml");
  EXPECT_STATUS(outcome, 1);
  return outcome.err;
}

static int count_of(const char *text, const char *part) {
  int count = 0;
  for (; (text = strstr(text, part)); text++)
    count++;
  return count;
}

static const char *replaced(const char *text, const char *old, const char *new) {
  Text result = {.arena = test_arena()};
  for (const char *at; (at = strstr(text, old)); text = at + strlen(old))
    text_format(&result, "%.*s%s", (int)(at - text), text, new);
  text_put(&result, text);
  return text_string(&result);
}

static void every_spelling_gives_the_same_ir(void) {
  const char *const spellings[] = {
      "\ufeff" SIGNATURE BODY,
      replaced(clean, "\n", "\r\n"),
      replaced(clean, "\n", "\r"),
      replaced(clean, "\n", "\n\t \n"),
      replaced(clean, "\n  ", "\n\u00a0\u00a0"),
      replaced(clean, "True", "true"),
      replaced(clean, "1)", "1)  # \u0645\u062c\u0645\u0648\u0639 \u2028 a \xc2\x85 b"),
      "%YAML 1.2\n# \u6ce8\u91ca\n--- !!map\nkiln: !!int \"1\"\n" SIGNATURE BODY "...\n",
      "x-first: &a {outputs: [z]}\nx-second: &b\n" BODY SIGNATURE "    <<: [*a, *b]\n",
      JSON(""),
      "\t" JSON("\n\t") "\n\t",
      replaced(clean, "body: |", "body: >"),
      SIGNATURE "    body: >-\n      h: f32[M] =\n      sum(x, axis=1)\n\n"
                "      if on: h += 1 # a comment\n      that goes on\n\n      y = x.T\n      / h\n",
      SIGNATURE "    body: \"h: f32[M] = sum(x,\\\n      \\ axis=1)\\nif on:\\n\\th += 1\\ny = "
                "x.T / h\"\n",
      SIGNATURE "    body: 'h: f32[M] = sum(x, axis=1)\n      if on: h += 1\n      y = x.T / h'\n",
      SIGNATURE "    body:\n    - h: f32[M] = sum(x, axis=1)\n    - if on: h += 1\n    -\n"
                "    - y = x.T / h\n",
      SIGNATURE "    body:\n    - h: f32[M] = sum(x, axis=1)\n    - if on:\n      - h += 1\n"
                "    - y = x.T / h\n",
      SIGNATURE "    body: ['h: f32[M] = sum(x, axis=1)', 'if on:', '  h += 1', y = x.T / h]\n",
  };
  const char *wanted = ir_of(clean, strlen(clean));
  EXPECT_CONTAINS(wanted, DOC);
  for (int i = 0; i < COUNT_OF(spellings); i++)
    EXPECT_STRING(ir_of(spellings[i], strlen(spellings[i])), wanted);
}

static Text reverse_units(const char *bytes, size_t length, size_t width) {
  Text reversed = {.arena = test_arena()};
  for (size_t at = 0; at < length; at++)
    text_append(&reversed, &bytes[at ^ (width - 1)], 1);
  return reversed;
}

static void every_encoding_gives_the_same_ir(void) {
  static const uint16_t little[] = u"\ufeff" SIGNATURE BODY;
  size_t length = sizeof little - sizeof *little;
  const char *wanted = ir_of(clean, strlen(clean));
  EXPECT_STRING(ir_of(little, length), wanted);
  EXPECT_STRING(ir_of(reverse_units((const char *)little, length, 2).data, length), wanted);
}

static void expect_message(const void *bytes, size_t length, const char *wanted) {
  write_bytes("f.yaml", bytes, length);
  Outcome outcome = KILN("check", "f.yaml");
  EXPECT_STATUS(outcome, 1);
  EXPECT_CONTAINS(outcome.err, wanted);
}

static void messages_quote_utf16_in_its_place(void) {
  static const uint16_t text[] = u"\ufeff# \U0001f600\r\n{x-a: \u884c\U0001f600, opts: 1}\r\n";
  expect_message(text, sizeof text - sizeof *text,
                 "f.yaml:2:11: error: unknown key 'opts'; did you mean 'ops'?\n"
                 "{x-a: \u884c\U0001f600, opts: 1}\n          ^\n");
}

static void other_encodings_are_refused_by_name(void) {
  static const uint16_t narrow[] = u"" SIGNATURE BODY;
  static const uint32_t wide[] = U"\ufeff" SIGNATURE BODY;
  static const char nuls[] = "it is binary, UTF-32, or UTF-16 without a byte order mark";
  expect_message(narrow, sizeof narrow - 2, nuls);
  expect_message(reverse_units((const char *)narrow, sizeof narrow, 2).data, sizeof narrow, nuls);
  expect_message(wide, sizeof wide - 4, nuls);
  expect_message(reverse_units((const char *)wide, sizeof wide, 4).data, sizeof wide, nuls);
  expect_message("\x89PNG\r\n\x1a\n\0\0", 10, nuls);
  expect_message("\xff\xfeo\0p", 5, "1:2: error: this UTF-16 is damaged");
  const char *late = FORMAT("%s# %*s\r# caf\xe9\n", clean, 100000, "");
  expect_message(late, strlen(late),
                 "14:6: error: this is not UTF-8, so the file is in an encoding such as Latin-1 or "
                 "Windows-1252; save it as UTF-8\n# caf?\n     ^\n");
  EXPECT_CONTAINS(messages_for(SIGNATURE BODY "\x1a"),
                  "13:1: error: this is the control character U+001A, the Ctrl-Z");
}

static void pasted_text_is_refused_by_its_cause(void) {
  static const char *const mistakes[][3] = {
      {"ops:", "ops:\u00a0", "1:5: error: this is a no-break space"},
      {"ops:", "kiln:\u00a01\nops:", "1:6: error: this is a no-break space"},
      {"doc: ", "doc:\u00a0", "3:9: error: this is a no-break space"},
      {"inputs:", "inputs: \u00a0", "4:13: error: this is a no-break space"},
      {"x: ", "x:\u00a0", "5:9: error: this is a no-break space"},
      {"x: ", "x\u00a0: ", "5:8: error: this is a no-break space"},
      {"outputs: ", "outputs:\u00a0", "8:13: error: this is a no-break space"},
      {"outputs: ", "outputs\u00a0: ", "8:12: error: this is a no-break space"},
      {"[y]", "{y:\u00a0'f32[N, M]'}", "8:17: error: this is a no-break space"},
      {"[y]", "[y]\u00a0", "8:17: error: this is a no-break space"},
      {"body: |", "body:\u00a0|", "9:10: error: this is a no-break space"},
      {"body: |", "body: |\u00a0", "9:12: error: this is a no-break space"},
      {clean, "{\"ops\":\u00a0{}}", "1:8: error: this is a no-break space"},
      {clean, "```yaml\n" SIGNATURE BODY "```\n", "1:1: error: this is a Markdown code fence"},
      {clean, "Here it is\n~~~\n" SIGNATURE BODY, "2:1: error: this is a Markdown code fence"},
      {clean, SIGNATURE BODY "```", "13:1: error: this is a Markdown code fence"},
      {clean, "// ops\n" JSON(""), "1:1: error: this is a comment, and JSON has none"},
      {clean, "{\"kiln\": 1, // one\n\"ops\": {}}", "1:13: error: this is a comment"},
      {clean, "{\"x-\\\"//\": /* a */ \"b\"}", "1:12: error: this is a comment"},
  };
  for (int i = 0; i < COUNT_OF(mistakes); i++)
    EXPECT_CONTAINS(messages_for(replaced(clean, mistakes[i][0], mistakes[i][1])), mistakes[i][2]);
  const char *meant = replaced(clean, DOC, "Note\u00a0:\u00a0a // b ```");
  EXPECT_CONTAINS(ir_of(meant, strlen(meant)), "Note\u00a0:\u00a0a // b ```");
}

static void mistakes_say_how_to_mend_them(void) {
  static const char *const mistakes[][3] = {
      {"h += 1", "h += \u22121",
       "11:19: error: unexpected character; outside comments, only "
       "printable ASCII may be used, so write '-'"},
      {"bool = True", "1e-6", "7:11: error: a type comes before the default, as in 'on: f32 ="},
      {"x: f32", "- x: f32", "as in 'x: f32[M, N]'; remove each '- '"},
      {"ops:", "shared:\n  a: &a 1\nops:", "keep anchors under a top-level key that starts"},
      {DOC, "\"C:\\dir\"", "a backslash needs another before it"},
      {BODY, "    <<: {}\n    <<: {}\n", "merge several as in '<<: [*a, *b]'"},
      {BODY, "    body: [y = sum(x, axis=1)]\n", "so put quotes around"},
      {BODY, "    body:\n      y: x\n", "write them under 'body: |'"},
      {BODY, "    body: >\n      y = x # first\n      y += 1\n",
       "11:7: error: YAML folds this line into the comment before it"},
      {BODY, "    body: >\n      h = x\n      y = h +* 1\n", "11:14: error: expected a value"},
      {BODY, "    body:\n    - if on:\n      - y = z\n", "11:13: error: unknown name 'z'"},
      {clean, "{\"x-\": \"\\ud83d\\ude00\", \"opts\": 1}", "1:24: error: unknown key 'opts'"},
  };
  for (int i = 0; i < COUNT_OF(mistakes); i++) {
    const char *said = messages_for(replaced(clean, mistakes[i][0], mistakes[i][1]));
    EXPECT_CONTAINS(said, mistakes[i][2]);
    EXPECT_INT(count_of(said, ": error: "), 1);
  }
}

static void one_run_reports_each_mistake_once(void) {
  const char *said = messages_for("ops:\n"
                                  "  a: {inputs: {x: 'f32[N]', x: 'f32[]'}, outputs: [y], "
                                  "body: y = x + w}\n"
                                  "  b: {input: {}, output: [y], body: y = (1}\n"
                                  "  c: &c {outputs: [y], body: y = sqr(2)}\n"
                                  "  d: *c\n"
                                  "  e: {outputs: [y], body: y = a() + c()}\n"
                                  "  f: {outputs: [y], require: !on , body: y = 1}\n"
                                  "  g: {outputs: [y], body: y = 1}\n");
  static const char *const wanted[] = {"duplicate key 'x'", "'inputs'?", "'outputs'?",
                                       "is not closed",     "'sqrt'?",   "write 'not'"};
  for (int i = 0; i < COUNT_OF(wanted); i++)
    EXPECT_CONTAINS(said, wanted[i]);
  EXPECT_INT(count_of(said, ": error: "), COUNT_OF(wanted));
}

static void a_bad_array_is_traced_to_its_tensor(void) {
  write_file("f.yaml", clean);
  const char *said = KILN("run", "f.yaml", "x=f.yaml", "-o", "out").err;
  EXPECT_CONTAINS(said, "f.yaml: error: this is not a .npy file");
  EXPECT_CONTAINS(said, "5:7: note: 'f.yaml' was given for 'x'\n      x: f32[M, N]\n");
}

static void messages_are_plain_text(void) {
  EXPECT_CONTAINS(messages_for("\"a\\e[2J\\x9b\": 1\n"), "unknown key 'a [2J '");
}

static const char *repeated(const char *start, const char *item, int count, const char *end) {
  Text text = {.arena = test_arena()};
  text_put(&text, start);
  for (int i = 0; i < count; i++)
    text_put(&text, replaced(item, "$", FORMAT("%d", i)));
  text_put(&text, end);
  return text_string(&text);
}

static void limits_are_exact(void) {
  static const struct {
    const char *start, *item, *end;
    int most;
    const char *message;
  } limits[] = {
      {"    specialize:\n", "    - N == $\n", "", 64, "at most 64 guards"},
      {"    generic: {A: [0, 1], B: [", "$, ", "]}\n", 128, "at most 256 combinations"},
      {"    require:\n", "    - N + $ >= 0\n", "", 1000, "at most 1000 entries"},
      {"    inouts:\n      z: f32[", "N + $, ", "]\n", 16, "at most 16 axes"},
      {"x-deep:\n", "- ", "\n", 31, "more than 32 levels"},
  };
  for (int i = 0; i < COUNT_OF(limits); i++) {
    const char *start = FORMAT("%s%s", clean, limits[i].start);
    write_file("f.yaml", repeated(start, limits[i].item, limits[i].most, limits[i].end));
    EXPECT_SUCCESS(KILN("check", "f.yaml"));
    EXPECT_CONTAINS(
        messages_for(repeated(start, limits[i].item, limits[i].most + 1, limits[i].end)),
        limits[i].message);
  }
  const char *large = repeated(FORMAT("%s    generic: {A: [", clean), "$, ", 256, "]}\n");
  large = replaced(large, DOC, FORMAT("a%*sb", 1 << 16, ""));
  EXPECT_CONTAINS(messages_for(large), "with its generics written out, this file is larger");
  EXPECT_CONTAINS(messages_for(repeated("ops:\n", "  f$:\n", 10001, "")), "at most 10000 ops");
  large =
      repeated("x-op: &op {outputs: [y], body: y = A, generic: {A: [", "$, ", 250, "]}}\nops:\n");
  EXPECT_CONTAINS(messages_for(repeated(large, "  f$: *op\n", 41, "")), "43:3: error: with its");
  large = repeated("x-none: &n {}\nx-all: &all [", "*n, ", 10000, "]\nx-merges:\n");
  EXPECT_CONTAINS(messages_for(repeated(large, "- <<: *all\n", 2000, "")), "aliases written out");
  const char *said = messages_for(repeated("ops:\n", "  f$:\n", 2000, ""));
  EXPECT_INT(count_of(said, ": error: "), 1000);
  EXPECT_CONTAINS(said, "only the first 1000 messages are shown");
}

static const Yaml *member(const Yaml *node, const char *key) {
  FOR_EACH (entry, node->entries)
    if (strcmp(entry.key->scalar.text, key) == 0)
      return entry.value;
  abandon_test(HERE, "there is no '%s'", key);
}

// The message for an unknown key lists all that the reader accepts.
static void check_keys(const Yaml *schema, const char *description) {
  const char *listed = strstr(messages_for(description), "the keys here are ");
  REQUIRE(listed);
  listed += strlen("the keys here are");
  listed = FORMAT("%.*s,", (int)strcspn(listed, "\n"), listed);
  const Yaml *properties = member(schema, "properties");
  FOR_EACH (entry, properties->entries)
    EXPECT_CONTAINS(listed, FORMAT(" %s,", entry.key->scalar.text));
  EXPECT_INT(properties->entries.count, count_of(listed, ","));
}

static void the_schema_has_the_readers_keys(void) {
  Text text = read_file(source_path("docs/description.schema.json"));
  const Yaml *schema = yaml_read(test_diagnostics(),
                                 &(Source){"schema", text.data, .length = text.length}, "a schema");
  check_keys(schema, "unheard_of: 1\n");
  check_keys(member(member(schema, "definitions"), "op"), "ops: {f: {unheard_of: 1}}\n");
}

// The size of the code stands in for the time that it takes to compile.
static void doubling_chains_stay_small(void) {
  if (skip_if_sanitizing_threads("the instrumented runtime alone is over the bound"))
    return;
  static const char *const steps[] = {"y = y + y", "y = y * y + y", "y = y + y.T",
                                      "y = concatenate([y[1:], y[:1]]) + y"};
  for (int i = 0; i < COUNT_OF(steps); i++) {
    write_file("f.yaml", repeated("ops:\n  f:\n    inputs: {x: 'f32[N, N]'}\n    outputs: [y]\n"
                                  "    body: |\n      y = x\n",
                                  FORMAT("      %s\n", steps[i]), 100, ""));
    REQUIRE_SUCCESS(KILN("build", "f.yaml", "-o", "out", "--target", "x86-64-v3"));
    size_t bytes = read_file("out/libf.a").length;
    EXPECT_THAT(bytes < 100000, "100 times '%s' takes %zu bytes", steps[i], bytes);
  }
}

// These are long enough to pass each bound on inlining, on a kernel's size and on an entry's.
static void long_bodies_agree_with_the_interpreter(void) {
  static const struct {
    const char *step;
    int count;
  } chains[] = {{"y = y * (x + $) + x[0]", 1000},
                {"y = y * 3 + y.T", 150},
                {"y = y[x[0] % N] + $", 20},
                {"y = y + sum(x * y[0, 0]); y[0, j] += x[1, j]", 70}};
  for (int i = 0; i < COUNT_OF(chains); i++) {
    write_file("f.yaml",
               repeated("ops:\n  f:\n    outputs: {y: 'i32[N, N]'}\n    require: N > 1\n"
                        "    body: |\n      x = i32(arange(N * N).reshape(N, N) * 3)\n"
                        "      y = x\n",
                        FORMAT("      %s; y = i32(y)\n", chains[i].step), chains[i].count, ""));
    EXPECT_SUCCESS(KILN("run", "f.yaml", "N=11", "-o", "out", "--verify"));
  }
}

TEST_MAIN(TEST(every_spelling_gives_the_same_ir), TEST(every_encoding_gives_the_same_ir),
          TEST(messages_quote_utf16_in_its_place), TEST(other_encodings_are_refused_by_name),
          TEST(pasted_text_is_refused_by_its_cause), TEST(mistakes_say_how_to_mend_them),
          TEST(one_run_reports_each_mistake_once), TEST(a_bad_array_is_traced_to_its_tensor),
          TEST(messages_are_plain_text), TEST(limits_are_exact),
          TEST(the_schema_has_the_readers_keys), TEST(doubling_chains_stay_small),
          TEST(long_bodies_agree_with_the_interpreter))
