// The GPU runtime on the stand-in driver, with kernels written by hand. The last tests show that
// the stand-in catches what the others count on it to.
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/cuda.h"
#include "tests/cuda/driver/stand_in.h"
#include "tests/support/harness.h"

#define RT(name) RUNTIME_SYMBOL(cuda_##name)

// Each thread adds `amount` to *counter, or reports a bad index if the amount is negative.
#define COUNTING_PTX(version, target)                                                              \
  ".version " version "\n.target " target "\n.address_size 64\n"                                   \
  ".visible .entry count(.param .u64 status, .param .u64 counter, .param .u32 amount) {\n"         \
  "  .reg .b64 %rd<3>;\n  .reg .b32 %r<3>;\n  .reg .pred %p<2>;\n"                                 \
  "  ld.param.u64 %rd1, [status];\n  ld.param.u64 %rd2, [counter];\n"                              \
  "  ld.param.u32 %r1, [amount];\n  setp.lt.s32 %p1, %r1, 0;\n  mov.b32 %r2, 4;\n"                 \
  "  @%p1 st.global.u32 [%rd1], %r2;\n  @!%p1 atom.global.add.u32 %r2, [%rd2], %r1;\n  ret;\n}\n"

enum { THREADS = 32, HOST_THREADS = 4 };

static RuntimeKernel new_kernel(void) {
  return (RuntimeKernel){COUNTING_PTX("7.0", "sm_75"), "count", .threads = THREADS};
}

static kiln_context on_new_stream(unsigned flags) {
  CudaStream stream = NULL;
  REQUIRE(cuStreamCreate(&stream, flags) == CUDA_OK);
  return (kiln_context){sizeof(kiln_context), .stream = stream};
}

static void clear(CudaAddress counter, CudaStream stream) {
  EXPECT_INT(cuMemcpyHtoDAsync_v2(counter, &(int32_t){0}, sizeof(int32_t), stream), CUDA_OK);
}

static CudaAddress new_counter(void) {
  CudaAddress counter = 0;
  REQUIRE(cuMemAlloc_v2(&counter, sizeof(int32_t)) == CUDA_OK);
  clear(counter, NULL);
  EXPECT_INT(cuStreamSynchronize(NULL), CUDA_OK);
  return counter;
}

static int32_t value_of(CudaAddress counter, CudaStream stream) {
  int32_t value = -1;
  EXPECT_INT(cuMemcpyDtoHAsync_v2(&value, counter, sizeof value, stream), CUDA_OK);
  EXPECT_INT(cuStreamSynchronize(stream), CUDA_OK);
  return value;
}

static int32_t add(const kiln_context *context, RuntimeKernel *kernel, CudaAddress counter,
                   int32_t amount) {
  return RT(launch)(context, kernel, 1, (uint64_t[]){counter, (uint32_t)amount}, 2);
}

static void fail_next(const char *function, CudaResult result) {
  stand_in_settings()->failing = function;
  stand_in_settings()->failure = result;
}

static void work_waits_on_the_callers_stream(void) {
  stand_in_use_gpu(86);
  EXPECT_INT(RT(level)(NULL), 86);
  RuntimeKernel kernel = new_kernel();
  CudaAddress counter = new_counter();
  kiln_context context = on_new_stream(CUDA_NON_BLOCKING);
  int waits = stand_in_call_count("cuStreamSynchronize");
  EXPECT_INT(add(&context, &kernel, counter, 2), KILN_OK);
  EXPECT_INT(stand_in_call_count("cuStreamSynchronize"), waits);
  EXPECT_INT(cuStreamQuery(context.stream), CUDA_NOT_READY);
  EXPECT_INT(value_of(counter, NULL), 0);
  EXPECT_INT(RT(status)(&context), KILN_OK);
  EXPECT_INT(value_of(counter, NULL), 2 * THREADS);
}

static void a_context_from_before_streams_has_the_default_one(void) {
  stand_in_use_gpu(90);
  RuntimeKernel kernel = new_kernel();
  CudaAddress counter = new_counter();
  kiln_context context = on_new_stream(CUDA_NON_BLOCKING);
  context.size = offsetof(kiln_context, stream);
  EXPECT_INT(add(&context, &kernel, counter, 1), KILN_OK);
  EXPECT_INT(value_of(counter, NULL), THREADS);
}

