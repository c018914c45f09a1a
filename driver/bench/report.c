// Measurements as a table for people, and as JSON. Keys may be added within one version of that,
// but never removed or given a new meaning.
#include <math.h>

#include "codegen/host.h"
#include "driver/bench/measure.h"
#include "driver/bench/samples.h"
#include "ir/support/json.h"

enum { JSON_VERSION = 1 };

#define ROW_FORMAT "  %-12s%9s%8s%9s%9s%9s%9s%s\n"

static double bytes_rate(Figures figures) {
  return (figures.reads + figures.writes) / figures.seconds;
}

static const char *billions_text(Arena *arena, double rate) {
  return isfinite(rate) ? figure_text(arena, rate / 1e9) : "-";
}

static void print_row(const char *label, Figures figures, double peak_operations,
                      const char *results, Text *out) {
  Arena *arena = out->arena;
  text_format(out, ROW_FORMAT, label,
              isfinite(figures.seconds) ? seconds_text(arena, figures.seconds) : "-",
              isfinite(figures.spread) ? arena_format(arena, "%.1f%%", 100 * figures.spread) : "-",
              billions_text(arena, bytes_rate(figures)), billions_text(arena, figures.peak_bytes),
              billions_text(arena, figures.operations / figures.seconds),
              billions_text(arena, peak_operations), results);
}

void measurements_as_text(Measurements measurements, Text *out) {
  Arena *arena = out->arena;
  int threads = host_core_count();
  FOR_EACH (measured, measurements) {
    const char *sizes = subject_sizes_text(measured.subject);
    text_format(out, "%s%s%s%s, for %s%s%s, on %d thread%s\n", measured_at ? "\n" : "",
                measured.subject->name, *sizes ? " " : "", sizes, measured.target,
                *measured.guard ? ", when " : "", measured.guard, threads, threads > 1 ? "s" : "");
    text_format(out, ROW_FORMAT, "", "time", "spread", "GB/s", "ceiling", "GFLOP/s", "ceiling",
                measured.kernels.count ? "  writes" : "");
    print_row("whole call", measured.whole, measured.peak_operations, "", out);
    FOR_EACH (kernel, measured.kernels)
      print_row(arena_format(arena, "kernel %d", kernel.number), kernel.figures,
                measured.peak_operations,
                arena_format(arena, "  %s", names_text(arena, kernel.results, "and")), out);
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

static void put_kernel(Json *json, KernelMeasurement kernel, double peak_operations) {
  json_object(json, NULL);
  json_int(json, "number", kernel.number);
  json_row(json, "writes");
  FOR_EACH (result, kernel.results)
    json_string(json, NULL, result);
  json_end(json);
  put_figures(json, kernel.figures, peak_operations);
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
    put_kernel(json, kernel, measured.peak_operations);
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
