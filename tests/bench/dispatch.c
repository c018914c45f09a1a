// Times a call that reaches the last of 16 variants, beside the same call with one variant. The
// kernel adds 16 numbers, so each figure is nearly all checks, dispatch and launch.
#include <stdio.h>
#include <time.h>

#include "kiln/runtime.h"

enum { CALLS = 200000, ROUNDS = 100, ROWS = 2, COLUMNS = 8 };

typedef int32_t Op(const kiln_context *context, const float *x, const float *bias, float *y,
                   int64_t rows, int64_t columns, bool training);
Op dispatch_one, dispatch_sixteen;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

// Nanoseconds for each call in the best round, or -1 if a call went wrong.
static double time_calls(Op *op) {
  float x[ROWS * COLUMNS] = {[COLUMNS] = 1};
  float bias[COLUMNS] = {2};
  float y[ROWS * COLUMNS] = {0};
  double best = 1e9;
  int32_t status = KILN_OK;
  for (int round = 0; round < ROUNDS; round++) {
    double start = now();
    for (int call = 0; call < CALLS; call++)
      status |= op(NULL, x, bias, y, ROWS, COLUMNS, false);
    double each = (now() - start) / CALLS;
    best = each < best ? each : best;
  }
  return status == KILN_OK && y[COLUMNS] == 3 ? best : -1;
}

int main(void) {
  double one = time_calls(dispatch_one);
  double sixteen = time_calls(dispatch_sixteen);
  printf("the only variant:       %5.1f ns a call\n", one);
  printf("the last of 16 variants: %4.1f ns a call, %.1f ns more\n", sixteen, sixteen - one);
  return one < 0 || sixteen < 0;
}
