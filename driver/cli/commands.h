// The program's commands. Each is defined in a file of its own and listed in commands.c.
#ifndef KILN_DRIVER_CLI_COMMANDS_H
#define KILN_DRIVER_CLI_COMMANDS_H

#include "driver/cli/command_line.h"

extern const Command build_command, run_command, check_command, explain_command, opt_command,
    reduce_command, bench_command, tune_command, cache_command;

extern const Command *const commands[]; // up to a NULL

// Runs the program on the words after its name, prints its messages and returns its exit status.
int run_command_line(int count, char *const *words);

#endif
