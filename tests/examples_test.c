// The examples give right answers, and the manual lists every function and standard op.
#include <string.h>

#include "frontends/lang/builtins.h"
#include "frontends/std/std.h"
#include "frontends/yaml/schema.h"
#include "tests/support/process.h"

static void examples_agree_with_plain_c(void) {
  REQUIRE_SUCCESS(KILN(
      "build", source_path("examples/transformer.yaml"), source_path("examples/quantized.yaml"),
      source_path("tests/programs/caches.yaml"), "-o", ".", "--name", "all", "--target", "native"));
  REQUIRE_SUCCESS(COMPILE_C("-I", source_path("include"), source_path("tests/programs/examples.c"),
                            "liball.a", "-o", "examples"));
  EXPECT_SUCCESS(RUN("./examples"));
}

static void check_listed(void *manual) {
  for (const MemoryFile *const *file = standard_files; *file; file++) {
    Source source = {(*file)->name, (const char *)(*file)->data, .length = (*file)->size};
    Outline outline = read_outline(test_diagnostics(), &source);
    FOR_EACH (op, outline.ops->entries) {
      const char *name = op.key->scalar.text;
      EXPECT_THAT(*name == '_' || strstr(manual, arena_format(test_arena(), "`%s(", name)),
                  "the manual does not list %s", name);
    }
  }
}

// The names in a section's tables, between the backquotes.
static Map names_in_tables(const char *heading, const char *end) {
  const char *manual = read_file(source_path("docs/language.md")).data;
  Map names = {.arena = test_arena()};
  bool is_in_table = false;
  bool is_code = false;
  for (const char *at = strstr(manual, heading); strncmp(at, end, strlen(end)) != 0;) {
    size_t length = strspn(at, "abcdefghijklmnopqrstuvwxyz0123456789_");
    if (length && is_in_table && is_code)
      map_put_named(&names, arena_string(test_arena(), at, length), at);
    is_in_table = *at == '\n' ? at[1] == '|' : is_in_table;
    is_code ^= *at == '`';
    at += length ? length : 1;
  }
  return names;
}

static void the_manual_lists_the_builtins(void) {
  Map listed = names_in_tables("\n## Functions", "\n## Index");
  for (const Builtin *const *table = builtin_tables; *table; table++)
    for (const Builtin *builtin = *table; builtin->name; builtin++)
      EXPECT_THAT(map_get_named(&listed, builtin->name), "docs/language.md lacks %s",
                  builtin->name);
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

static void the_manual_lists_the_standard_library(void) {
  Text manual = read_file(source_path("docs/language.md"));
  EXPECT_STRING(messages_of(check_listed, (void *)text_string(&manual)), "");
}

TEST_MAIN(TEST(examples_agree_with_plain_c), TEST(the_manual_lists_the_builtins),
          TEST(new_functions_give_way_to_ops), TEST(the_manual_lists_the_standard_library))
