// The part of `kiln build` that libkiln shares: from a command line to files in memory.
#ifndef KILN_DRIVER_CLI_BUILD_H
#define KILN_DRIVER_CLI_BUILD_H

#include "driver/cli/command_line.h"
#include "driver/compile/library.h"

// Those that decide what is in the library. Options that write or print do not belong here.
extern const OptionGroup library_options;

// Compiles the files that the line names. It neither writes nor prints, dumps aside.
MemoryFiles build_library(CommandLine *line, Pipeline *pipeline);

#endif
