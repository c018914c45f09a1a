// Holds the table of operators to operators.txt, and to the manual.
#include "tests/mindspore/cases.h"

#include <string.h>

#include "frontends/mindspore/operators.h"
#include "tests/mindspore/arrays.h"

// The pieces have no spaces around them, and none is empty.
static NameList split_at(const char *text, const char *separators) {
  NameList pieces = {0};
  for (const char *at = text; *at; at += *at != '\0') {
    at += strspn(at, " ");
    size_t length = strcspn(at, separators);
    size_t kept = length;
    while (kept && at[kept - 1] == ' ')
      kept--;
    if (kept)
      PUSH(test_arena(), pieces, arena_string(test_arena(), at, kept));
    at += length;
  }
  return pieces;
}

typedef struct Case {
  const char *name;
  NameList operands, attrs, results;
} Case;

static Case parse_case(const char *line) {
  NameList fields = split_at(line, "|");
  REQUIRE(fields.count >= 3);
  const char *colon = strchr(fields.items[0], ':');
  return (Case){colon ? colon + 1 : fields.items[0], split_at(fields.items[1], ";"),
                split_at(fields.count > 3 ? fields.items[2] : "", " "),
                split_at(LAST(fields), ";")};
}

static const char *tensors_json(NameList tensors, char letter, bool is_tbe, bool with_literals) {
  Text json = {.arena = test_arena()};
  FOR_EACH (tensor, tensors) {
    const char *shape = strchr(tensor, '[');
    const char *literal = strchr(tensor, '=');
    if (literal && !with_literals)
      continue;
    text_format(&json, "%s\n[{\"%s\": \"%c%d\", \"%s\": \"%.*s\", \"shape\": %.*s]",
                json.length ? "," : "", is_tbe ? "name" : "tensor_name", letter, tensor_at,
                is_tbe ? "dtype" : "data_type", (int)(shape - tensor), tensor,
                (int)strcspn(shape, "]"), shape);
    text_format(&json, "%s%s}]", literal ? ", \"value\": " : "", literal ? literal + 1 : "");
  }
  return text_string(&json);
}

static const char *attrs_json(NameList attrs) {
  Text json = {.arena = test_arena()};
  FOR_EACH (attr, attrs)
    text_format(&json, "%s\n{\"name\": \"%.*s\", \"value\": %s}", attr_at ? "," : "",
                (int)strcspn(attr, "="), attr, strchr(attr, '=') + 1);
  return text_string(&json);
}

void write_case(const char *line, bool is_tbe) {
  Case one = parse_case(line);
  const char *operands = tensors_json(one.operands, 'x', is_tbe, true);
  const char *results = tensors_json(one.results, 'y', is_tbe, false);
  Text json = {.arena = test_arena()};
  if (is_tbe)
    text_format(&json, "{\"name\": \"%s\", \"attrs\": [%s], \"inputs\": [%s], \"outputs\": [%s]}",
                one.name, attrs_json(one.attrs), operands, results);
  else
    text_format(&json,
                "{\"op_desc\": [{\"name\": \"%s\", \"attr\": [%s], \"input_desc\": [%s], "
                "\"output_desc\": [%s]}], \"input_desc\": [%s], \"output_desc\": [%s]}",
                one.name, attrs_json(one.attrs), operands, results,
                tensors_json(one.operands, 'x', false, false), results);
  write_file("k.info", text_string(&json));
}

static void run_case(const char *line, bool is_tbe) {
  Arena *arena = test_arena();
  Case one = parse_case(line);
  write_case(line, is_tbe);
  NameList command = split_words(arena, "run k.info -o out --target interp");
  NameList words = {0};
  PUSH(arena, words, kiln_program());
  FOR_EACH (word, command)
    PUSH(arena, words, word);
  FOR_EACH (operand, one.operands)
    if (!strchr(operand, '='))
      PUSH(arena, words, bind_text(arena_format(arena, "x%d", operand_at), operand));
  PUSH(arena, words, NULL);
  Outcome outcome = run_program(words.items);
  if (!EXPECT_THAT(!outcome.status, "%s fails: %s", line, outcome.err))
    return;
  FOR_EACH (result, one.results)
    EXPECT_THAT(output_is(arena_format(arena, "y%d", result_at), array_from_text(result)),
                "%s gives another result %d", line, result_at);
}

static bool suits_form(const char *line, bool is_tbe) {
  const char *other = is_tbe ? "fused:" : "tbe:";
  return *line != '#' && strncmp(line, other, strlen(other)) != 0 &&
         !(is_tbe && strstr(line, "]="));
}

void computes_each_operator(void) {
  Text file = read_file(source_path("tests/mindspore/operators.txt"));
  NameList lines = split_at(text_string(&file), "\n");
  Map tried = {.arena = test_arena()};
  FOR_EACH (line, lines)
    for (int is_tbe = 0; is_tbe <= 1; is_tbe++)
      if (suits_form(line, is_tbe)) {
        run_case(line, is_tbe);
        const KernelOperator *row = find_kernel_operator(parse_case(line).name, is_tbe);
        REQUIRE(row);
        map_add(&tried, row);
      }
  for (const KernelOperator *row = kernel_operators; row->names; row++)
    EXPECT_THAT(map_get(&tried, row), "operators.txt has no case for %s", row->names);
}

// They are the words in the second column of the table under the heading.
static NameList documented_names(void) {
  Text page = read_file(source_path("docs/mindspore.md"));
  const char *start = strstr(text_string(&page), "\n## Operators\n");
  REQUIRE(start && (start = strstr(start, "|---|\n")) && strstr(start, "\n\n"));
  start = strchr(start, '\n');
  NameList rows =
      split_at(arena_string(test_arena(), start, (size_t)(strstr(start, "\n\n") - start)), "\n");
  NameList names = {0};
  FOR_EACH (row, rows) {
    NameList cells = split_at(row, "|");
    REQUIRE(cells.count == 2);
    NameList words = split_at(cells.items[1], " `");
    FOR_EACH (word, words)
      PUSH(test_arena(), names, word);
  }
  return names;
}

void documents_each_operator(void) {
  NameList documented = documented_names();
  Map in_manual = {.arena = test_arena()};
  Map in_table = {.arena = test_arena()};
  FOR_EACH (name, documented)
    map_put_named(&in_manual, name, name);
  for (const KernelOperator *row = kernel_operators; row->names; row++) {
    NameList names = split_words(test_arena(), row->names);
    FOR_EACH (name, names) {
      EXPECT_THAT(map_get_named(&in_manual, name), "docs/mindspore.md lacks %s", name);
      EXPECT_THAT(find_kernel_operator(name, row->traits & ONLY_TBE) == row,
                  "an earlier row hides %s", name);
      map_put_named(&in_table, name, name);
    }
  }
  FOR_EACH (name, documented)
    EXPECT_THAT(map_get_named(&in_table, name), "docs/mindspore.md lists %s in vain", name);
}
