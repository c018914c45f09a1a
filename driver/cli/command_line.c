// Options may stand anywhere before a `--`, as `--name value`, `--name=value`, `-o value` or
// `-ovalue`. Names are never abbreviated, so a new option cannot break an old command line.
#include "driver/cli/command_line.h"

#include <math.h>
#include <string.h>

#include "ir/types.h"

void fail_usage(CommandLine *line, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *message = arena_vformat(line->diagnostics->arena, format, arguments);
  va_end(arguments);
  line->is_misused = true;
  fail(line->diagnostics, NOWHERE, "%s", message);
}

static const Option *find_option(CommandLine *line, const char *spelling, const char *word) {
  Suggestion suggestion = {.word = word};
  for (const OptionGroup *const *group = line->command->groups; *group; group++)
    for (const Option *option = (*group)->items; option < (*group)->items + (*group)->count;
         option++) {
      if (spelling[1] == option->letter || strcmp(spelling, option->name) == 0)
        return option;
      suggestion_offer(&suggestion, option->name);
    }
  fail_usage(line, "unknown option '%s'%s", word,
             suggestion_text(&suggestion, line->diagnostics->arena));
}

static void add_values(Arena *arena, const Option *option, const char *text, Names *values) {
  do {
    size_t length = strcspn(text, option->is_list ? "," : "");
    PUSH(arena, *values, arena_string(arena, text, length));
    text += length;
  } while (*text++);
}

static void give_option(CommandLine *line, const Option *option, const char *value) {
  Arena *arena = line->diagnostics->arena;
  if (value && !option->value_name)
    fail_usage(line, "%s takes no value", option->name);
  if (value && !option->is_list && !option->is_repeatable && option_given(line, option))
    fail_usage(line, "%s is given twice", option->name);
  if (!option_given(line, option))
    map_put(&line->given, option, NEW(arena, Names));
  Names *values = map_get(&line->given, option);
  if (value)
    add_values(arena, option, value, values);
  if (option->value_name && (!value || names_contain(*values, "")))
    fail_usage(line, "%s needs a value: %s %s", option->name, option->name, option->value_name);
  if (option->print && !line->query)
    line->query = option;
}

// Says whether the option took `next` as its value.
static bool parse_option(CommandLine *line, const char *word, const char *next) {
  Arena *arena = line->diagnostics->arena;
  const char *whole_name = arena_string(arena, word, strcspn(word, "="));
  const char *spelling = word[1] == '-' ? whole_name : arena_string(arena, word, 2);
  const Option *option = find_option(line, spelling, whole_name);
  const char *rest = word + strlen(spelling);
  bool takes_next = !*rest && option->value_name && next && strncmp(next, "--", 2) != 0;
  give_option(line, option, takes_next ? next : *rest ? rest + (*rest == '=') : NULL);
  return takes_next;
}

void command_line_parse(CommandLine *line, int count, char *const *words) {
  bool only_operands = false;
  for (int i = 0; i < count && (!line->query || line->query->hears_the_rest); i++) {
    if (only_operands || words[i][0] != '-' || !words[i][1])
      PUSH(line->diagnostics->arena, line->operands, words[i]);
    else if (strcmp(words[i], "--") == 0)
      only_operands = true;
    else
      i += parse_option(line, words[i], i + 1 < count ? words[i + 1] : NULL);
  }
}

bool option_given(const CommandLine *line, const Option *option) {
  return map_get(&line->given, option) != NULL;
}

Names option_values(const CommandLine *line, const Option *option) {
  const Names *given = map_get(&line->given, option);
  Names values = given ? *given : (Names){0};
  if (!given && option->fallback)
    add_values(line->diagnostics->arena, option, option->fallback, &values);
  return values;
}

const char *option_value(const CommandLine *line, const Option *option) {
  Names values = option_values(line, option);
  return values.count ? values.items[0] : NULL;
}

Names option_choices(CommandLine *line, const Option *option, Names choices, const char *noun) {
  Names values = option_values(line, option);
  FOR_EACH (value, values)
    if (!names_contain(choices, value))
      fail_usage(line, "unknown %s '%s' for %s%s", noun, value, option->name,
                 names_advice(line->diagnostics->arena, choices, value));
  return values;
}

int option_choice(CommandLine *line, const Option *option, Names choices, const char *noun) {
  option_choices(line, option, choices, noun);
  return names_find(choices, option_value(line, option));
}

int option_integer(CommandLine *line, const Option *option, int least) {
  const char *text = option_value(line, option);
  Scalar number;
  if (!scalar_parse(TYPE_I32, text, &number) || (int64_t)number.bits < least)
    fail_usage(line, "%s takes an integer of %d or more, not '%s'", option->name, least, text);
  return (int)number.bits;
}

double option_seconds(CommandLine *line, const Option *option) {
  const char *text = option_value(line, option);
  Scalar number;
  double seconds = scalar_parse(TYPE_F64, text, &number) ? scalar_to_double(number) : 0;
  if (!(seconds > 0) || isinf(seconds))
    fail_usage(line, "%s takes a positive number of seconds, not '%s'", option->name, text);
  return seconds;
}

Names command_line_files(CommandLine *line) {
  if (!line->operands.count)
    fail_usage(line, "%s needs a file to read", line->command->name);
  return line->operands;
}
