// What `kiln explain` shares with libkiln.
#ifndef KILN_DRIVER_CLI_EXPLAIN_H
#define KILN_DRIVER_CLI_EXPLAIN_H

#include "driver/cli/command_line.h"
#include "driver/pipeline.h"

Text explanation_from_options(CommandLine *line, Pipeline *pipeline);

#endif
