// Rules for the source that no linter has.
#include <string.h>

#include "ir/support/map.h"
#include "tests/support/process.h"

// A definition of a struct or enum ends a line as `} Name;`, and any other starts it with
// `typedef`.
static void a_type_has_one_definition(void) {
  static const char script[] = "cd \"$0\" && grep -rE --include=*.[ch] '^} [A-Z]\\w*;|^typedef "
                               "(LIST\\(.*\\)|enum .*}) [A-Z]\\w*;' "
                               "ir frontends passes codegen runtime driver python | sed -E "
                               "'s/^([^:]*):[^;]* (\\w+);.*/\\2 \\1/'";
  char *lines = FORMAT("%s", RUN("sh", "-c", script, source_path(".")).out);
  Map places = {.arena = test_arena()};
  for (char *rest = NULL, *name = strtok_r(lines, " ", &rest); name;
       name = strtok_r(NULL, " ", &rest)) {
    const char *path = strtok_r(NULL, "\n", &rest);
    const char *other = map_get_named(&places, name);
    EXPECT_THAT(!other, "%s is defined in %s and in %s", name, other ? other : "", path);
    map_put_named(&places, name, path);
  }
  EXPECT(places.count > 500);
}

TEST_MAIN(TEST(a_type_has_one_definition))
