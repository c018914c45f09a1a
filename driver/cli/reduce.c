// kiln reduce: shrinks a file while a command fails on it in the same way. Each candidate is run in
// a process of its own, since the failure may be a crash.
#include "driver/reduce/reduce.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "driver/cli/commands.h"
#include "driver/cli/help.h"
#include "driver/cli/messages.h"
#include "driver/cli/operands.h"
#include "driver/cli/output.h"
#include "driver/cli/pipeline_options.h"
#include "driver/reduce/edits.h"
#include "ir/support/process.h"
#include "ir/support/system.h"

enum { LARGEST_FILE = 64 << 20 };
enum { OUTPUT, COMMAND, MATCH, TIMEOUT };

static const Option options[] = {
    [OUTPUT] = {"--output", 'o', "FILE", .help = "The file to write, each time that it shrinks"},
    [COMMAND] =
        {"--command", .value_name = "COMMAND",
         .help =
             "The shell command that fails, with \"$1\" for the file (default: kiln run --verify)"},
    [MATCH] = {"--match", .value_name = "TEXT",
               .help = "What a failure must print (default: the same first error)"},
    [TIMEOUT] = {"--timeout", .value_name = "SECONDS", .help = "When to end a command",
                 .fallback = "60"},
    DIAGNOSTICS_OPTION,
    HELP_OPTION,
};

static const Option for_run[] = {
    {"--op", .value_name = "OP", .help = "As for run"},
    {"--target", .value_name = "TARGET", .is_list = true, .help = "As for run"},
    {"--reference", .value_name = "FILE", .help = "As for run"},
    {"--disable-pass", .value_name = "PASS", .is_list = true, .help = "As for run"},
};

static const OptionGroup group = {"Options", options, COUNT_OF(options)};
static const OptionGroup run_group = {"Options for kiln run", for_run, COUNT_OF(for_run)};

typedef struct ReduceCommand {
  CommandLine *line;
  const char *candidate, *output, *command, *match;
  Names run_options;
  Bindings bindings;
  double seconds;
  bool must_check; // a user's command fails on any broken file too, so those are kept from it
  const char *failure;
  int line_count;
} ReduceCommand;

// The first such message, without its numbers and without where the values differ.
static void add_message(Text *out, const char *errors, const char *label) {
  const char *at = strstr(errors, label);
  text_put(out, at ? ";" : "");
  for (; at && *at && *at != '\n' && strncmp(at, " in ", 4) != 0 && strncmp(at, " (", 2) != 0; at++)
    if (*at < '0' || *at > '9')
      text_append(out, at, 1);
}

// What stays the same while a file shrinks, or NULL if there is no failure.
static const char *describe_failure(const ReduceCommand *reduction, const Ending *ending,
                                    Arena *arena) {
  const char *errors = text_string(&ending->errors);
  const char *match = reduction->match;
  if (!ending->status ||
      (match && !strstr(errors, match) && !strstr(text_string(&ending->output), match)))
    return NULL;
  Text text = {.arena = arena};
  text_put(&text, ending_text(arena, ending));
  if (!match) {
    add_message(&text, errors, WIFEXITED(ending->status) ? " error: " : " Assertion ");
    add_message(&text, errors, " note: the ");
  }
  return text_string(&text);
}

static Names test_words(const ReduceCommand *reduction, const char *text, Arena *arena) {
  const char *by_user[] = {"/bin/sh", "-c", reduction->command, "sh"};
  const char *by_default[] = {system_own_program, "run", "--verify"};
  Names words = {0};
  for (int i = 0; i < (reduction->command ? COUNT_OF(by_user) : COUNT_OF(by_default)); i++)
    PUSH(arena, words, (reduction->command ? by_user : by_default)[i]);
  PUSH(arena, words, reduction->candidate);
  FOR_EACH (option, reduction->run_options)
    PUSH(arena, words, option);
  FOR_EACH (binding, reduction->bindings)
    if (text_has_word(text, binding.name))
      PUSH(arena, words, arena_format(arena, "%s=%s", binding.name, binding.value));
  PUSH(arena, words, NULL);
  return words;
}

typedef struct ReduceAttempt {
  const ReduceCommand *reduction;
  const char *text;
  Diagnostics *diagnostics;
  bool is_valid;
  const char *failure;
} ReduceAttempt;

static void run_tests(void *state) {
  ReduceAttempt *attempt = state;
  const ReduceCommand *reduction = attempt->reduction;
  Diagnostics *diagnostics = attempt->diagnostics;
  int error = file_create(reduction->candidate,
                          &(MemoryFile){.data = attempt->text, .size = strlen(attempt->text)});
  if (error)
    fail(diagnostics, NOWHERE, "cannot write '%s': %s; copy the file to a folder of yours",
         reduction->candidate, strerror(error));
  Process process = {(const char *[]){system_own_program, "check", reduction->candidate, NULL},
                     .seconds = reduction->seconds};
  attempt->is_valid = !reduction->must_check || !process_run(process, diagnostics).status;
  if (!attempt->is_valid && reduction->failure)
    return;
  process.words = test_words(reduction, attempt->text, diagnostics->arena).items;
  Ending ending = process_run(process, diagnostics);
  attempt->failure = describe_failure(reduction, &ending, diagnostics->arena);
}

