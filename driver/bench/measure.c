// Samples of whole calls take turns with samples in which each launch is timed, so that reading the
// clock adds nothing to the former.
#include "driver/bench/measure.h"

#include <math.h>

#include "driver/bench/candidate.h"
#include "driver/bench/ceilings.h"
#include "driver/bench/samples.h"
#include "driver/bench/stopwatch.h"
#include "driver/explain/costs.h"
#include "driver/explain/summary.h"

enum { WANTED_SAMPLES = 200, LEAST_SAMPLES = 5, WARM_SHARE = 10, CEILING_SHARE = 4 };

static double amount(GivenSizes sizes, const Index *index) {
  int64_t value = 0;
  return sizes_evaluate(sizes, index, &value) ? (double)value : NAN;
}

// How often a kernel runs in one launch of the routine that holds `loop`, which may be NULL.
static double count_runs(const Kernel *kernel, const Rounds *loop, GivenSizes sizes) {
  double runs = loop && kernel->only_if ? NAN : 1;
  for (const Rounds *rounds = kernel->rounds; loop && rounds != loop->outer;
       rounds = rounds->outer) {
    const Index *count = rounds->limit || rounds->stop ? NULL : expr_as_index(rounds->count);
    runs *= rounds->only_if ? NAN : rounds->is_once ? 1 : count ? amount(sizes, count) : NAN;
  }
  return runs;
}

// The figures are for one launch as yet.
static KernelMeasurement describe_launch(const Candidate *candidate, KernelLaunch launch,
                                         GivenSizes sizes, Arena *arena) {
  const Variant *variant = candidate->variant;
  KernelMeasurement measured = {launch.first, launch.last, launch.original, .rounds = 1};
  for (int number = launch.first; number <= launch.last; number++) {
    const Kernel *kernel = variant->schedule->kernels.items[number];
    Verdict holds = launch.loop ? sizes_decide(sizes, kernel->when) : ALWAYS;
    if (holds == NEVER)
      continue;
    double runs = kernel->when && holds == UNKNOWN ? NAN : count_runs(kernel, launch.loop, sizes);
    Costs costs = kernel_costs(kernel);
    measured.figures.reads += runs * amount(sizes, costs.reads.bytes);
    measured.figures.writes += runs * amount(sizes, costs.writes.bytes);
    measured.figures.operations += runs * amount(sizes, costs.operations);
    measured.rounds = fmax(measured.rounds, runs);
    FOR_EACH (buffer, costs.writes.buffers)
      names_add(arena, &measured.results, arena_format(arena, "%s", buffer_name(buffer)));
    Names origins = kernel_origin_names(kernel);
    FOR_EACH (origin, origins)
      names_add(arena, &measured.origins, arena_format(arena, "%s", origin));
  }
  return measured;
}

static void summarize_samples(Samples samples, Figures *figures) {
  figures->seconds = figures->spread = NAN;
  if (!samples.count)
    return;
  figures->seconds = samples_quantile(samples, 0.5);
  figures->spread =
      (samples_quantile(samples, 0.75) - samples_quantile(samples, 0.25)) / figures->seconds;
}

// What the samples have shown of one launch.
typedef struct SampleRecord {
  Samples seconds;
  int64_t launches;
} SampleRecord;

static void sample_launches(Subject *subject, JitEntries entries, int calls, SampleRecord *records,
                            Stopwatch stopwatch, int count) {
  kiln_context context = {.size = sizeof context, .user = &stopwatch};
  subject_time(subject, entries, &context, calls);
  for (int i = 0; i < count; i++) {
    PUSH(subject->arena, records[i].seconds, stopwatch.laps[i].seconds / calls);
    records[i].launches += stopwatch.laps[i].launches;
    stopwatch.laps[i] = (Lap){0};
  }
}

