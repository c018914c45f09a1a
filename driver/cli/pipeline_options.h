// The groups of options that set up a pipeline. Each command takes those that suit it.
#ifndef KILN_DRIVER_CLI_PIPELINE_OPTIONS_H
#define KILN_DRIVER_CLI_PIPELINE_OPTIONS_H

#include "driver/cli/command_line.h"
#include "driver/pipeline.h"

extern const OptionGroup numerics_options, tuning_options, model_options, plugin_options,
    inspection_options, disabling_options; // the last is a part of the one before it

// An option that the command lacks counts as left out.
Pipeline pipeline_from_options(CommandLine *line);

void print_passes(const CommandLine *line, Text *out);

#define LIST_PASSES_OPTION                                                                         \
  {"--list-passes", .help = "List the passes in the order they run", .print = print_passes,        \
   .hears_the_rest = true}
#define NO_CACHE_OPTION {"--no-cache", .help = "Neither read nor write the cache"}

// The cache that the environment names, which stays open until the command ends. NULL if there is
// none, or if the option turns it off.
Cache *cache_from_option(CommandLine *line, const Option *no_cache);

// Prints the pipeline's timings, if they were asked for.
void print_timings(const CommandLine *line, const Pipeline *pipeline);

#endif
