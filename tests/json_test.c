// Tests of the JSON writer.
#include "ir/support/json.h"

#include <math.h>

#include "tests/support/harness.h"

static void nests_and_indents(void) {
  Text text = {.arena = test_arena()};
  Json json = {.out = &text};
  json_object(&json, NULL);
  json_array(&json, "ops");
  json_object(&json, NULL);
  json_string(&json, "doc", NULL);
  json_row(&json, "shape");
  json_int(&json, NULL, INT64_MIN);
  json_object(&json, NULL);
  json_bool(&json, "a", true);
  json_bool(&json, "\"", false);
  json_end(&json);
  json_end(&json);
  json_end(&json);
  json_array(&json, NULL);
  json_end(&json);
  json_end(&json);
  json_end(&json);
  EXPECT_STRING(text.data,
                "{\n"
                "  \"ops\": [\n"
                "    {\n"
                "      \"doc\": null,\n"
                "      \"shape\": [-9223372036854775808, {\"a\": true, \"\\\"\": false}]\n"
                "    },\n"
                "    []\n"
                "  ]\n"
                "}\n");
}

static void escapes_strings(void) {
  static const char *const cases[][2] = {
      {"", "\"\""},
      {"a\"b\\c/", "\"a\\\"b\\\\c/\""},
      {"\n\r\t\x01\x1f", "\"\\n\\r\\t\\u0001\\u001f\""},
      {"é€😀", "\"é€😀\""},
      {"\x80z\xff", "\"\\ufffdz\\ufffd\""},
      {"\xe2\x82", "\"\\ufffd\\ufffd\""},                       // cut short
      {"\xc0\xaf", "\"\\ufffd\\ufffd\""},                       // longer than it need be
      {"\xed\xa0\x80", "\"\\ufffd\\ufffd\\ufffd\""},            // a surrogate
      {"\xf4\x90\x80\x80", "\"\\ufffd\\ufffd\\ufffd\\ufffd\""}, // beyond Unicode
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    Text text = {.arena = test_arena()};
    json_string(&(Json){.out = &text}, NULL, cases[i][0]);
    EXPECT_STRING(text.data, cases[i][1]);
  }
}

static void numbers_read_back(void) {
  static const double values[] = {100, -0.0, 1e-6, 0.1 + 0.2, 1e300, INFINITY, -INFINITY, NAN};
  Text text = {.arena = test_arena()};
  Json json = {.out = &text};
  json_row(&json, NULL);
  for (int i = 0; i < COUNT_OF(values); i++)
    json_number(&json, NULL, values[i]);
  json_end(&json);
  EXPECT_STRING(text.data,
                "[100, -0, 1e-06, 0.30000000000000004, 1e+300, \"inf\", \"-inf\", \"nan\"]\n");
}

TEST_MAIN(TEST(nests_and_indents), TEST(escapes_strings), TEST(numbers_read_back))
