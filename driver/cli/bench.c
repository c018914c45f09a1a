// kiln bench: times ops and their kernels, beside what the machine can do.
#include "driver/bench/measure.h"
#include "driver/cli/commands.h"
#include "driver/cli/help.h"
#include "driver/cli/messages.h"
#include "driver/cli/output.h"
#include "driver/cli/pipeline_options.h"
#include "driver/cli/progress.h"
#include "driver/cli/subject_options.h"

enum { OUTPUT, FORMAT, SECONDS };

static const Option options[] = {
    [OUTPUT] = {"--output", 'o', "FILE", .help = "The file to write (default: standard output)"},
    [FORMAT] = {"--format", .value_name = "FORMAT", .help = "text or json", .fallback = "text"},
    [SECONDS] = {"--seconds", .value_name = "SECONDS", .help = "How long to time each function",
                 .fallback = "0.5"},
    DIAGNOSTICS_OPTION,
    HELP_OPTION,
};

static const OptionGroup group = {"Options", options, COUNT_OF(options)};

typedef struct Benchmark {
  Subjects subjects;
  double seconds;
  Progress progress;
  Measurements measurements;
} Benchmark;

static void measure_each(void *state) {
  Benchmark *benchmark = state;
  FOR_EACH (subject, benchmark->subjects) {
    if (benchmark->progress.show)
      benchmark->progress.show(subject_at, benchmark->subjects.count, subject->name);
    PUSH(subject->pipeline->diagnostics->arena, benchmark->measurements,
         measure(subject, benchmark->seconds));
    subject_release(subject);
  }
}

static void bench(CommandLine *line) {
  static const char *const formats[] = {"text", "json"};
  Diagnostics *diagnostics = line->diagnostics;
  bool as_json = option_choice(line, &options[FORMAT], NAMES_OF(formats), "format") == 1;
  Benchmark benchmark = {.seconds = option_seconds(line, &options[SECONDS]),
                         .progress = terminal_progress()};
  Pipeline pipeline = pipeline_from_options(line);
  benchmark.subjects = subjects_from_options(line, &pipeline);
  const char *path = option_value(line, &options[OUTPUT]);
  check_output_path(path, &pipeline);
  bool measured = diagnostics_try(diagnostics, measure_each, &benchmark);
  if (benchmark.progress.show)
    draw_progress("");
  if (!measured)
    return;
  Text text = {.arena = diagnostics->arena};
  (as_json ? measurements_as_json : measurements_as_text)(benchmark.measurements, &text);
  write_output(path, &text, diagnostics);
}

const Command bench_command = {
    .name = "bench",
    .usage = "kiln bench FILE [NAME=VALUE | NAME=FILE.npy | NAME=LOW..HIGH]... [OPTION...]",
    .summary = "Time each op and its kernels, beside the machine's ceilings",
    .details = "Give dimensions as NAME=VALUE, or arrays that decide them. An input without an "
               "array is made up, with indices in range, or with values in LOW..HIGH.",
    .groups = {&group, &subject_options, &numerics_options, &tuning_options, &model_options,
               &plugin_options},
    .run = bench,
};
