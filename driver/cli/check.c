// kiln check: reads descriptions and reports their errors and warnings.
#include "driver/cli/commands.h"
#include "driver/cli/help.h"
#include "driver/cli/messages.h"
#include "driver/cli/pipeline_options.h"
#include "driver/pipeline.h"

static const Option options[] = {DIAGNOSTICS_OPTION, HELP_OPTION};

static const OptionGroup group = {"Options", options, COUNT_OF(options)};

static void check(CommandLine *line) {
  Pipeline pipeline = pipeline_from_options(line);
  Functions functions = loader_read(&pipeline.loader, command_line_files(line));
  FOR_EACH (function, functions)
    if (!loader_dump_of(&pipeline.loader, function))
      passes_warn_of_conditions(&pipeline.manager,
                                unit_create(function, function_name(function), (Targets){0}));
}

const Command check_command = {
    .name = "check",
    .usage = "kiln check FILE...",
    .summary = "Report the errors and warnings in descriptions",
    .details = "Nothing is compiled or written.",
    .groups = {&group, &model_options, &plugin_options},
    .run = check,
};
