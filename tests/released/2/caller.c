/* Calls the library of ops.yaml with every kind of argument, and uses all of runtime.h. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ops.h"

#define CHECK(condition) ((condition) ? (void)0 : (puts("failed: " #condition), exit(1)))

_Static_assert(KILN_RUNTIME_VERSION >= 3 && sizeof(kiln_f16) == 2 && sizeof(kiln_bf16) == 2,
               "types");
_Static_assert(KILN_OK == 0 && KILN_BAD_SIZE == 1 && KILN_FAILED_CHECK == 2 &&
                   KILN_NULL_TENSOR == 3 && KILN_BAD_INDEX == 4 && KILN_SMALL_WORKSPACE == 5 &&
                   KILN_OUT_OF_MEMORY == 6 && KILN_UNSUPPORTED_CPU == 7 && KILN_NO_DRIVER == 8 &&
                   KILN_NO_GPU == 9 && KILN_UNSUPPORTED_GPU == 10 && KILN_CUDA_FAILURE == 11 &&
                   KILN_BAD_ARGUMENTS == 12 && KILN_BAD_DEVICE == 13 && KILN_BAD_TYPE == 14 &&
                   KILN_BAD_SHAPE == 15 && KILN_BAD_STRIDES == 16 && KILN_OVERLAP == 17 &&
                   KILN_NO_WEIGHTS == 18 && KILN_BAD_WEIGHTS == 19,
               "statuses");
_Static_assert(offsetof(kiln_context, threads) == 8 && offsetof(kiln_context, parallel_for) == 16 &&
                   offsetof(kiln_context, user) == 24 && offsetof(kiln_context, workspace) == 32 &&
                   offsetof(kiln_context, workspace_size) == 40 &&
                   offsetof(kiln_context, stream) == 48 && offsetof(kiln_context, cuda_error) == 56,
               "the context");
_Static_assert(sizeof(kiln_number) == 24, "numbers are kept in arrays");

/* Laid out as a DLTensor. */
typedef struct Tensor {
  void *data;
  int32_t device_type, device_id, rank;
  uint8_t code, bits;
  uint16_t lanes;
  int64_t *shape, *strides;
  uint64_t byte_offset;
} Tensor;

static void scale(void) {
  float x[] = {1, -1, 1, 1, 1, -1}, bias[] = {0, 1, 2}, y[6] = {0};
  CHECK(ops_scale_f32(NULL, x, bias, y, 2, 3, 3) == KILN_OK && y[1] == 0.5f && y[5] == 1.5f);
  CHECK(ops_scale_f32(NULL, x, NULL, y, 2, 0, 3) == KILN_FAILED_CHECK);
  CHECK(ops_scale_f32(NULL, NULL, NULL, y, 2, 3, 3) == KILN_NULL_TENSOR);
  CHECK(ops_scale_f32_workspace(NULL, -1, 3, 3) == -KILN_BAD_SIZE);
  int64_t shape[] = {1, 2, 3};
  Tensor both = {x, 1, 0, 3, 2, 32, 1, shape, NULL, 0};
  const Tensor *tensors[] = {&both, NULL, &both};
  kiln_number numbers[] = {{.name = "eps", .real = 15}, {.name = "N", .integer = 3}};
  CHECK(ops_scale_dlpack(NULL, (kiln_tensors)tensors, 3, numbers, 2) == KILN_OK && x[1] == -0.25f);
}

static void lookup(void) {
  float x[] = {0, 1, 0, 2, 0, 0}, totals[12] = {0}, y[6] = {0};
  const float *xs[] = {x, x};
  int64_t ids[] = {0, 1, 1, -1}, found = 0;
  kiln_context context = {.size = sizeof context, .threads = 1};
  context.workspace_size = (size_t)ops_lookup_2_workspace(&context, 6, 2, true);
  context.workspace = malloc(context.workspace_size);
  CHECK(ops_lookup_2(&context, xs, ids, totals, y, 6, &found, 2, true) == KILN_OK);
  CHECK(found == 2 && y[1] == 4 && totals[0] == 0.25f && totals[2] == 2 && totals[10] == 0.5f);
  ids[0] = 6;
  CHECK(ops_lookup_2(&context, xs, ids, totals, y, 6, &found, 2, true) == KILN_BAD_INDEX);
  free(context.workspace);
}

static void in_turn(void *user, int32_t count, void (*task)(void *, int32_t), void *argument) {
  *(int32_t *)user = count;
  for (int32_t i = 0; i < count; i++)
    task(argument, i);
}

static void gradient(void) {
  enum { N = 1 << 20 };
  static float a[N], b[N], d_y[N], d_a[N];
  int32_t tasks = 0;
  kiln_context context = {
      .size = sizeof context, .threads = 3, .parallel_for = in_turn, .user = &tasks};
  a[N - 1] = 2, b[N - 1] = 3, d_y[N - 1] = 5;
  CHECK(ops_times_grad(&context, a, b, d_y, d_a, N) == KILN_OK && d_a[N - 1] == 15 && tasks == 3);
}

int main(void) {
  scale();
  lookup();
  gradient();
  CHECK(strstr(ops_manifest(), "ops_times_grad_cuda") && *kiln_status_message(KILN_NO_GPU));
  return 0;
}