// Signals wait until the candidate is gone again.
static bool attempt_text(ReduceAttempt *attempt) {
  sigset_t all, before;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, &before);
  bool has_run = diagnostics_try(attempt->diagnostics, run_tests, attempt);
  unlink(attempt->reduction->candidate);
  sigprocmask(SIG_SETMASK, &before, NULL);
  return has_run;
}

static void save(ReduceCommand *reduction, const char *text) {
  Text contents = {.data = (char *)text, .length = strlen(text)};
  file_write(reduction->line->diagnostics, reduction->output, contents);
  reduction->line_count = text_count_lines(text);
}

static bool still_fails(void *state, const char *text, Diagnostics *diagnostics) {
  ReduceCommand *reduction = state;
  Diagnostics own = {.arena = arena_create()};
  ReduceAttempt attempt = {reduction, text, .diagnostics = &own};
  bool has_run = attempt_text(&attempt);
  bool fails = attempt.failure && strcmp(attempt.failure, reduction->failure) == 0;
  if (!has_run)
    report(diagnostics, SEVERITY_ERROR, NOWHERE, "%s", own.list.items[0].message);
  arena_destroy(own.arena);
  if (!has_run)
    give_up(diagnostics);
  if (fails)
    save(reduction, text);
  return fails;
}

static Names options_for_run(CommandLine *line) {
  Arena *arena = line->diagnostics->arena;
  Names words = {0};
  for (const OptionGroup *const *own = line->command->groups + 1; *own; own++)
    for (const Option *option = (*own)->items; option < (*own)->items + (*own)->count; option++) {
      Names values = option_given(line, option) ? option_values(line, option) : (Names){0};
      FOR_EACH (value, values)
        PUSH(arena, words,
             option->value_name ? arena_format(arena, "%s=%s", option->name, value) : option->name);
    }
  return words;
}

// A candidate lies beside the file, so that it finds the same includes and consts.
static ReduceCommand read_options(CommandLine *line, const char *path) {
  Arena *arena = line->diagnostics->arena;
  const char *name = arena_format(arena, "./reducing%d_%s", getpid(), path_name(path));
  ReduceCommand reduction = {line,
                             path_beside(arena, path, name),
                             output_path(line, &options[OUTPUT]),
                             .command = option_value(line, &options[COMMAND]),
                             .match = option_value(line, &options[MATCH]),
                             .run_options = options_for_run(line),
                             .bindings =
                                 bindings_from_operands(line, "NAME=VALUE or NAME=FILE.npy"),
                             .seconds = option_seconds(line, &options[TIMEOUT])};
  reduction.must_check = reduction.command;
  if (reduction.command && (reduction.run_options.count || reduction.bindings.count))
    fail_usage(line, "with --command, put the arrays and options for kiln run in that command");
  if (line->has_standard_input)
    fail_usage(line, "reduce needs a file, and not standard input");
  return reduction;
}

static void reduce(CommandLine *line) {
  Diagnostics *diagnostics = line->diagnostics;
  const char *path = command_line_files(line).items[0];
  ReduceCommand reduction = read_options(line, path);
  Pipeline pipeline = pipeline_from_options(line);
  PUSH(diagnostics->arena, pipeline.loader.other_inputs, path);
  check_output_path(reduction.output, &pipeline);
  Text file = file_read(diagnostics, NOWHERE, path, LARGEST_FILE);
  const char *text = text_string(&file);
  if (strlen(text) != file.length || path_has_extension(path, ".onnx"))
    fail(diagnostics, NOWHERE,
         "'%s' is not text in UTF-8; reduce the dump that 'kiln opt' makes of it", path);
  ReduceAttempt first = {&reduction, text, .diagnostics = diagnostics};
  if (!attempt_text(&first))
    give_up(diagnostics);
  if (!first.failure)
    fail(diagnostics, NOWHERE, "%s does not fail%s on '%s', so there is nothing to keep",
         reduction.command ? "the command" : "'kiln run --verify'",
         reduction.match ? " with that text" : "", path);
  reduction.failure = first.failure;
  reduction.must_check &= first.is_valid;
  report(diagnostics, SEVERITY_NOTE, NOWHERE,
         "looking for a smaller file on which the test still %s", first.failure);
  save(&reduction, text);
  reduce_text(text, still_fails, &reduction, diagnostics);
  report(diagnostics, SEVERITY_NOTE, NOWHERE, "'%s' has %d of %d lines", reduction.output,
         reduction.line_count, text_count_lines(text));
}

const Command reduce_command = {
    .name = "reduce",
    .usage = "kiln reduce FILE [NAME=FILE.npy | NAME=VALUE]... -o FILE [OPTION...]",
    .summary = "Shrink a description or a dump while it still fails",
    .details = "The test is 'kiln run --verify' with these arrays and options, or a command of "
               "yours. A smaller file is kept if the test ends with the same status and the same "
               "first error.",
    .groups = {&group, &run_group, &numerics_options, &tuning_options, &model_options,
               &plugin_options},
    .run = reduce,
};
