// Measurements as a table for people, and as JSON. Keys may be added within one version of that,
// but never removed or given a new meaning.
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "codegen/host.h"
#include "driver/bench/measure.h"
#include "driver/bench/samples.h"
#include "ir/support/json.h"

enum { JSON_VERSION = 1 };

#define ROW_FORMAT "  %-15s%9s%7s%9s%8s%8s%9s%9s%9s%s%s\n"

static double bytes_rate(Figures figures) {
  return (figures.reads + figures.writes) / figures.seconds;
}

static const char *billions_text(Arena *arena, double rate) {
  return isfinite(rate) ? figure_text(arena, rate / 1e9) : "-";
}

// The kernels that share a routine, as the equal layers of a model do.
typedef struct KernelGroup {
  KernelMeasurement sum; // with the names of the first
  Names others;          // their numbers
} KernelGroup;

typedef LIST(KernelGroup) KernelGroups;

// The spread and the ceiling become means, weighted by time and by bytes.
static void add_figures(Figures *sum, Figures more) {
  double bytes = sum->reads + sum->writes;
  double more_bytes = more.reads + more.writes;
  sum->peak_bytes = (bytes + more_bytes) / (bytes / sum->peak_bytes + more_bytes / more.peak_bytes);
  sum->spread =
      (sum->spread * sum->seconds + more.spread * more.seconds) / (sum->seconds + more.seconds);
  sum->seconds += more.seconds;
  sum->reads += more.reads;
  sum->writes += more.writes;
  sum->operations += more.operations;
}

static int compare_times(const void *first, const void *second) {
  const KernelMeasurement *a = &((const KernelGroup *)first)->sum;
  const KernelMeasurement *b = &((const KernelGroup *)second)->sum;
  return a->figures.seconds != b->figures.seconds
             ? (a->figures.seconds < b->figures.seconds ? 1 : -1)
             : a->number - b->number;
}

// The slowest come first.
static KernelGroups group_kernels(Arena *arena, const Measurement *measured) {
  KernelGroups groups = {0};
  FOR_EACH (kernel, measured->kernels) {
    int at = 0;
    while (at < groups.count && groups.items[at].sum.original != kernel.original)
      at++;
    if (at == groups.count) {
      PUSH(arena, groups, (KernelGroup){.sum = kernel});
      continue;
    }
    add_figures(&groups.items[at].sum.figures, kernel.figures);
    groups.items[at].sum.launches += kernel.launches;
    PUSH(arena, groups.items[at].others, arena_format(arena, "%d", kernel.number));
  }
  if (groups.count)
    qsort(groups.items, (size_t)groups.count, sizeof(KernelGroup), compare_times);
  return groups;
}

// A model's names could hold control characters, which would act on the terminal.
static const char *brief_text(Arena *arena, Names names) {
  enum { AT_EACH_END = 2 };
  int hidden = names.count - 2 * AT_EACH_END;
  Names shown = {0};
  FOR_EACH (name, names)
    if (hidden < 2 || name_at < AT_EACH_END || name_at >= AT_EACH_END + hidden)
      PUSH(arena, shown, name);
    else if (name_at == AT_EACH_END)
      PUSH(arena, shown, arena_format(arena, "%d more", hidden));
  char *text = arena_format(arena, "%s", names_text(arena, shown, "and"));
  for (char *at = text; *at; at++)
    *at = iscntrl((unsigned char)*at) ? ' ' : *at;
  return text;
}

static const char *percent_text(Arena *arena, double fraction) {
  return isfinite(fraction) ? arena_format(arena, "%.1f%%", 100 * fraction) : "-";
}

static double share_of(const Measurement *measured, Figures figures) {
  double all = 0;
  FOR_EACH (kernel, measured->kernels)
    all += kernel.figures.seconds;
  return figures.seconds / all;
}

// The cells that the whole call has none of.
typedef struct Cells {
  const char *label, *share, *launches, *names;
} Cells;

static void print_row(Cells cells, Figures figures, double peak_operations, Text *out) {
  Arena *arena = out->arena;
  text_format(out, ROW_FORMAT, cells.label,
              isfinite(figures.seconds) ? seconds_text(arena, figures.seconds) : "-", cells.share,
              cells.launches, percent_text(arena, figures.spread),
              billions_text(arena, bytes_rate(figures)), billions_text(arena, figures.peak_bytes),
              billions_text(arena, figures.operations / figures.seconds),
              billions_text(arena, peak_operations), *cells.names ? "  " : "", cells.names);
}

// Several kernels may be parts of one node, so the buffer is named too where that says more.
static const char *names_cell(Arena *arena, KernelMeasurement kernel) {
  const char *results = brief_text(arena, kernel.results);
  if (!kernel.origins.count)
    return results;
  const char *origins = brief_text(arena, kernel.origins);
  return strstr(results, LAST(kernel.origins))
             ? origins
             : arena_format(arena, "%s, into %s", origins, results);
}

