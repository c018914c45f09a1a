// Both forms have the same messages in the same order, on standard error.
#include "driver/cli/messages.h"

#include <stdio.h>
#include <string.h>

#include "ir/support/json.h"

static const char *find_format(Names words) {
  static const Option option = DIAGNOSTICS_OPTION;
  size_t length = strlen(option.name);
  FOR_EACH (word, words) {
    if (strcmp(word, "--") == 0)
      break;
    if (strcmp(word, option.name) == 0 && word_at + 1 < words.count)
      return words.items[word_at + 1];
    if (strncmp(word, option.name, length) == 0 && word[length] == '=')
      return word + length + 1;
  }
  return option.fallback;
}

bool messages_are_json(Names words) {
  return strcmp(find_format(words), "json") == 0;
}

void check_message_format(CommandLine *line, Names words) {
  if (!messages_are_json(words) && strcmp(find_format(words), "text") != 0)
    fail_usage(line, "--diagnostics takes text or json, not '%s'", find_format(words));
}

static void write_place(Json *json, const char *key, int number) {
  if (number)
    json_int(json, key, number);
  else
    json_string(json, key, NULL);
}

static void write_message(Diagnostic message, Text *out) {
  Json json = {.out = out};
  Position position = message.position;
  json_object_row(&json, NULL);
  json_string(&json, "severity", severity_name(message.severity));
  json_string(&json, "file", position.source ? position.source->path : NULL);
  write_place(&json, "line", position.line);
  write_place(&json, "column", position.line ? position.column : 0);
  json_string(&json, "message", message.message);
  json_end(&json);
}

#define NO_MEMORY "out of memory; free some, raise the limit, or lower --jobs"

const char *out_of_memory_message(bool as_json) {
  return as_json ? "{\"severity\": \"error\", \"file\": null, \"line\": null, \"column\": null, "
                   "\"message\": \"" NO_MEMORY "\"}\n"
                 : "kiln: error: " NO_MEMORY "\n";
}

void print_messages(const CommandLine *line, bool as_json) {
  Text text = {.arena = line->diagnostics->arena};
  if (as_json) {
    Diagnostics shown = diagnostics_to_show(line->diagnostics, text.arena);
    FOR_EACH (message, shown.list)
      write_message(message, &text);
  } else {
    diagnostics_print(line->diagnostics, &text);
    if (line->is_misused)
      text_format(&text, "Usage: %s\nAdd --help for more.\n", line->command->usage);
  }
  fputs(text_string(&text), stderr);
}
