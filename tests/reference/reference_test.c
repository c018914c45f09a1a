// Makes docs/functions.md and docs/std.md from the tables and descriptions that define the
// functions, and holds the pages to that. Each example's result is the interpreter's.
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "frontends/lang/builtins.h"
#include "frontends/std/std.h"
#include "frontends/yaml/tree.h"
#include "tests/support/checkpoints.h"
#include "tests/support/process.h"

static const char *const samples[][2] = {{"x", "stack([-1.5, 0.5, 2.0])"},
                                         {"a", "stack([1.0, 2.0, 4.0])"},
                                         {"n", "stack([3, 1, 2])"},
                                         {"m", "f32(reshape(arange(6), (2, 3)))"}};

// What rounding leaves of a zero is shown as 0.
static double shown(double number) {
  return fabs(number) < 1e-6 ? 0 : number;
}

static void put_element(Text *out, const Array *array, int64_t at) {
  if (type_is_complex(array->type)) {
    Array parts = array_as_floats(*array);
    text_format(out, "%.3g%+.3gj", shown(scalar_to_double(array_get(&parts, 2 * at))),
                shown(scalar_to_double(array_get(&parts, 2 * at + 1))));
    return;
  }
  Scalar value = array_get(array, at);
  if (array->type == TYPE_BOOL)
    text_put(out, value.bits ? "True" : "False");
  else if (type_is_float(array->type))
    text_format(out, "%.3g", shown(scalar_to_double(value)));
  else
    text_format(out, "%" PRId64, (int64_t)value.bits);
}

static void put_axis(Text *out, const Array *array, int axis, int64_t *at) {
  if (axis == array->rank) {
    put_element(out, array, (*at)++);
    return;
  }
  text_put(out, "[");
  for (int64_t i = 0; i < array->shape[axis]; i++) {
    text_put(out, i ? ", " : "");
    put_axis(out, array, axis + 1, at);
  }
  text_put(out, "]");
}

// An example is an expression, perhaps after statements that end in `;`.
static Outcome run_example(const char *example, const char *outputs) {
  Text file = {.arena = test_arena()};
  text_format(&file, "include: [std]\nops:\n  example:\n    outputs: %s\n    body: |\n", outputs);
  for (int i = 0; i < COUNT_OF(samples); i++)
    text_format(&file, "      %s = %s\n", samples[i][0], samples[i][1]);
  const char *last = strrchr(example, ';') ? strrchr(example, ';') + 1 : example;
  text_format(&file, "      %.*sresult = %s\n", (int)(last - example), example, last);
  write_file("example.yaml", text_string(&file));
  return KILN("run", "example.yaml", "--target=interp", "-oout");
}

// A result whose length depends on the data must be declared.
static const char *result_of(const char *example) {
  Outcome outcome = run_example(example, "[result]");
  if (strstr(outcome.err, "depends on the data"))
    outcome = run_example(example, strstr(example, "argwhere") ? "{result: 'i64[K <= 9, 2]'}"
                                                               : "{result: 'i64[K <= 9]'}");
  if (!EXPECT_THAT(outcome.status == 0, "%s: %s", example, outcome.err))
    return "";
  Array result = load_npy("out/result.npy");
  Text text = {.arena = test_arena()};
  put_axis(&text, &result, 0, &(int64_t){0});
  return text_string(&text);
}

static Text start_page(const char *introduction) {
  Text page = {.arena = test_arena()};
  text_format(&page,
              "%s\nThe examples use these tensors. This page is generated from the source.\n\n| "
              "Name | Value |\n|---|---|\n",
              introduction);
  for (int i = 0; i < COUNT_OF(samples); i++)
    text_format(&page, "| `%s` | `%s` |\n", samples[i][0], result_of(samples[i][0]));
  return page;
}

static void expect_page(const char *name, const Text *page) {
  write_file(name, text_string(page));
  const char *path = source_path(FORMAT("docs/%s", name));
  EXPECT_THAT(file_exists(path) && strcmp(file_text(path), text_string(page)) == 0,
              "docs/%s is out of date; copy it from the folder that is named below", name);
}

static const char *signature_of(const Builtin *builtin) {
  Text text = {.arena = test_arena()};
  bool is_by_name = false;
  for (int i = 0; i < MAX_PARAMETERS && builtin->parameters[i]; i++) {
    const char *name = builtin->parameters[i];
    text_format(&text, "%s%s%s%s", i ? ", " : "", *name == '*' && !is_by_name ? "*, " : "",
                name + (*name == '*'), i < builtin->required ? "" : "?");
    is_by_name |= *name == '*';
  }
  return FORMAT("%s(%s)", builtin->name, text_string(&text));
}

static void put_function(Text *page, const char *line, Map *unlisted) {
  const char *meaning = strstr(line, " | ");
  const char *example = strrchr(line, '|');
  REQUIRE(meaning && example > meaning + 1);
  const char *name = FORMAT("%.*s", (int)(meaning - line), line);
  const Builtin *builtin = map_get_named(unlisted, name);
  if (!EXPECT_THAT(builtin, "there is no function '%s', or it is listed twice", name))
    return;
  map_put_named(unlisted, name, NULL);
  text_format(page, "| `%s`%.*s", signature_of(builtin), (int)(example + 1 - meaning), meaning);
  if (example[1])
    text_format(page, " `%s` | `%s` |\n", example + 2, result_of(example + 2));
  else
    text_put(page, " | |\n");
}

