// The option --target, which each command has with a default of its own.
#ifndef KILN_DRIVER_CLI_TARGETS_H
#define KILN_DRIVER_CLI_TARGETS_H

#include "codegen/triple.h"
#include "driver/cli/command_line.h"
#include "driver/pipeline.h"

// Levels, CPUs, GPUs and `native`, sorted with the most demanding first.
Targets targets_from_option(CommandLine *line, const Option *option);

// Fails unless the targets are all CPUs or all GPUs.
void require_one_kind(CommandLine *line, Targets targets);

// `chosen`, unless the option was left out and a dump among the functions has targets of its own.
Targets targets_for_functions(const CommandLine *line, const Option *option,
                              const Pipeline *pipeline, Functions functions, Targets chosen);

// Fails if one is a CPU of another architecture than this machine's.
void require_own_architecture(const CommandLine *line, Targets targets);

// NULL if it is left out.
const Triple *triple_from_option(CommandLine *line, const Option *option);

// Fails unless a library for the triple can have them all.
void require_targets_of(CommandLine *line, const Triple *triple, Targets targets);

#endif
