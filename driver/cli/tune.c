// kiln tune: searches for faster choices, and keeps them in a tuning file.
#include <math.h>
#include <sys/stat.h>

#include "driver/bench/samples.h"
#include "driver/cli/commands.h"
#include "driver/cli/help.h"
#include "driver/cli/messages.h"
#include "driver/cli/output.h"
#include "driver/cli/pipeline_options.h"
#include "driver/cli/progress.h"
#include "driver/cli/subject_options.h"
#include "driver/tuning/finding.h"
#include "driver/tuning/search.h"

enum { OUTPUT, SCHEDULE, BUDGET, VERBOSE };

static const Option options[] = {
    [OUTPUT] = {"--output", 'o', "FILE", .help = "The tuning file to make or bring up to date"},
    [SCHEDULE] = {"--schedule",
                  .help = "Print the best loops as a 'schedule:'; -o may then be left out"},
    [BUDGET] = {"--budget", .value_name = "SECONDS",
                .help = "The most time to spend, on all the functions together", .fallback = "60"},
    [VERBOSE] = {"--verbose", .help = "List each candidate, with its estimated and measured time"},
    DIAGNOSTICS_OPTION,
    HELP_OPTION,
};

static const OptionGroup group = {"Options", options, COUNT_OF(options)};

static void show_search(const Search *search) {
  draw_progress(arena_format(search->subject->arena, "%s: %d tried, %.0f s left, %s",
                             search->subject->name, search->tried,
                             fmax(search->deadline - timings_now(), 0), search_gain_text(search)));
}

static void tell_measurement(const Search *search, const TunerMeasurement *measurement) {
  Diagnostics *diagnostics = search->subject->pipeline->diagnostics;
  Text text = {.arena = diagnostics->arena};
  text_format(&text, "%s: estimated %.2f, measured %.2f (%s): %s\n",
              setting_place_text(text.arena, measurement->selection->place),
              measurement->rival.price / measurement->selection->winner.price,
              measurement->seconds / measurement->best_seconds,
              seconds_text(text.arena, measurement->seconds), measurement->rival.text);
  write_output(NULL, &text, diagnostics);
}

static void run_search(void *search) {
  search_run(search);
}

static void print_outcome(const Search *search, bool as_schedule, Diagnostics *diagnostics) {
  Text text = {.arena = diagnostics->arena};
  const char *sizes = subject_sizes_text(search->subject);
  text_put(&text, as_schedule ? "# " : "");
  text_format(&text, "%s%s%s: %d tried%s; %s\n", search->subject->name, *sizes ? " " : "", sizes,
              search->tried, search->is_complete ? "" : " when time ran out",
              search_gain_text(search));
  if (as_schedule)
    print_finding(candidate_plan(search->subject, &search->entry.settings), &text);
  else if (search->entry.settings.count)
    text_format(&text, "  %s\n", settings_text(text.arena, search->entry.settings, "\n  "));
  write_output(NULL, &text, diagnostics);
}

// The search goes on from the old entries, and is about to replace those that it would warn of.
static Tuning earlier_tuning(const char *path, Diagnostics *diagnostics) {
  Tuning tuning = {.is_quiet = true};
  struct stat status;
  if (path && stat(path, &status) == 0 && S_ISREG(status.st_mode))
    PUSH(diagnostics->arena, tuning.paths, path);
  return tuning;
}

static void tune(CommandLine *line) {
  Diagnostics *diagnostics = line->diagnostics;
  command_line_files(line);
  bool as_schedule = option_given(line, &options[SCHEDULE]);
  const char *path = as_schedule && !option_given(line, &options[OUTPUT])
                         ? NULL
                         : output_path(line, &options[OUTPUT]);
  double end = timings_now() + option_seconds(line, &options[BUDGET]);
  Pipeline pipeline = pipeline_from_options(line);
  pipeline.tuning = earlier_tuning(path, diagnostics);
  Subjects subjects = subjects_from_options(line, &pipeline);
  FOR_EACH (subject, subjects) {
    if (subject->unit->passes.count || subject->unit->variants.count)
      fail(diagnostics, subject->call.function->position,
           "passes have changed this dump, so it cannot be tuned; start from the description, or "
           "from the frontend's dump");
    if (as_schedule && unit_is_gpu(subject->unit))
      fail_usage(line, "no directive spells a GPU's loops; use -o in place of --schedule");
    double now = timings_now();
    Search search = {subject, path, now + (end - now) / (subjects.count - subject_at),
                     .time = time_candidate};
    search.tell = option_given(line, &options[VERBOSE]) ? tell_measurement : NULL;
    search.show = can_draw_progress() && !search.tell ? show_search : NULL;
    bool searched = diagnostics_try(diagnostics, run_search, &search);
    if (search.show)
      draw_progress("");
    if (!searched)
      return;
    print_outcome(&search, as_schedule, diagnostics);
    subject_release(subject);
  }
}

const Command tune_command = {
    .name = "tune",
    .usage = "kiln tune FILE [NAME=VALUE | NAME=FILE.npy | NAME=LOW..HIGH]... -o FILE [OPTION...]",
    .summary = "Search for faster schedules, and keep them in a file for --tuning",
    .details =
        "Sizes and inputs are as for bench. Each gain is saved at once, so the search may be "
        "stopped at any time. The file's entries for other functions and targets stay.",
    .groups = {&group, &subject_options, &numerics_options, &model_options, &plugin_options},
    .run = tune,
};
