// Copies each const to the device once for each CUDA context, which frees it when it is destroyed.

#include "runtime/cuda/resident.h"

// On a stream of its own, so that it neither waits for the caller's work nor joins a graph.
static CudaResult copy_now(const CudaDriver *driver, CudaAddress to, const RuntimeConst *constant) {
  CudaStream stream = NULL;
  CudaResult result = driver->cuStreamCreate(&stream, CUDA_NON_BLOCKING);
  if (result)
    return result;
  result = driver->cuMemcpyHtoDAsync_v2(to, constant->bytes, (size_t)constant->size, stream);
  if (!result)
    result = driver->cuStreamSynchronize(stream);
  driver->cuStreamDestroy_v2(stream);
  return result;
}

static CudaResult upload(CudaCall *call, void *state) {
  RuntimeConst *constant = state;
  if (find_resident(&constant->copies, call->home))
    return CUDA_OK;
  CudaAddress address = 0;
  CudaResult result = call->driver->cuMemAlloc_v2(&address, (size_t)constant->size);
  if (result)
    return result;
  Resident *copy = malloc(sizeof *copy);
  result = copy ? copy_now(call->driver, address, constant) : CUDA_OUT_OF_MEMORY;
  if (result) {
    call->driver->cuMemFree_v2(address);
    free(copy);
    return result;
  }
  *copy = (Resident){.home = call->home, .address = address};
  add_resident(&constant->copies, copy);
  return CUDA_OK;
}

RUNTIME_LINKAGE int32_t RUNTIME_SYMBOL(cuda_constant)(const kiln_context *context,
                                                      RuntimeConst *constant, char **memory) {
  *memory = NULL;
  CudaCall call;
  int32_t status = constant->size ? RUNTIME_SYMBOL(cuda_enter)(context, &call) : KILN_OK;
  if (!constant->size || status)
    return status;
  CudaResult result = CUDA_OK;
  if (!find_resident(&constant->copies, call.home))
    result = RUNTIME_SYMBOL(cuda_set_up)(&call, upload, constant);
  if (!result)
    *memory = (char *)find_resident(&constant->copies, call.home)->address;
  return RUNTIME_SYMBOL(cuda_outcome)(context, result);
}
