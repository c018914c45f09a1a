// kiln check: reads descriptions and reports their errors.
#include "driver/cli/commands.h"
#include "driver/cli/help.h"
#include "driver/pipeline.h"

static const Option options[] = {HELP_OPTION};

static const OptionGroup group = {"Options", options, COUNT_OF(options)};

static void check(CommandLine *line) {
  Pipeline pipeline = pipeline_create(line->diagnostics);
  pipeline_read(&pipeline, command_line_files(line));
}

const Command check_command = {
    .name = "check",
    .usage = "kiln check FILE...",
    .summary = "Report the errors in descriptions",
    .details = "Nothing is compiled or written.",
    .groups = {&group},
    .run = check,
};
