// The option --target, which each command has with a default of its own.
#ifndef KILN_DRIVER_CLI_TARGETS_H
#define KILN_DRIVER_CLI_TARGETS_H

#include "driver/cli/command_line.h"
#include "driver/pipeline.h"

// Levels, CPUs, GPUs and `native`, sorted with the most demanding first.
Targets targets_from_option(CommandLine *line, const Option *option);

// Fails unless the targets are all CPUs or all GPUs.
void require_one_kind(CommandLine *line, Targets targets);

// `chosen`, unless the option was left out and a dump among the functions has targets of its own.
Targets targets_for_functions(const CommandLine *line, const Option *option,
                              const Pipeline *pipeline, Functions functions, Targets chosen);

#endif
