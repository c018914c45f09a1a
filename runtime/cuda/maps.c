// Launches of kernels that copy with TMA, for which the host describes each tensor in a tensor map.

#include "runtime/cuda/internal.h"

enum { RANK = 4, PANEL = 64, LEAST_STRIDE = 16, PROCESSOR_SHARED_BYTES = 227 * 1024 };

typedef struct LaterFunctions {
  CUDA_LATER_FUNCTIONS(CUDA_POINTER)
} LaterFunctions;

static LaterFunctions later_functions(void) {
  static _Atomic(void *) encoder;
  if (!encoder)
    encoder = SYSTEM(find_function)(SYSTEM(open_cuda)(), "cuTensorMapEncodeTiled");
  void *address = encoder;
  LaterFunctions functions;
  __builtin_memcpy((void *)&functions.cuTensorMapEncodeTiled, (void *)&address, sizeof address);
  return functions;
}

// The driver refuses an empty tensor, from which nothing is copied, and checks the stride even of a
// dimension with one point.
static CudaResult encode_map(LaterFunctions driver, uint64_t *words) {
  RuntimeTensorMap tensor;
  __builtin_memcpy(&tensor, words, sizeof tensor);
  uint64_t extents[RANK];
  uint64_t strides[RANK];
  for (int i = 0; i < RANK; i++) {
    if (tensor.extents[i] < 1)
      return CUDA_OK;
    extents[i] = (uint64_t)tensor.extents[i];
    strides[i] =
        i && extents[i] > 1 ? (uint64_t)tensor.strides[i - 1] * sizeof(uint16_t) : LEAST_STRIDE;
  }
  _Alignas(128) uint64_t map[TENSOR_MAP_WORDS] = {0};
  CudaResult result = driver.cuTensorMapEncodeTiled(
      (struct CUtensorMap_st *)map, CUDA_MAP_OF_HALVES, RANK, tensor.buffer + tensor.offset,
      extents, strides + 1, (uint32_t[]){PANEL, (uint32_t)tensor.box_rows, 1, 1},
      (uint32_t[]){1, 1, 1, 1}, 0, CUDA_MAP_SWIZZLE_128, CUDA_MAP_FETCH_128, 0);
  __builtin_memcpy(words, map, sizeof map);
  return result;
}

// The grid is only as large as runs at once, so that a block loads its next tile while it stores
// one.
RUNTIME_LINKAGE int32_t RUNTIME_SYMBOL(cuda_launch_with_maps)(const kiln_context *context,
                                                              RuntimeKernel *kernel, int64_t blocks,
                                                              uint64_t *words, int32_t count,
                                                              int32_t maps) {
  CudaCall call;
  int32_t status = blocks > 0 ? RUNTIME_SYMBOL(cuda_enter)(context, &call) : KILN_OK;
  if (blocks <= 0 || status)
    return status;
  LaterFunctions later = later_functions();
  if (!later.cuTensorMapEncodeTiled)
    return KILN_NO_DRIVER;
  int processors = 0;
  CudaResult result =
      call.driver->cuDeviceGetAttribute(&processors, CUDA_PROCESSORS, call.home->device);
  for (ptrdiff_t i = 0; i < maps && !result; i++)
    result = encode_map(later, words + count + i * TENSOR_MAP_WORDS);
  if (result)
    return RUNTIME_SYMBOL(cuda_outcome)(context, result);
  int64_t resident = (int64_t)processors * (PROCESSOR_SHARED_BYTES / kernel->shared_bytes);
  return RUNTIME_SYMBOL(cuda_launch)(context, kernel, blocks < resident ? blocks : resident, words,
                                     count + 1);
}
