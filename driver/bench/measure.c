// Samples of whole calls take turns with samples in which each launch is timed, so that reading the
// clock adds nothing to the former.
#include "driver/bench/measure.h"

#include <math.h>

#include "driver/bench/candidate.h"
#include "driver/bench/ceilings.h"
#include "driver/bench/samples.h"
#include "driver/call/execute.h"
#include "driver/explain/costs.h"
#include "driver/explain/summary.h"

enum { WANTED_SAMPLES = 200, LEAST_SAMPLES = 5, WARM_SHARE = 10, CEILING_SHARE = 4 };

static double amount(Sizes sizes, const Index *index) {
  int64_t value = 0;
  return sizes_evaluate(sizes, index, &value) ? (double)value : NAN;
}

static KernelMeasurement describe_kernel(Arena *arena, const Kernel *kernel, Sizes sizes) {
  Costs costs = kernel_costs(kernel);
  KernelMeasurement measured = {.figures = {.reads = amount(sizes, costs.reads.bytes),
                                            .writes = amount(sizes, costs.writes.bytes),
                                            .operations = amount(sizes, costs.operations)}};
  FOR_EACH (buffer, costs.writes.buffers)
    names_add(arena, &measured.results, arena_format(arena, "%s", buffer_name(buffer)));
  return measured;
}

static bool has_control_flow(const Schedule *schedule) {
  FOR_EACH (kernel, schedule->kernels) {
    const Rounds *rounds = kernel->rounds;
    while (rounds && rounds->is_once && !rounds->only_if)
      rounds = rounds->outer;
    if (rounds || kernel->only_if)
      return true;
  }
  return false;
}

// Loop IR that was read as text has no schedule, so nothing is known of its kernels. Nor is it
// known how often those in loops and branches run.
static void list_kernels(Measurement *measurement, const Candidate *candidate, Arena *arena) {
  const Variant *variant = candidate->variant;
  const Argument *arguments = measurement->subject->call.arguments;
  Figures *whole = &measurement->whole;
  if (!variant->schedule || has_control_flow(variant->schedule)) {
    whole->reads = whole->writes = whole->operations = NAN;
    return;
  }
  Sizes sizes = sizes_of_arguments(variant->body, arguments);
  variant->body->ir->facts = variant->facts;
  FOR_EACH (kernel, variant->schedule->kernels) {
    if (!holds_on_entry(variant->body, kernel->when, arguments))
      continue;
    KernelMeasurement measured = describe_kernel(arena, kernel, sizes);
    measured.number = kernel_at;
    PUSH(arena, measurement->kernels, measured);
    whole->reads += measured.figures.reads;
    whole->writes += measured.figures.writes;
    whole->operations += measured.figures.operations;
  }
}

static void summarize_samples(Samples samples, Figures *figures) {
  figures->seconds = figures->spread = NAN;
  if (!samples.count)
    return;
  figures->seconds = samples_quantile(samples, 0.5);
  figures->spread =
      (samples_quantile(samples, 0.75) - samples_quantile(samples, 0.25)) / figures->seconds;
}

static void sample_kernels(Subject *subject, JitEntries entries, int calls, Stopwatch stopwatch,
                           Samples *samples) {
  kiln_context context = {.size = sizeof context, .user = &stopwatch};
  subject_time(subject, entries, &context, calls);
  for (int i = 0; i < stopwatch.count; i++) {
    if (stopwatch.launches == (int64_t)calls * stopwatch.count)
      PUSH(subject->arena, samples[i], stopwatch.seconds[i] / calls);
    stopwatch.seconds[i] = 0;
  }
}

static void take_times(Measurement *measurement, Subject *subject, JitEntries entries,
                       double seconds) {
  int count = measurement->kernels.count;
  Stopwatch stopwatch = {NEW_ARRAY(subject->arena, double, count), .count = count};
  Samples *of_kernels = NEW_ARRAY(subject->arena, Samples, count);
  Samples whole = {0};
  double deadline = timings_now() + seconds;
  subject_calls_for(subject, entries, seconds / WARM_SHARE);
  int calls = subject_calls_for(subject, entries, seconds / WANTED_SAMPLES);
  while (whole.count < LEAST_SAMPLES || timings_now() < deadline) {
    PUSH(subject->arena, whole, subject_time(subject, entries, NULL, calls));
    if (count)
      sample_kernels(subject, entries, calls, stopwatch, of_kernels);
  }
  measurement->samples = whole.count;
  summarize_samples(whole, &measurement->whole);
  for (int i = 0; i < count; i++)
    summarize_samples(of_kernels[i], &measurement->kernels.items[i].figures);
}

static double bytes_of(Figures figures) {
  return figures.reads + figures.writes;
}

// The whole call's ceiling is that of all its kernels' passes, one after another.
static void find_ceilings(Measurement *measurement, const Target *target, double seconds) {
  measurement->peak_operations = peak_operations(target, seconds);
  double least_seconds = 0;
  for (int i = 0; i < measurement->kernels.count; i++) {
    Figures *figures = &measurement->kernels.items[i].figures;
    figures->peak_bytes = NAN;
    if (!(bytes_of(*figures) > 0))
      continue;
    figures->peak_bytes = peak_bytes(target, (int64_t)figures->reads, (int64_t)figures->writes,
                                     seconds / measurement->kernels.count);
    least_seconds += bytes_of(*figures) / figures->peak_bytes;
  }
  measurement->whole.peak_bytes =
      least_seconds > 0 ? bytes_of(measurement->whole) / least_seconds : NAN;
}

Measurement measure(Subject *subject, double seconds) {
  Arena *arena = subject->pipeline->diagnostics->arena;
  Candidate *candidate = candidate_plan(subject, NULL);
  candidate_load(candidate);
  subject_prepare(subject, candidate->entries);
  const Variant *variant = candidate->variant;
  Measurement measurement = {subject, arena_format(arena, "%s", variant->target.name),
                             .guard = arena_format(arena, "%s", guard_line(variant))};
  list_kernels(&measurement, candidate, arena);
  take_times(&measurement, subject, candidate->entries, seconds);
  find_ceilings(&measurement, &variant->target, seconds / CEILING_SHARE);
  return measurement;
}