static void a_bad_index_is_reported_once(void) {
  stand_in_use_gpu(90);
  RuntimeKernel kernel = new_kernel();
  CudaAddress counter = new_counter();
  EXPECT_INT(add(NULL, &kernel, counter, -1), KILN_OK);
  EXPECT_INT(add(NULL, &kernel, counter, 1), KILN_OK);
  EXPECT_INT(RT(status)(NULL), KILN_BAD_INDEX);
  EXPECT_INT(RT(status)(NULL), KILN_OK);
}

static void the_next_call_reports_a_fault_without_waiting(void) {
  stand_in_use_gpu(90);
  RuntimeKernel kernel = new_kernel();
  CudaContext own = NULL, other = NULL;
  cuCtxGetCurrent(&own);
  kiln_context context = on_new_stream(CUDA_NON_BLOCKING);
  EXPECT_INT(add(NULL, &kernel, 0, -1), KILN_OK);
  EXPECT_INT(RT(begin)(NULL), 90);
  EXPECT_INT(cuStreamQuery(NULL), CUDA_NOT_READY);
  EXPECT_INT(cuStreamSynchronize(NULL), CUDA_OK);
  EXPECT_INT(RT(level)(NULL), 90);

  REQUIRE(cuCtxCreate_v4(&other, NULL, 0, 0) == CUDA_OK);
  EXPECT_INT(RT(begin)(NULL), 90);
  EXPECT_INT(cuCtxDestroy_v2(other), CUDA_OK);
  cuCtxSetCurrent(own);

  REQUIRE(cuStreamBeginCapture_v2(context.stream, CUDA_CAPTURE_GLOBAL) == CUDA_OK);
  EXPECT_INT(RT(begin)(&context), -KILN_BAD_INDEX);
  EXPECT_INT(RT(begin)(&context), 90);
  EXPECT_INT(cuStreamEndCapture(context.stream, &(CudaGraph){0}), CUDA_OK);
  EXPECT_INT(RT(status)(NULL), KILN_OK);
}

static int32_t read_const(const kiln_context *context, RuntimeConst *constant) {
  char *memory = NULL;
  EXPECT_INT(RT(constant)(context, constant, &memory), KILN_OK);
  return value_of((CudaAddress)memory, NULL);
}

static void a_const_is_copied_once_to_each_context(void) {
  stand_in_use_gpu(90);
  RuntimeConst constant = {&(int32_t){42}, .size = sizeof(int32_t)};
  fail_next("cuMemAlloc_v2", CUDA_OUT_OF_MEMORY);
  EXPECT_INT(RT(constant)(NULL, &constant, &(char *){NULL}), KILN_OUT_OF_MEMORY);
  int copies = stand_in_call_count("cuMemcpyHtoDAsync_v2");
  kiln_context context = on_new_stream(CUDA_NON_BLOCKING);
  CudaGraph graph = NULL;
  REQUIRE(cuStreamBeginCapture_v2(context.stream, CUDA_CAPTURE_GLOBAL) == CUDA_OK);
  EXPECT_INT(RT(constant)(&context, &constant, &(char *){NULL}), KILN_OK);
  EXPECT_INT(cuStreamEndCapture(context.stream, &graph), CUDA_OK);
  EXPECT_INT(read_const(NULL, &constant), 42);
  EXPECT_INT(stand_in_call_count("cuMemcpyHtoDAsync_v2"), copies + 1);
  CudaContext other = NULL;
  REQUIRE(cuCtxCreate_v4(&other, NULL, 0, 0) == CUDA_OK);
  EXPECT_INT(read_const(NULL, &constant), 42);
  EXPECT_INT(stand_in_call_count("cuMemcpyHtoDAsync_v2"), copies + 2);
  EXPECT_INT(cuCtxDestroy_v2(other), CUDA_OK);
}

static void note_launch(void *latest, const StandInLaunch *launch) {
  *(StandInLaunch *)latest = *launch;
}

