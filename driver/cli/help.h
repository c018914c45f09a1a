// The text of --help.
#ifndef KILN_DRIVER_CLI_HELP_H
#define KILN_DRIVER_CLI_HELP_H

#include "driver/cli/command_line.h"

// A term, and beside it text that is wrapped to the width of a terminal.
void help_print_row(const char *term, const char *text, Text *out);

// The usage line and what the command does.
void help_print_introduction(const Command *command, Text *out);
void help_print_options(const Command *command, Text *out);

// The `print` of a command's --help.
void help_print(const CommandLine *line, Text *out);

#define HELP_OPTION {"--help", 'h', .help = "Show this help", .print = help_print}

#endif
