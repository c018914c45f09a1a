// What a command has to say, as opposed to its messages.
#ifndef KILN_DRIVER_CLI_OUTPUT_H
#define KILN_DRIVER_CLI_OUTPUT_H

#include "driver/cli/command_line.h"
#include "driver/pipeline.h"

// Whether the path stands for standard output: it is NULL or "-".
bool is_standard_output(const char *path);

// The value of -o, for a command that needs it and cannot write to standard output.
const char *output_path(CommandLine *line, const Option *option);

// Fails if writing there would lose an input of the pipeline, or someone else's file.
void check_output_path(const char *path, const Pipeline *pipeline);

void write_output(const char *path, const Text *text, Diagnostics *diagnostics);

#endif
