// Finds the command that was asked for, and turns its outcome into an exit status.
#include "driver/cli/commands.h"

#include <string.h>

#include "codegen/host.h"
#include "driver/cache/cache.h"
#include "driver/cli/help.h"
#include "driver/cli/messages.h"
#include "driver/cli/output.h"
#include "driver/cli/response.h"
#include "ir/support/files.h"
#include "ir/support/memory.h"

enum { EXIT_BAD_INPUT = 1, EXIT_BAD_USAGE = 2 };

const Command *const commands[] = {
    &build_command,  &run_command,   &check_command, &explain_command, &opt_command,
    &reduce_command, &bench_command, &tune_command,  &cache_command,   NULL};

static void print_overview(const CommandLine *line, Text *out) {
  help_print_introduction(line->command, out);
  text_put(out, "\nCommands:\n");
  for (int i = 0; commands[i]; i++)
    help_print_row(commands[i]->name, commands[i]->summary, out);
  help_print_options(line->command, out);
}

static void print_version(const CommandLine *line, Text *out) {
  text_format(out, "kiln %s (LLVM %s)\n", KILN_VERSION,
              host_llvm_version(line->diagnostics->arena));
}

static void reject_command(CommandLine *line) {
  Arena *arena = line->diagnostics->arena;
  Names names = {0};
  for (int i = 0; commands[i]; i++)
    PUSH(arena, names, commands[i]->name);
  if (!line->operands.count)
    fail_usage(line, "a command is needed: %s", names_text(arena, names, "or"));
  const char *word = line->operands.items[0];
  fail_usage(line, "unknown command '%s'%s", word, names_advice(arena, names, word));
}

static const Option options[] = {
    {"--help", 'h', .help = "Show this help", .print = print_overview},
    {"--version", .help = "Show the versions of kiln and LLVM", .print = print_version},
};

static const OptionGroup group = {"Options", options, COUNT_OF(options)};

// What runs when the first word is not a command.
static const Command no_command = {
    .usage = "kiln COMMAND [ARGUMENT...]",
    .summary = "kiln compiles tensor operations, described in YAML, into kernel libraries",
    .details = "'kiln COMMAND --help' lists a command's options. '@FILE' stands for the words in "
               "that file, and the file '-' is standard input.",
    .groups = {&group},
    .run = reject_command,
};

static const Command *find_command(const char *name) {
  for (int i = 0; commands[i]; i++)
    if (strcmp(commands[i]->name, name) == 0)
      return commands[i];
  return &no_command;
}

static void answer_query(const CommandLine *line) {
  Text answer = {.arena = line->diagnostics->arena};
  line->query->print(line, &answer);
  write_output(NULL, &answer, line->diagnostics);
}

static void name_standard_input(CommandLine *line) {
  FOR_EACH (operand, line->operands) {
    if (strcmp(operand, "-") != 0)
      continue;
    if (line->has_standard_input)
      fail_usage(line, "'-' is given twice, but standard input can be read only once");
    line->has_standard_input = true;
    line->operands.items[operand_at] = STANDARD_INPUT;
  }
}

typedef struct CommandInvocation {
  CommandLine line;
  Names words;
} CommandInvocation;

static void invoke(void *state) {
  CommandInvocation *invocation = state;
  CommandLine *line = &invocation->line;
  Names words = invocation->words =
      expand_response_files(invocation->words, &line->response_files, line->diagnostics);
  exit_when_out_of_memory(out_of_memory_message(messages_are_json(words)));
  line->command = words.count ? find_command(words.items[0]) : &no_command;
  if (line->command->name)
    command_line_parse(line, words.count - 1, (char *const *)words.items + 1);
  else if (words.count)
    command_line_parse(line, 1, (char *const *)words.items);
  if (line->query) {
    answer_query(line);
    return;
  }
  check_message_format(line, words);
  name_standard_input(line);
  line->command->run(line);
}

int run_command_line(int count, char *const *words) {
  Arena *arena = arena_create();
  Diagnostics diagnostics = {.arena = arena};
  CommandInvocation invocation = {.line = {.diagnostics = &diagnostics, .given = {.arena = arena}}};
  for (int i = 0; i < count; i++)
    PUSH(arena, invocation.words, words[i]);
  bool succeeded = diagnostics_try(&diagnostics, invoke, &invocation);
  const CommandLine *line = &invocation.line;
  cache_close(line->cache, &diagnostics);
  print_messages(line, messages_are_json(invocation.words));
  arena_destroy(arena);
  return succeeded ? 0 : line->is_misused ? EXIT_BAD_USAGE : EXIT_BAD_INPUT;
}