static void the_functions_are_listed(void) {
  Map unlisted = {.arena = test_arena()};
  for (const Builtin *const *table = builtin_tables; *table; table++)
    for (const Builtin *builtin = *table; builtin->name; builtin++)
      map_put_named(&unlisted, builtin->name, builtin);
  Text page =
      start_page("# Functions\n\nA body may call these. They have NumPy's meaning, but for [a few "
                 "differences](language.md#functions).\n"
                 "An argument with `?` may be left out, and those after `*` are passed by name.\n");
  char *lines = FORMAT("%s", file_text(source_path("frontends/lang/builtins/reference.txt")));
  for (char *rest = NULL, *line = strtok_r(lines, "\n", &rest); line;
       line = strtok_r(NULL, "\n", &rest))
    if (strncmp(line, "## ", 3) == 0)
      text_format(&page, "\n%s\n\n| Function | Gives | Example | Result |\n|---|---|---|---|\n",
                  line);
    else if (*line != '#')
      put_function(&page, line, &unlisted);
  for (const Builtin *const *table = builtin_tables; *table; table++)
    for (const Builtin *builtin = *table; builtin->name; builtin++)
      EXPECT_THAT(!map_get_named(&unlisted, builtin->name), "reference.txt lacks %s",
                  builtin->name);
  expect_page("functions.md", &page);
}

static const Yaml *member(const Yaml *mapping, const char *key) {
  static const Yaml nothing = {.kind = YAML_EMPTY};
  FOR_EACH (entry, mapping->entries)
    if (strcmp(entry.key->scalar.text, key) == 0)
      return entry.value;
  return &nothing;
}

static void add_arguments(Text *text, const Yaml *op, const char *key, const char *before,
                          const char *between) {
  const Yaml *arguments = member(op, key);
  FOR_EACH (entry, arguments->entries)
    text_format(text, "%s%s%s%s%s", text->length ? ", " : "", before, entry.key->scalar.text,
                between, entry.value->kind == YAML_SCALAR ? entry.value->scalar.text : "()");
}

static void put_op(Text *page, const char *name, const Yaml *op) {
  Text tensors = {.arena = test_arena()}, settings = tensors, outputs = tensors;
  add_arguments(&tensors, op, "inputs", "", ": ");
  add_arguments(&tensors, op, "inouts", "inout ", ": ");
  add_arguments(&settings, op, "attrs", "", ": ");
  add_arguments(&settings, op, "params", "", "=");
  const Yaml *results = member(op, "outputs");
  FOR_EACH (entry, results->entries)
    text_format(&outputs, "%s%s", entry_at ? ", " : " -> ",
                (entry.key ? entry.key : entry.value)->scalar.text);
  const char *doc = member(op, "doc")->scalar.text;
  const char *prompt = doc ? strstr(doc, "\n>>> ") : NULL;
  if (!prompt || !strstr(prompt, FORMAT("%s(", name)))
    abandon_test(HERE, "the doc of %s has no example of it", name);
  const char *example = FORMAT("%.*s", (int)strcspn(prompt + 5, "\n"), prompt + 5);
  text_format(page, "\n### %s\n\n`%s(%s%s%s)%s`\n\n%.*s\n\n```pycon\n>>> %s\n%s\n```\n", name, name,
              text_string(&tensors),
              !settings.length ? ""
              : tensors.length ? ", *, "
                               : "*, ",
              text_string(&settings), text_string(&outputs), (int)(prompt - doc), doc, example,
              result_of(example));
}

static void the_standard_ops_are_listed(void) {
  Text page = start_page(
      "# Standard ops\n\nA description with `include: [std]` may [call](language.md#calls) these. "
      "They follow `torch.nn.functional`, `torch.linalg`\n"
      "and `torch.optim`, with `axis` for `dim`. A type such as `T` is any float type, and `?` "
      "marks a tensor that may be left out.\n"
      "Arguments after `*` are passed by name. Dimensions and types cannot be passed.\n");
  for (const MemoryFile *const *file = standard_files; *file; file++) {
    Source source = {(*file)->name, (const char *)(*file)->data, .length = (*file)->size};
    const Yaml *root = yaml_read(test_diagnostics(), &source, "a description");
    if (member(root, "x-title")->kind == YAML_SCALAR)
      text_format(&page, "\n## %s\n", member(root, "x-title")->scalar.text);
    const Yaml *ops = member(root, "ops");
    FOR_EACH (op, ops->entries)
      if (*op.key->scalar.text != '_')
        put_op(&page, op.key->scalar.text, op.value);
  }
  expect_page("std.md", &page);
}

TEST_MAIN(TEST(the_functions_are_listed), TEST(the_standard_ops_are_listed))
