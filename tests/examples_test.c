// The examples give right answers, and the manual lists every function and standard op.
#include <string.h>

#include "frontends/description.h"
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
    Source source = {(*file)->name, (const char *)(*file)->data, (*file)->size};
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

static void each_reserved_name_is_a_function(void) {
  for (const char *at = reserved_functions + 1; *at; at += strcspn(at, " ") + 1) {
    const char *text = arena_format(test_arena(), "ops: {f: {outputs: [y], body: y = %.*s}}",
                                    (int)strcspn(at, " "), at);
    Diagnostics diagnostics = {.arena = test_arena()};
    REQUIRE(!read_description("f.yaml", text, strlen(text), &diagnostics, &(Functions){0}));
    EXPECT_CONTAINS(diagnostics.list.items[0].message, "is a function; call it");
  }
}

static void the_manual_lists_the_standard_library(void) {
  Text manual = read_file(source_path("docs/language.md"));
  EXPECT_STRING(messages_of(check_listed, (void *)text_string(&manual)), "");
}

TEST_MAIN(TEST(examples_agree_with_plain_c), TEST(the_manual_lists_the_builtins),
          TEST(each_reserved_name_is_a_function), TEST(the_manual_lists_the_standard_library))
