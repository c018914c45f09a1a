// Commands and their options are data, from which both the parser and the help work.
#ifndef KILN_DRIVER_CLI_COMMAND_LINE_H
#define KILN_DRIVER_CLI_COMMAND_LINE_H

#include "driver/names.h"
#include "driver/plugins/plugins.h"
#include "ir/support/map.h"

typedef struct CommandLine CommandLine;

typedef struct Option {
  const char *name;       // with its dashes
  char letter;            // of its short form, if any
  const char *value_name; // NULL if it takes no value
  bool is_list;           // it may be repeated, and commas divide its value
  bool is_repeatable;     // it may be repeated, and a comma is part of its value
  const char *help;
  const char *fallback; // its value when it is not given
  // If it has this, the option prints something in place of running the command.
  void (*print)(const CommandLine *line, Text *out);
  bool hears_the_rest; // what it prints depends on later options too, so the parse goes on
} Option;

typedef struct OptionGroup {
  const char *title;
  const Option *items;
  int count;
} OptionGroup;

enum { MAX_OPTION_GROUPS = 8 };

typedef struct Command {
  const char *name;
  const char *usage, *summary, *details;
  const OptionGroup *groups[MAX_OPTION_GROUPS + 1]; // up to a NULL
  void (*run)(CommandLine *line);                   // under `diagnostics_try`
} Command;

struct CommandLine {
  Diagnostics *diagnostics;
  const Command *command;
  Names operands;
  Names response_files;
  Map given;               // from an option to its values
  const Option *query;     // the first option with `print`, if any
  bool has_standard_input; // among its operands
  bool is_misused;
  LinkedPlugins plugins; // of a request
  struct Cache *cache;   // to close when the command ends, however it does
};

// Reads the words after the command's name.
void command_line_parse(CommandLine *line, int count, char *const *words);

// Fails because of the command line itself, whatever the files hold.
PRINTF_LIKE(2, 3) _Noreturn void fail_usage(CommandLine *line, const char *format, ...);

bool option_given(const CommandLine *line, const Option *option);
const char *option_value(const CommandLine *line, const Option *option); // or its fallback, or NULL
Names option_values(const CommandLine *line, const Option *option);

// The values of a list whose items must be among `choices`. `noun` is what one is called.
Names option_choices(CommandLine *line, const Option *option, Names choices, const char *noun);

// The position of its one value among `choices`.
int option_choice(CommandLine *line, const Option *option, Names choices, const char *noun);

// Of an option that was given or has a fallback.
int option_integer(CommandLine *line, const Option *option, int least);
double option_seconds(CommandLine *line, const Option *option);

// The operands, of which there must be at least one: a file.
Names command_line_files(CommandLine *line);

#endif
