// The options and operands that tell `bench` and `tune` what to time.
#ifndef KILN_DRIVER_CLI_SUBJECT_OPTIONS_H
#define KILN_DRIVER_CLI_SUBJECT_OPTIONS_H

#include "driver/bench/subject.h"
#include "driver/cli/command_line.h"

extern const OptionGroup subject_options;

// Reads the file, and leaves the subjects ready to compile.
Subjects subjects_from_options(CommandLine *line, Pipeline *pipeline);

#endif