static void list_kernels(Measurement *measurement, const Candidate *candidate,
                         KernelLaunches launches, const SampleRecord *records, double calls) {
  Arena *arena = measurement->subject->pipeline->diagnostics->arena;
  const Variant *variant = candidate->variant;
  GivenSizes sizes = sizes_of_arguments(variant->body, measurement->subject->call.arguments);
  variant->body->ir->facts = variant->facts;
  rename_temporaries(variant->schedule);
  FOR_EACH (launch, launches) {
    if (!records[launch_at].launches)
      continue;
    KernelMeasurement kernel = describe_launch(candidate, launch, sizes, arena);
    kernel.launches = (double)records[launch_at].launches / calls;
    summarize_samples(records[launch_at].seconds, &kernel.figures);
    measurement->whole.reads += kernel.figures.reads *= kernel.launches;
    measurement->whole.writes += kernel.figures.writes *= kernel.launches;
    measurement->whole.operations += kernel.figures.operations *= kernel.launches;
    PUSH(arena, measurement->kernels, kernel);
  }
}

// Loop IR that was read as text has no schedule, so nothing is known of its kernels.
static void take_times(Measurement *measurement, Subject *subject, const Candidate *candidate,
                       KernelLaunches launches, double seconds) {
  JitEntries entries = candidate->entries;
  Stopwatch stopwatch = {.laps = NEW_ARRAY(subject->arena, Lap, launches.count),
                         .is_on_gpu = subject->mirror != NULL};
  SampleRecord *records = NEW_ARRAY(subject->arena, SampleRecord, launches.count);
  Samples whole = {0};
  double deadline = timings_now() + seconds;
  subject_calls_for(subject, entries, seconds / WARM_SHARE);
  int calls = subject_calls_for(subject, entries, seconds / WANTED_SAMPLES);
  while (whole.count < LEAST_SAMPLES || timings_now() < deadline) {
    PUSH(subject->arena, whole, subject_time(subject, entries, NULL, calls));
    if (launches.count)
      sample_launches(subject, entries, calls, records, stopwatch, launches.count);
  }
  measurement->samples = whole.count;
  summarize_samples(whole, &measurement->whole);
  if (candidate->variant->schedule)
    list_kernels(measurement, candidate, launches, records, (double)calls * whole.count);
  else
    measurement->whole.reads = measurement->whole.writes = measurement->whole.operations = NAN;
}

static double bytes_of(Figures figures) {
  return figures.reads + figures.writes;
}

// The whole call's ceiling is that of all its kernels' passes, one after another. A pass is as long
// as one run of its kernel, which decides the cache that it fits.
static void find_ceilings(Measurement *measurement, const Target *target, double seconds) {
  measurement->peak_operations = peak_operations(target, seconds);
  double least_seconds = 0;
  for (int i = 0; i < measurement->kernels.count; i++) {
    KernelMeasurement *kernel = &measurement->kernels.items[i];
    Figures *figures = &kernel->figures;
    double runs = kernel->launches * kernel->rounds;
    figures->peak_bytes = NAN;
    if (!(bytes_of(*figures) > 0))
      continue;
    figures->peak_bytes =
        peak_bytes(target, (int64_t)(figures->reads / runs), (int64_t)(figures->writes / runs),
                   seconds / measurement->kernels.count);
    least_seconds += bytes_of(*figures) / figures->peak_bytes;
  }
  measurement->whole.peak_bytes =
      least_seconds > 0 ? bytes_of(measurement->whole) / least_seconds : NAN;
}

Measurement measure(Subject *subject, double seconds) {
  Arena *arena = subject->pipeline->diagnostics->arena;
  Candidate *candidate = candidate_plan(subject, NULL);
  const Variant *variant = candidate->variant;
  KernelLaunches launches = {0};
  if (variant->schedule) {
    launches = variant_launches(candidate->unit, variant);
    stopwatch_attach(candidate->unit, variant, launches);
  }
  candidate_load(candidate);
  subject_prepare(subject, candidate->entries);
  Measurement measurement = {subject, arena_format(arena, "%s", variant->target.name),
                             .guard = arena_format(arena, "%s", guard_line(variant))};
  take_times(&measurement, subject, candidate, launches, seconds);
  find_ceilings(&measurement, &variant->target, seconds / CEILING_SHARE);
  return measurement;
}
