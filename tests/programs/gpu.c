// Calls the GPU functions of two libraries made of gpu.yaml, as a program that uses CUDA would.
#include <stdio.h>
#include <stdlib.h>

#include "kiln/runtime.h"
#include "tests/cuda/driver/stand_in.h"

#define CHECK(c) ((c) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #c), exit(1)))

typedef int32_t Pick(const kiln_context *, const float *, const int64_t *, float *, int64_t,
                     int64_t);
typedef int32_t Deviate(const kiln_context *, const float *, float *, int64_t, int64_t);

Pick one_pick_cuda;
Deviate one_deviate, one_deviate_cuda, two_deviate_cuda;
int64_t one_deviate_cuda_workspace(const kiln_context *context, int64_t rows, int64_t columns);
int32_t one_cuda_status(const kiln_context *context);
int32_t two_cuda_status(const kiln_context *context);

enum { ROWS = 45, COLUMNS = 37, COUNT = ROWS * COLUMNS };

static kiln_context context = {.size = sizeof context};
static float *x, *y;
static float wanted[COUNT];

static void *allocate(size_t size) {
  CudaAddress address = 0;
  CHECK(cuMemAlloc_v2(&address, size) == CUDA_OK);
  return (void *)address;
}

static void upload(void *to, const void *from, size_t size) {
  CHECK(cuMemcpyHtoDAsync_v2((CudaAddress)to, from, size, context.stream) == CUDA_OK);
}

// Sums of small integers are exact in any order, so the CPU function gives the very same result.
static void change_input(void) {
  static int round;
  float values[COUNT];
  round++;
  for (int i = 0; i < COUNT; i++)
    values[i] = (float)(i * round % 23);
  upload(x, values, sizeof values);
  CHECK(one_deviate(NULL, values, wanted, ROWS, COLUMNS) == KILN_OK);
}

static void check_output(void) {
  float got[COUNT];
  CHECK(cuMemcpyDtoHAsync_v2(got, (CudaAddress)y, sizeof got, context.stream) == CUDA_OK);
  CHECK(one_cuda_status(&context) == KILN_OK && two_cuda_status(&context) == KILN_OK);
  for (int i = 0; i < COUNT; i++)
    CHECK(got[i] == wanted[i]);
}

static void capture_and_replay(void) {
  CudaGraph graph = NULL;
  CudaGraphExec exec = NULL;
  CHECK(cuStreamBeginCapture_v2(context.stream, CUDA_CAPTURE_GLOBAL) == CUDA_OK);
  CHECK(one_deviate_cuda(&context, x, y, ROWS, COLUMNS) == KILN_OK);
  CHECK(cuStreamEndCapture(context.stream, &graph) == CUDA_OK);
  CHECK(cuGraphInstantiateWithFlags(&exec, graph, 0) == CUDA_OK);
  for (int i = 0; i < 2; i++) {
    change_input();
    CHECK(cuGraphLaunch(exec, context.stream) == CUDA_OK);
    check_output();
  }
}

static void call_without_waiting(Deviate *deviate) {
  change_input();
  CHECK(cuStreamSynchronize(context.stream) == CUDA_OK);
  CHECK(deviate(&context, x, y, ROWS, COLUMNS) == KILN_OK);
  CHECK(cuStreamQuery(context.stream) == CUDA_NOT_READY && cuStreamQuery(NULL) == CUDA_OK);
  check_output();
}

static void use_a_workspace(void) {
  int64_t size = one_deviate_cuda_workspace(&context, ROWS, COLUMNS);
  CHECK(size > 0);
  int taken = stand_in_call_count("cuMemAllocFromPoolAsync");
  context.workspace = (char *)allocate((size_t)size + 1) + 1;
  context.workspace_size = (size_t)size - 1;
  CHECK(one_deviate_cuda(&context, x, y, ROWS, COLUMNS) == KILN_SMALL_WORKSPACE);
  context.workspace_size++;
  call_without_waiting(one_deviate_cuda);
  CHECK(taken && stand_in_call_count("cuMemAllocFromPoolAsync") == taken);
  context.workspace = NULL;
}

static void meet_a_bad_index(void) {
  int64_t *ids = allocate(2 * sizeof *ids);
  upload(ids, (int64_t[]){0, COUNT}, 2 * sizeof *ids);
  CHECK(one_pick_cuda(&context, x, ids, y, COUNT, 2) == KILN_OK);
  CHECK(one_cuda_status(&context) == KILN_BAD_INDEX);
  CHECK(one_pick_cuda(&context, x, ids, y, COUNT, 1) == KILN_OK);
  CHECK(one_cuda_status(&context) == KILN_OK);

  // Once the kernel has run, the next call of any function reports it, and queues nothing.
  CHECK(one_pick_cuda(&context, x, ids, y, COUNT, 2) == KILN_OK);
  CHECK(cuStreamSynchronize(context.stream) == CUDA_OK);
  CHECK(one_deviate_cuda(&context, x, y, ROWS, COLUMNS) == KILN_BAD_INDEX);
  CHECK(cuStreamQuery(context.stream) == CUDA_OK);
  call_without_waiting(one_deviate_cuda);
}

int main(void) {
  CHECK(cuInit(0) == CUDA_OK);
  for (CudaDevice device = 0; stand_in_settings()->levels[device]; device++) {
    CudaStream stream = NULL;
    CHECK(cuCtxCreate_v4(&(CudaContext){0}, NULL, 0, device) == CUDA_OK);
    CHECK(cuStreamCreate(&stream, CUDA_NON_BLOCKING) == CUDA_OK);
    context.stream = stream;
    x = allocate(sizeof wanted);
    y = allocate(sizeof wanted);
    capture_and_replay();
    int loads = stand_in_call_count("cuModuleLoadData");
    call_without_waiting(one_deviate_cuda);
    use_a_workspace();
    CHECK(stand_in_call_count("cuModuleLoadData") == loads);
    call_without_waiting(two_deviate_cuda);
    meet_a_bad_index();
    CHECK(stand_in_allocation_count() == 4 * (device + 1));
  }
  return 0;
}