static void print_group(const Measurement *measured, KernelGroup group, Text *out) {
  Arena *arena = out->arena;
  KernelMeasurement sum = group.sum;
  Cells cells = {sum.last_number > sum.number
                     ? arena_format(arena, "kernels %d-%d", sum.number, sum.last_number)
                     : arena_format(arena, "kernel %d", sum.number),
                 percent_text(arena, share_of(measured, sum.figures)),
                 arena_format(arena, "%.*f", sum.launches != round(sum.launches), sum.launches),
                 names_cell(arena, sum)};
  if (group.others.count)
    cells.names = arena_format(arena, "%s; with kernel%s %s", cells.names,
                               group.others.count > 1 ? "s" : "", brief_text(arena, group.others));
  print_row(cells, sum.figures, measured->peak_operations, out);
}

void measurements_as_text(Measurements measurements, Text *out) {
  FOR_EACH (measured, measurements) {
    const char *sizes = subject_sizes_text(measured.subject);
    text_format(out, "%s%s%s%s, for %s%s%s, on %s\n", measured_at ? "\n" : "",
                measured.subject->name, *sizes ? " " : "", sizes, measured.target,
                *measured.guard ? ", when " : "", measured.guard,
                subject_machine_text(measured.subject));
    text_format(out, ROW_FORMAT, "", "time", "share", "launches", "spread", "GB/s", "ceiling",
                "GFLOP/s", "ceiling", measured.kernels.count ? "  computes" : "", "");
    print_row((Cells){"whole call", "", "", ""}, measured.whole, measured.peak_operations, out);
    KernelGroups groups = group_kernels(out->arena, &measured);
    FOR_EACH (group, groups)
      print_group(&measured, group, out);
  }
}

static void put_figure(Json *json, const char *key, double figure) {
  if (isfinite(figure))
    json_number(json, key, figure);
  else
    json_string(json, key, NULL);
}

static void put_count(Json *json, const char *key, double count) {
  if (count < 0x1p63)
    json_int(json, key, (int64_t)count);
  else
    json_string(json, key, NULL);
}

static void put_figures(Json *json, Figures figures, double peak_operations) {
  put_figure(json, "seconds", figures.seconds);
  put_figure(json, "spread", figures.spread);
  put_count(json, "bytes_read", figures.reads);
  put_count(json, "bytes_written", figures.writes);
  put_count(json, "operations", figures.operations);
  put_figure(json, "gb_per_second", bytes_rate(figures) / 1e9);
  put_figure(json, "gb_per_second_ceiling", figures.peak_bytes / 1e9);
  put_figure(json, "gflop_per_second", figures.operations / figures.seconds / 1e9);
  put_figure(json, "gflop_per_second_ceiling", peak_operations / 1e9);
}

static void put_names(Json *json, const char *key, Names names) {
  json_row(json, key);
  FOR_EACH (name, names)
    json_string(json, NULL, name);
  json_end(json);
}

static void put_kernel(Json *json, const Measurement *measured, KernelMeasurement kernel) {
  json_object(json, NULL);
  json_int(json, "number", kernel.number);
  json_int(json, "last_number", kernel.last_number);
  json_int(json, "routine", kernel.original);
  put_names(json, "computes", kernel.origins);
  put_names(json, "writes", kernel.results);
  put_figure(json, "launches", kernel.launches);
  put_figure(json, "share", share_of(measured, kernel.figures));
  put_figures(json, kernel.figures, measured->peak_operations);
  json_end(json);
}

static void put_measurement(Json *json, Measurement measured) {
  const Call *call = &measured.subject->call;
  json_object(json, NULL);
  json_string(json, "function", measured.subject->name);
  json_string(json, "op", call->function->op);
  json_object_row(json, "sizes");
  FOR_EACH (param, call->function->params) {
    if (!param->symbol)
      continue;
    Text value = {.arena = json->out->arena};
    scalar_print(call->arguments[param_at].scalar, &value);
    json_raw(json, param->name, text_string(&value));
  }
  json_end(json);
  json_string(json, "target", measured.target);
  json_string(json, "guard", *measured.guard ? measured.guard : NULL);
  json_int(json, "samples", measured.samples);
  put_figures(json, measured.whole, measured.peak_operations);
  json_array(json, "kernels");
  FOR_EACH (kernel, measured.kernels)
    put_kernel(json, &measured, kernel);
  json_end(json);
  json_end(json);
}

void measurements_as_json(Measurements measurements, Text *out) {
  Json json = {.out = out};
  json_object(&json, NULL);
  json_int(&json, "version", JSON_VERSION);
  json_int(&json, "threads", host_core_count());
  json_array(&json, "functions");
  FOR_EACH (measured, measurements)
    put_measurement(&json, measured);
  json_end(&json);
  json_end(&json);
}
