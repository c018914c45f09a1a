// Times are by the wall clock, so a step that runs on several threads counts once.
#include "driver/timings.h"

#include <string.h>
#include <time.h>

double timings_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void timings_add(Timings *timings, const char *name, double start) {
  double seconds = timings_now() - start;
  int at = 0;
  while (at < timings->list.count && strcmp(timings->list.items[at].name, name) != 0)
    at++;
  if (at == timings->list.count)
    PUSH(timings->arena, timings->list, (Timing){.name = name});
  timings->list.items[at].runs++;
  timings->list.items[at].seconds += seconds;
}

void timings_print(const Timings *timings, Text *out) {
  double total = 0;
  FOR_EACH (timing, timings->list)
    total += timing.seconds;
  text_format(out, "%10s %6s %6s  %s\n", "ms", "share", "runs", "step");
  FOR_EACH (timing, timings->list)
    text_format(out, "%10.2f %5.1f%% %6d  %s\n", timing.seconds * 1e3,
                total > 0 ? 100 * timing.seconds / total : 0, timing.runs, timing.name);
  text_format(out, "%10.2f %13s  total\n", total * 1e3, "");
}