static void the_grid_is_capped_and_shared_memory_is_raised(void) {
  stand_in_use_gpu(86);
  StandInSettings before = *stand_in_settings();
  StandInLaunch latest = {0};
  stand_in_settings()->on_launch = note_launch;
  stand_in_settings()->user = &latest;
  stand_in_settings()->max_blocks = 2;
  RuntimeKernel kernel = new_kernel();
  kernel.shared_bytes = 99 * 1024;
  uint64_t words[] = {new_counter(), 1};
  EXPECT_INT(RT(launch)(NULL, &kernel, 0, words, 2), KILN_OK);
  EXPECT_INT(RT(launch)(NULL, &kernel, INT64_C(1) << 40, words, 2), KILN_OK);
  EXPECT_INT(value_of(words[0], NULL), 2 * THREADS);
  EXPECT_INT(latest.blocks, INT32_MAX);
  EXPECT_INT(latest.shared_bytes, 99 * 1024);
  EXPECT_INT(latest.counts.atomics, 2 * THREADS);
  *stand_in_settings() = before;
}

static void a_kernel_is_loaded_once_for_each_context(void) {
  stand_in_use_gpu(90);
  stand_in_settings()->levels[1] = 75;
  RuntimeKernel kernel = new_kernel();
  CudaContext contexts[2] = {0};
  CudaAddress counters[2];
  for (int i = 0; i < 2; i++) {
    REQUIRE(cuCtxCreate_v4(&contexts[i], NULL, 0, i) == CUDA_OK);
    counters[i] = new_counter();
  }
  int loads = stand_in_call_count("cuModuleLoadData");
  for (int i = 0; i < 6; i++) {
    cuCtxSetCurrent(contexts[i % 2]);
    EXPECT_INT(RT(level)(NULL), i % 2 ? 75 : 90);
    EXPECT_INT(add(NULL, &kernel, counters[i % 2], 1), KILN_OK);
    EXPECT_INT(value_of(counters[i % 2], NULL), (i / 2 + 1) * THREADS);
  }
  EXPECT_INT(stand_in_call_count("cuModuleLoadData"), loads + 2);
  EXPECT_INT(add(NULL, &kernel, 0, -1), KILN_OK);
  EXPECT_INT(cuStreamSynchronize(NULL), CUDA_OK);
  cuCtxSetCurrent(contexts[0]);
  EXPECT_INT(RT(status)(NULL), KILN_OK);
  cuCtxSetCurrent(contexts[1]);
  EXPECT_INT(RT(status)(NULL), KILN_BAD_INDEX);
}

static void a_new_context_may_have_an_old_ones_handle(void) {
  RuntimeKernel kernel = new_kernel();
  CudaContext handles[2];
  for (int i = 0; i < 2; i++) {
    stand_in_use_gpu(80 + 10 * i);
    cuCtxGetCurrent(&handles[i]);
    CudaAddress counter = new_counter();
    EXPECT_INT(RT(level)(NULL), 80 + 10 * i);
    EXPECT_INT(add(NULL, &kernel, counter, 1), KILN_OK);
    EXPECT_INT(value_of(counter, NULL), THREADS);
  }
  EXPECT(handles[0] == handles[1]);
}

static void a_thread_without_a_context_takes_the_streams_or_the_primary_one(void) {
  stand_in_use_gpu(90);
  kiln_context context = on_new_stream(0);
  CudaContext own = NULL, primary = NULL, taken = NULL;
  cuCtxGetCurrent(&own);
  cuCtxSetCurrent(NULL);
  EXPECT_INT(RT(level)(&context), 90);
  cuCtxGetCurrent(&taken);
  EXPECT(taken == own);
  RuntimeKernel kernel = new_kernel();
  for (int i = 0; i < 2; i++) {
    cuCtxSetCurrent(NULL);
    EXPECT_INT(RT(level)(NULL), 90);
    cuCtxGetCurrent(&taken);
    cuDevicePrimaryCtxRetain(&primary, 0);
    EXPECT(taken == primary);
    EXPECT_INT(add(NULL, &kernel, new_counter(), 1), KILN_OK);
    EXPECT_INT(RT(status)(NULL), KILN_OK);
    cuDevicePrimaryCtxReset_v2(0);
    EXPECT_INT(RT(level)(NULL), -KILN_CUDA_FAILURE);
  }
}

