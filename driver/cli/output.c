// A file is written in place, since it may be a pipe or a device.
#include "driver/cli/output.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "driver/write/outputs.h"

bool is_standard_output(const char *path) {
  return !path || strcmp(path, "-") == 0;
}

const char *output_path(CommandLine *line, const Option *option) {
  const char *path = option_value(line, option);
  if (is_standard_output(path))
    fail_usage(line, "%s needs -o %s%s", line->command->name, option->value_name,
               path ? ", and cannot write to standard output" : "");
  return path;
}

void check_output_path(const char *path, const Pipeline *pipeline) {
  if (!is_standard_output(path))
    check_output(path, loader_inputs(&pipeline->loader), pipeline->diagnostics);
}

void write_output(const char *path, const Text *text, Diagnostics *diagnostics) {
  bool is_named = !is_standard_output(path);
  FILE *file = is_named ? fopen(path, "w") : stdout;
  bool written = file && fputs(text_string(text), file) != EOF;
  if (file && (is_named ? fclose(file) : fflush(file)) == EOF)
    written = false;
  if (!written)
    fail(diagnostics, NOWHERE, "cannot write '%s': %s", is_named ? path : "standard output",
         strerror(errno));
}
