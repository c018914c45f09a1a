// What a command works on: some functions of its one file, and NAME=VALUE pairs.
#ifndef KILN_DRIVER_CLI_OPERANDS_H
#define KILN_DRIVER_CLI_OPERANDS_H

#include "driver/call/bind.h"
#include "driver/cli/command_line.h"
#include "driver/pipeline.h"

// Those of the first operand.
Functions read_first_operand(CommandLine *line, Pipeline *pipeline);

// Those that the option names, by their op or by their own name, or else all. The file may have
// further `ops` that gave no function.
Functions functions_from_option(CommandLine *line, const Option *option, Functions functions,
                                Names ops);

// Of words that must each be NAME=VALUE. `expected` says what they may look like, for messages.
Bindings bindings_from_words(CommandLine *line, Names words, const char *expected);

// The same for the operands after the file.
Bindings bindings_from_operands(CommandLine *line, const char *forms);

#endif