// Counts in scratch memory, and copies the result to the counter.
static int32_t count_through_scratch(const kiln_context *context, RuntimeKernel *kernel,
                                     CudaAddress counter) {
  char *memory = NULL;
  int32_t status = RT(acquire)(context, sizeof(int32_t), &memory);
  if (status)
    return status;
  cuMemcpyDtoDAsync_v2((CudaAddress)memory, counter, sizeof(int32_t), context->stream);
  status = add(context, kernel, (CudaAddress)memory, 1);
  cuMemcpyDtoDAsync_v2(counter, (CudaAddress)memory, sizeof(int32_t), context->stream);
  RT(release)(context, memory);
  return status;
}

typedef struct Caller {
  kiln_context context;
  RuntimeKernel *kernel;
  CudaAddress counter;
  CudaContext current; // a thread that has one takes no lock once another has set things up
  int32_t status;
} Caller;

enum { CALLS = 20 };

static void *call_often(void *state) {
  Caller *caller = state;
  cuCtxSetCurrent(caller->current);
  for (int i = 0; i < CALLS; i++)
    caller->status |= count_through_scratch(&caller->context, caller->kernel, caller->counter);
  caller->status |= RT(status)(&caller->context);
  return NULL;
}

static void threads_call_at_once_while_another_captures(void) {
  stand_in_use_gpu(90);
  RuntimeKernel kernel = new_kernel();
  Caller callers[HOST_THREADS];
  pthread_t threads[HOST_THREADS];
  CudaContext current = NULL;
  cuCtxGetCurrent(&current);
  for (int i = 0; i < HOST_THREADS; i++)
    callers[i] = (Caller){on_new_stream(0), &kernel, new_counter(), i ? current : NULL, KILN_OK};
  int loads = stand_in_call_count("cuModuleLoadData");
  CudaStream captured = on_new_stream(CUDA_NON_BLOCKING).stream;
  EXPECT_INT(cuStreamBeginCapture_v2(captured, CUDA_CAPTURE_GLOBAL), CUDA_OK);
  for (int i = 0; i < HOST_THREADS; i++)
    pthread_create(&threads[i], NULL, call_often, &callers[i]);
  for (int i = 0; i < HOST_THREADS; i++)
    pthread_join(threads[i], NULL);
  EXPECT_INT(cuStreamEndCapture(captured, &(CudaGraph){0}), CUDA_OK);
  for (int i = 0; i < HOST_THREADS; i++) {
    EXPECT_INT(callers[i].status, KILN_OK);
    EXPECT_INT(value_of(callers[i].counter, NULL), CALLS * THREADS);
  }
  EXPECT_INT(stand_in_call_count("cuModuleLoadData"), loads + 1);
  EXPECT_INT(stand_in_call_count("cuMemPoolCreate"), 1);
}

static void even_a_first_call_can_be_captured(void) {
  stand_in_use_gpu(90);
  stand_in_settings()->levels[2] = 80;
  REQUIRE(cuCtxCreate_v4(&(CudaContext){0}, NULL, 0, 2) == CUDA_OK);
  RuntimeKernel kernel = new_kernel();
  CudaAddress counter = new_counter();
  kiln_context context = on_new_stream(0);
  int32_t error = 0;
  context.cuda_error = &error;
  int allocations = stand_in_allocation_count();
  EXPECT_INT(cuStreamBeginCapture_v2(context.stream, CUDA_CAPTURE_GLOBAL), CUDA_OK);
  EXPECT_INT(count_through_scratch(&context, &kernel, counter), KILN_OK);
  EXPECT_INT(add(&context, &kernel, counter, -1), KILN_OK);
  EXPECT_INT(RT(status)(&context), KILN_CUDA_FAILURE);
  EXPECT_INT(error, CUDA_CAPTURE_UNSUPPORTED);
  CudaGraph graph = NULL;
  CudaGraphExec exec = NULL;
  REQUIRE(cuStreamEndCapture(context.stream, &graph) == CUDA_OK);
  REQUIRE(cuGraphInstantiateWithFlags(&exec, graph, 0) == CUDA_OK);
  EXPECT_INT(value_of(counter, context.stream), 0);
  for (int replays = 1; replays <= 3; replays++) {
    EXPECT_INT(cuGraphLaunch(exec, NULL), CUDA_OK);
    EXPECT_INT(RT(status)(NULL), KILN_BAD_INDEX);
    EXPECT_INT(value_of(counter, NULL), replays * THREADS);
  }
  EXPECT_INT(stand_in_allocation_count(), allocations);
  CudaEnum mode = CUDA_CAPTURE_GLOBAL;
  cuThreadExchangeStreamCaptureMode(&mode);
  EXPECT_INT(mode, CUDA_CAPTURE_GLOBAL);
}

