// Tests of the containers and messages in ir/support.
#include <string.h>

#include "ir/support/map.h"
#include "tests/support/harness.h"

static void lists_grow_and_iterate(void) {
  LIST(int) list = {0};
  for (int i = 0; i < 1000; i++)
    PUSH(test_arena(), list, 3 * i);
  FOR_EACH (item, list)
    EXPECT_INT(item, 3 * item_at);
  int visited = 0;
  FOR_EACH_REVERSED (item, list) {
    if (item < 2970)
      break;
    visited++;
  }
  EXPECT_INT(visited, 10);
}

static void maps_find_addresses_and_names(void) {
  static char keys[1000];
  Map addresses = {.arena = test_arena()};
  Map names = {.arena = test_arena()};
  for (int i = 0; i < 1000; i += 2) {
    map_put(&addresses, &keys[i], &keys[i + 1]);
    map_put_named(&names, arena_format(test_arena(), "%d", i), &keys[i + 1]);
  }
  for (int i = 0; i < 1000; i++) {
    const char *expected = i % 2 ? NULL : &keys[i + 1];
    EXPECT(map_get(&addresses, &keys[i]) == expected);
    EXPECT(map_get_named(&names, arena_format(test_arena(), "%d", i)) == expected);
  }
}

static void misspell(void *source) {
  Suggestion suggestion = {.word = "sqtr"};
  suggestion_offer(&suggestion, "sum");
  suggestion_offer(&suggestion, "sqrt");
  fail(test_diagnostics(), (Position){source, 2, 5}, "unknown function%s",
       suggestion_text(&suggestion, test_arena()));
}

static void errors_quote_their_line(void) {
  const char *text = "a = 1\nb = sqtr(a)\n";
  Source source = {"k.yaml", text, .length = strlen(text)};
  EXPECT_STRING(messages_of(misspell, &source),
                "k.yaml:2:5: error: unknown function; did you mean 'sqrt'?\n"
                "b = sqtr(a)\n"
                "    ^\n");
}

TEST_MAIN(TEST(lists_grow_and_iterate), TEST(maps_find_addresses_and_names),
          TEST(errors_quote_their_line))
