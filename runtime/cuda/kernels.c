// Loads each kernel once for each CUDA context, and launches it.

#include "runtime/cuda/resident.h"

static CudaResult load_function(const CudaDriver *driver, const RuntimeKernel *kernel,
                                CudaFunction *function) {
  CudaModule module = NULL;
  CudaResult result = driver->cuModuleLoadData(&module, kernel->ptx);
  if (result)
    return result;
  result = driver->cuModuleGetFunction(function, module, kernel->name);
  if (!result && kernel->shared_bytes)
    result = driver->cuFuncSetAttribute(*function, CUDA_MOST_DYNAMIC_SHARED, kernel->shared_bytes);
  if (result)
    driver->cuModuleUnload(module);
  return result;
}

static CudaResult load_kernel(CudaCall *call, void *state) {
  RuntimeKernel *kernel = state;
  if (find_resident(&kernel->loaded, call->home))
    return CUDA_OK;
  CudaFunction function = NULL;
  Resident *loaded = malloc(sizeof *loaded);
  CudaResult result = loaded ? load_function(call->driver, kernel, &function) : CUDA_OUT_OF_MEMORY;
  if (result) {
    free(loaded);
    return result;
  }
  *loaded = (Resident){.home = call->home, .function = function};
  add_resident(&kernel->loaded, loaded);
  return CUDA_OK;
}

static CudaResult launch(const CudaCall *call, const RuntimeKernel *kernel, int64_t blocks,
                         const uint64_t *words, int32_t count) {
  if (count > MOST_KERNEL_WORDS)
    return CUDA_INVALID_VALUE;
  void **parameters = (void **)__builtin_alloca(((size_t)count + 1) * sizeof *parameters);
  parameters[0] = (void *)&call->home->status;
  for (int32_t i = 0; i < count; i++)
    parameters[i + 1] = (void *)&words[i];
  unsigned grid = blocks < INT32_MAX ? (unsigned)blocks : INT32_MAX;
  return call->driver->cuLaunchKernel(
      find_resident(&kernel->loaded, call->home)->function, grid, 1, 1, (unsigned)kernel->threads,
      1, 1, (unsigned)kernel->shared_bytes, call->stream, parameters, NULL);
}

RUNTIME_LINKAGE int32_t RUNTIME_SYMBOL(cuda_launch)(const kiln_context *context,
                                                    RuntimeKernel *kernel, int64_t blocks,
                                                    const uint64_t *words, int32_t count) {
  CudaCall call;
  int32_t status = blocks > 0 ? RUNTIME_SYMBOL(cuda_enter)(context, &call) : KILN_OK;
  if (blocks <= 0 || status)
    return status;
  CudaResult result = CUDA_OK;
  if (!find_resident(&kernel->loaded, call.home))
    result = RUNTIME_SYMBOL(cuda_set_up)(&call, load_kernel, kernel);
  if (!result)
    result = launch(&call, kernel, blocks, words, count);
  return RUNTIME_SYMBOL(cuda_outcome)(context, result);
}