static void a_workspace_replaces_the_pool(void) {
  stand_in_use_gpu(90);
  RuntimeKernel kernel = new_kernel();
  CudaAddress counter = new_counter();
  CudaAddress room = 0;
  size_t size = sizeof(int32_t) + RUNTIME_ALIGNMENT;
  REQUIRE(cuMemAlloc_v2(&room, size + 1) == CUDA_OK);
  kiln_context context = {sizeof context, .workspace = (char *)room + 1, .workspace_size = size};
  int taken = stand_in_call_count("cuMemAllocFromPoolAsync");
  char *memory = context.workspace;
  EXPECT_INT(RT(acquire)(NULL, 0, &memory), KILN_OK);
  EXPECT(!memory);
  RT(release)(NULL, memory);
  EXPECT_INT(count_through_scratch(&context, &kernel, counter), KILN_OK);
  EXPECT_INT(value_of(counter, NULL), THREADS);
  context.workspace_size--;
  EXPECT_INT(count_through_scratch(&context, &kernel, counter), KILN_SMALL_WORKSPACE);
  EXPECT_INT(stand_in_call_count("cuMemAllocFromPoolAsync"), taken);
  EXPECT_INT(RT(acquire)(NULL, INT64_C(1) << 50, &memory), KILN_OUT_OF_MEMORY);
}

static void each_failure_of_the_driver_is_a_status_and_passes(void) {
  static const struct {
    const char *function;
    CudaResult result;
    int32_t status;
  } failures[] = {
      {"cuCtxGetId", CUDA_CONTEXT_DESTROYED, KILN_CUDA_FAILURE},
      {"cuDeviceGetAttribute", CUDA_INVALID_DEVICE, KILN_CUDA_FAILURE},
      {"cuMemHostAlloc", CUDA_OUT_OF_MEMORY, KILN_OUT_OF_MEMORY},
      {"cuMemAllocFromPoolAsync", CUDA_OUT_OF_MEMORY, KILN_OUT_OF_MEMORY},
      {"cuModuleLoadData", CUDA_PTX_TOO_NEW, KILN_NO_DRIVER},
      {"cuModuleLoadData", CUDA_NO_COMPILER, KILN_NO_DRIVER},
      {"cuModuleLoadData", CUDA_NO_BINARY, KILN_UNSUPPORTED_GPU},
      {"cuModuleGetFunction", CUDA_NOT_FOUND, KILN_CUDA_FAILURE},
      {"cuLaunchKernel", CUDA_INVALID_VALUE, KILN_CUDA_FAILURE},
  };
  for (int i = 0; i < COUNT_OF(failures); i++) {
    stand_in_use_gpu(90);
    RuntimeKernel kernel = new_kernel();
    CudaAddress counter = new_counter();
    int allocations = stand_in_allocation_count();
    int32_t error = 0;
    kiln_context context = {sizeof context, .cuda_error = &error};
    fail_next(failures[i].function, failures[i].result);
    EXPECT_INT(count_through_scratch(&context, &kernel, counter), failures[i].status);
    EXPECT_INT(error, failures[i].result);
    EXPECT_INT(count_through_scratch(&context, &kernel, counter), KILN_OK);
    EXPECT_INT(value_of(counter, NULL), THREADS);
    EXPECT_INT(stand_in_allocation_count(), allocations);
  }
}

static void a_device_refuses_kernels_that_ask_too_much(void) {
  stand_in_use_gpu(75);
  CudaAddress counter = new_counter();
  RuntimeKernel kernels[] = {{COUNTING_PTX("7.0", "sm_80"), "count", .threads = THREADS},
                             {COUNTING_PTX("7.0", "sm_75"), "count", THREADS, 65 * 1024, NULL},
                             {COUNTING_PTX("7.0", "sm_75"), "count", .threads = 2048}};
  for (int i = 0; i < COUNT_OF(kernels); i++)
    EXPECT_INT(add(NULL, &kernels[i], counter, 1), KILN_CUDA_FAILURE);
}

