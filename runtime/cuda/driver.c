// Opens NVIDIA's driver when it is first needed, so that a library loads on machines without one.

#include "runtime/cuda/internal.h"

static CudaDriver driver;
static bool is_open;
static CudaResult started;

static bool find_function(void *library, const char *symbol, void *pointer) {
  void *address = SYSTEM(find_function)(library, symbol);
  __builtin_memcpy(pointer, (void *)&address, sizeof address);
  return address;
}

static void open_driver(void) {
  void *library = SYSTEM(open_cuda)();
  if (!library)
    return;
  is_open = true;
#define FIND(symbol, ...) is_open &= find_function(library, #symbol, (void *)&driver.symbol);
  CUDA_FUNCTIONS(FIND)
#undef FIND
  if (is_open)
    started = driver.cuInit(0);
}

RUNTIME_LINKAGE const CudaDriver *RUNTIME_SYMBOL(cuda_driver)(CudaResult *result) {
  static atomic_bool lock, was_tried;
  if (!was_tried) {
    take_lock(&lock);
    if (!was_tried)
      open_driver();
    was_tried = true;
    lock = false;
  }
  *result = started;
  return is_open ? &driver : NULL;
}

RUNTIME_LINKAGE int32_t RUNTIME_SYMBOL(cuda_outcome)(const kiln_context *context,
                                                     CudaResult result) {
  if (result == CUDA_OK)
    return KILN_OK;
  int32_t *error = CONTEXT_FIELD(context, cuda_error);
  if (error)
    *error = (int32_t)result;
  switch (result) {
  case CUDA_OUT_OF_MEMORY:
    return KILN_OUT_OF_MEMORY;
  case CUDA_STUB_LIBRARY:
  case CUDA_NO_COMPILER:
  case CUDA_PTX_TOO_NEW:
  case CUDA_DRIVER_MISMATCH:
    return KILN_NO_DRIVER;
  case CUDA_NO_DEVICE:
    return KILN_NO_GPU;
  case CUDA_NO_BINARY:
    return KILN_UNSUPPORTED_GPU;
  default:
    return KILN_CUDA_FAILURE;
  }
}
