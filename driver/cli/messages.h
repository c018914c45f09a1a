// The forms that a command's messages can take.
#ifndef KILN_DRIVER_CLI_MESSAGES_H
#define KILN_DRIVER_CLI_MESSAGES_H

#include "driver/cli/command_line.h"

#define DIAGNOSTICS_OPTION                                                                         \
  {"--diagnostics", .value_name = "FORMAT",                                                        \
   .help = "Print messages as text, or as json with one object on each line", .fallback = "text"}

// These look at the bare words, so that a mistake in any other option has the right form too.
void check_message_format(CommandLine *line, Names words);
bool messages_are_json(Names words);

void print_messages(const CommandLine *line, bool as_json);

// The whole line, which takes no memory to make.
const char *out_of_memory_message(bool as_json);

#endif