static void a_fault_stays_with_its_context(void) {
  stand_in_use_gpu(90);
  RuntimeKernel kernel = new_kernel();
  CudaAddress counter = new_counter();
  int32_t error = 0;
  kiln_context context = {sizeof context, .cuda_error = &error};
  EXPECT_INT(add(&context, &kernel, counter + sizeof(int32_t), 1), KILN_OK);
  EXPECT_INT(RT(status)(&context), KILN_CUDA_FAILURE);
  EXPECT_INT(error, CUDA_LAUNCH_FAILED);
  EXPECT(stand_in_fault());
  EXPECT_INT(add(&context, &kernel, counter, 1), KILN_CUDA_FAILURE);
  stand_in_use_gpu(90);
  EXPECT_INT(add(&context, &kernel, new_counter(), 1), KILN_OK);
  EXPECT_INT(RT(status)(&context), KILN_OK);
}

static void the_stand_in_guards_device_memory(void) {
  stand_in_use_gpu(90);
  CudaAddress fresh = 0;
  REQUIRE(cuMemAlloc_v2(&fresh, sizeof(int32_t)) == CUDA_OK);
  EXPECT_INT((uint32_t)value_of(fresh, NULL), 0xfff5fff5);
  pid_t child = fork();
  if (!child) {
    signal(SIGSEGV, _exit);
    _exit(*(volatile char *)fresh & 0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  EXPECT_INT(WEXITSTATUS(status), SIGSEGV);
  char *memory = NULL;
  RuntimeKernel kernel = new_kernel();
  EXPECT_INT(RT(acquire)(NULL, sizeof(int32_t), &memory), KILN_OK);
  RT(release)(NULL, memory);
  EXPECT_INT(add(NULL, &kernel, (CudaAddress)memory, 1), KILN_OK);
  EXPECT_INT(RT(status)(NULL), KILN_CUDA_FAILURE);
}

static void the_stand_in_refuses_foreign_streams_and_calls_that_a_graph_would_miss(void) {
  stand_in_use_gpu(90);
  kiln_context foreign = on_new_stream(0);
  stand_in_use_gpu(90);
  RuntimeKernel kernel = new_kernel();
  CudaAddress counter = new_counter();
  EXPECT_INT(add(&foreign, &kernel, counter, 1), KILN_CUDA_FAILURE);
  CudaStream stream = on_new_stream(0).stream;
  for (int call = 0; call < 3; call++) {
    EXPECT_INT(cuStreamBeginCapture_v2(stream, CUDA_CAPTURE_GLOBAL), CUDA_OK);
    EXPECT(call == 0   ? cuMemAlloc_v2(&(CudaAddress){0}, 1) == CUDA_CAPTURE_UNSUPPORTED
           : call == 1 ? cuStreamSynchronize(stream) == CUDA_CAPTURE_UNSUPPORTED
                       : add(NULL, &kernel, counter, 1) == KILN_CUDA_FAILURE);
    EXPECT_INT(cuStreamEndCapture(stream, &(CudaGraph){0}), CUDA_CAPTURE_INVALIDATED);
  }
}

TEST_MAIN(TEST(work_waits_on_the_callers_stream),
          TEST(a_context_from_before_streams_has_the_default_one),
          TEST(a_bad_index_is_reported_once), TEST(the_next_call_reports_a_fault_without_waiting),
          TEST(a_const_is_copied_once_to_each_context),
          TEST(the_grid_is_capped_and_shared_memory_is_raised),
          TEST(a_kernel_is_loaded_once_for_each_context),
          TEST(a_new_context_may_have_an_old_ones_handle),
          TEST(a_thread_without_a_context_takes_the_streams_or_the_primary_one),
          TEST(threads_call_at_once_while_another_captures),
          TEST(even_a_first_call_can_be_captured), TEST(a_workspace_replaces_the_pool),
          TEST(each_failure_of_the_driver_is_a_status_and_passes),
          TEST(a_device_refuses_kernels_that_ask_too_much), TEST(a_fault_stays_with_its_context),
          TEST(the_stand_in_guards_device_memory),
          TEST(the_stand_in_refuses_foreign_streams_and_calls_that_a_graph_would_miss))
