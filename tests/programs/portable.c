// A user's program for platforms_test.c, with the library of portable.yaml. It prints the CPU's
// level.
#undef NDEBUG
#include <assert.h>
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "runtime/runtime.h"

const char *portable_manifest(void);
int32_t portable_shift(const kiln_context *, const float *x, float *y, int64_t M);
int32_t portable_pick(const kiln_context *, const float *x, const int32_t *at, float *y, int64_t N);
int32_t portable_order(const kiln_context *, const float *x, int64_t *y, int64_t N);
int32_t portable_mix(const kiln_context *, double *y, float a, int8_t b, double c, uint16_t d,
                     bool e, float f, int64_t g, int8_t h, int16_t i, bool j, float k, int8_t l);
int32_t portable_rest(const kiln_context *, const float *x, float *y, int64_t N);

enum { ROWS = 1 << 16, WORKERS = 3 };

static void check_results(const kiln_context *context) {
  static float x[ROWS * 4], y[ROWS * 4];
  for (int i = 0; i < ROWS * 4; i++)
    x[i] = (float)(i % 1000);
  assert(portable_shift(context, x, y, ROWS) == KILN_OK);
  for (int i = 0; i < ROWS * 4; i++)
    assert(y[i] == x[i] + (float)(1 + i % 4));
  assert(portable_pick(context, x, &(int32_t){7}, y, 8) == KILN_OK && y[0] == 7);
  assert(portable_pick(context, x, &(int32_t){8}, y, 8) == KILN_BAD_INDEX);
  int64_t order[3];
  assert(portable_order(context, (float[]){3, NAN, -1}, order, 3) == KILN_OK);
  assert(order[0] == 2 && order[1] == 0 && order[2] == 1);
  double sum = 0;
  assert(portable_mix(context, &sum, 1, -2, 4, 8, true, 32, 64, -128, -256, true, 1024, -3) ==
         KILN_OK);
  assert(sum == 1 - 2 + 4 + 8 + 16 + 32 + 64 - 128 - 256 + 512 + 1024 - 3);
  assert(portable_rest(context, (float[]){7.5F}, y, 1) == KILN_OK && y[0] == 1.5F);
}

#ifndef SHARED // which hides its runtime
static int32_t wait_for_all(const void *argument, int64_t begin, int64_t end, void *scratch) {
  _Atomic int64_t *arrived = (_Atomic int64_t *)argument;
  (void)scratch;
  for (*arrived += end - begin; *arrived < WORKERS;)
    continue;
  return KILN_OK;
}

static void check_runtime(const kiln_context *context) {
  _Atomic int64_t arrived = 0;
  assert(RUNTIME_SYMBOL(launch)(context, wait_for_all, (void *)&arrived, WORKERS, INT32_MAX, NULL,
                                0) == KILN_OK);
  printf("%d", RUNTIME_SYMBOL(cpu_level)());
}
#endif

int main(void) {
  kiln_context context = {.size = sizeof context, .threads = WORKERS};
  check_results(NULL);
  check_results(&context);
  assert(strstr(portable_manifest(), "\"triple\""));
#ifndef SHARED
  check_runtime(&context);
#endif
  return 0;
}
