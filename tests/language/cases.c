// A case becomes a description, and its values become the arguments of a call.
#include "tests/language/cases.h"

#include <math.h>
#include <string.h>

#include "frontends/description.h"
#include "ir/tensor/interpret.h"
#include "ir/tensor/verify.h"
#include "kiln/runtime.h"
#include "tests/support/harness.h"

static const char usual[] = "M = 2; N = 3; E = 0; x: f32[M, N] = 1 2 3 4 5 6; v: f32[N] = 10 20 30;"
                            "n: i32[N] = -7 0 5; ids: i64[N] = 1 -1 0; t: bool[N] = 1 0 1;"
                            "none: f32[E] = ; attrs two: i64 = 2; attrs on: bool = 1;"
                            "attrs off: bool = 0;";

static const char *const sections[] = {"inputs", "inouts", "outputs", "attrs", "require"};
enum { INPUTS, INOUTS, OUTPUTS, ATTRS, REQUIRE };

typedef struct Setup {
  Text lines[COUNT_OF(sections)];
  Map values; // the text of each parameter's
} Setup;

static void declare(Setup *setup, char *item) {
  item += strspn(item, " ");
  int section = INPUTS;
  for (int i = 0; i < COUNT_OF(sections); i++)
    if (strncmp(item, sections[i], strlen(sections[i])) == 0) {
      section = i;
      item += strlen(sections[i]) + 1;
    }
  char *values = strstr(item, " = ");
  if (values) {
    *values = '\0';
    map_put_named(&setup->values, arena_string(test_arena(), item, strcspn(item, ":")), values + 3);
  }
  setup->lines[section].arena = test_arena();
  if (section == REQUIRE || strchr(item, ':'))
    text_format(&setup->lines[section], "      %s%s\n", section == REQUIRE ? "- " : "", item);
}

static const char *describe(const char *include, const Case *test, Setup *setup) {
  char *rest = NULL;
  char *all = arena_format(test_arena(), "%s%s", usual, test->declarations);
  for (char *item = strtok_r(all, ";", &rest); item; item = strtok_r(NULL, ";", &rest))
    declare(setup, item);
  Text yaml = {.arena = test_arena()};
  text_format(&yaml, "include: %s\nops:\n  f:\n", include);
  for (int i = 0; i < COUNT_OF(sections); i++)
    if (setup->lines[i].length)
      text_format(&yaml, "    %s:\n%s", sections[i], text_string(&setup->lines[i]));
  if (!setup->lines[OUTPUTS].length && !setup->lines[INOUTS].length)
    text_put(&yaml, "    outputs: [y]\n");
  text_put(&yaml, "    body: |\n      ");
  for (const char *at = test->body; *at; at++)
    text_format(&yaml, "%c%s", *at, *at == '\n' ? "      " : "");
  return text_string(&yaml);
}

Functions compile(const void *bytes, size_t length) {
  Diagnostics *diagnostics = NEW(test_arena(), Diagnostics);
  diagnostics->arena = test_arena();
  Functions functions = {0};
  bool is_valid = read_description("f.yaml", bytes, length, diagnostics, &functions);
  FOR_EACH (function, functions)
    is_valid &= function_verify(function);
  Text messages = {.arena = test_arena()};
  diagnostics_print(diagnostics, &messages);
  if (!is_valid)
    abandon_test(HERE, "%s", text_string(&messages));
  return functions;
}

Functions compile_text(const char *text) {
  return compile(text, strlen(text));
}

static Array make_array(const Function *function, const Argument *arguments, const Tensor *tensor) {
  int64_t shape[MAX_RANK];
  for (int i = 0; i < tensor->rank; i++) {
    REQUIRE(interpret_index(function, arguments, tensor->shape[i], &shape[i]));
    shape[i] = shape[i] < 0 ? 0 : shape[i];
  }
  return array_create(test_arena(), tensor->type, tensor->rank, shape);
}

static void fill_array(const Array *array, const char *values) {
  for (int64_t i = 0; i < array_count(array); i++) {
    size_t length = strcspn(values += strspn(values, " "), " ");
    Scalar element;
    REQUIRE(scalar_parse(array->type, arena_string(test_arena(), values, length), &element));
    array_set(array, i, element);
    values += length;
  }
}

static void print_array(const Array *array, Text *out) {
  text_format(out, "%s%s[", out->length ? "; " : "", type_name(array->type));
  for (int i = 0; i < array->rank; i++)
    text_format(out, "%s%d", i ? ", " : "", (int)array->shape[i]);
  text_put(out, "]");
  for (int64_t i = 0; i < array_count(array); i++) {
    Scalar element = array_get(array, i);
    double number = scalar_to_double(element);
    text_put(out, " ");
    if (type_is_integer(array->type))
      scalar_print(element, out);
    else if (isnan(number))
      text_put(out, "nan");
    else
      text_format(out, array->type == TYPE_F64 ? "%.12g" : "%.6g", number);
  }
}

const char *run(const Function *function, const Map *values) {
  Argument *arguments = NEW_ARRAY(test_arena(), Argument, function->params.count);
  Array *arrays = NEW_ARRAY(test_arena(), Array, function->params.count);
  FOR_EACH (param, function->params)
    if (!param->tensor) {
      const char *text = map_get_named(values, param->name);
      REQUIRE(text && scalar_parse(param->type, text, &arguments[param_at].scalar));
    }
  FOR_EACH (param, function->params) {
    const char *text = map_get_named(values, param->name);
    if (!param->tensor || (param->present && !text))
      continue;
    arrays[param_at] = make_array(function, arguments, param->tensor);
    arguments[param_at].data = arrays[param_at].data;
    if (text)
      fill_array(&arrays[param_at], text);
  }
  int status = interpret(function, arguments);
  Text results = {.arena = test_arena()};
  FOR_EACH (param, function->params)
    if (param_is_written(param))
      print_array(&arrays[param_at], &results);
  return status == KILN_OK ? text_string(&results) : kiln_status_message(status);
}

void check_cases(const Case *cases, int count) {
  check_cases_including("std", cases, count);
}

void check_cases_including(const char *include, const Case *cases, int count) {
  for (const Case *test = cases; test < cases + count; test++) {
    Setup setup = {.values = {.arena = test_arena()}};
    Functions functions = compile_text(describe(include, test, &setup));
    REQUIRE(functions.count == 1);
    const char *actual = run(functions.items[0], &setup.values);
    EXPECT_THAT(strcmp(actual, test->expected) == 0, "%.200s\n  gave   %s\n  wanted %s", test->body,
                actual, test->expected);
  }
}
