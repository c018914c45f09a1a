// What a command has to say, as opposed to its messages.
#ifndef KILN_DRIVER_CLI_OUTPUT_H
#define KILN_DRIVER_CLI_OUTPUT_H

#include "ir/support/diagnostics.h"

// Whether the path stands for standard output: it is NULL or "-".
bool is_standard_output(const char *path);

void write_output(const char *path, const Text *text, Diagnostics *diagnostics);

#endif
