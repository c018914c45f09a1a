// The part of `kiln build` that libkiln shares: from a command line to a library to build.
#ifndef KILN_DRIVER_CLI_BUILD_H
#define KILN_DRIVER_CLI_BUILD_H

#include "driver/cli/command_line.h"
#include "driver/compile/library.h"

#define SHAPES_OPTION                                                                              \
  {"--shapes", .value_name = "FILE", .is_repeatable = true,                                        \
   .help = "Add a variant for each shape that a JIT has saved here; may be repeated"}

// Those that decide what is in the library. Options that write or print do not belong here.
extern const OptionGroup library_options;

// Reads the files that the line names.
Library library_from_options(CommandLine *line, Pipeline *pipeline);

#endif
