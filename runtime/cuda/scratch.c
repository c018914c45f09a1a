// Scratch memory on the device: the caller's workspace, or else memory that is taken from a pool
// and given back in the order of the stream. In a captured graph those become nodes of the graph.

#include "runtime/cuda/internal.h"

// A device's own pool gives all its memory back at each synchronization, and its settings belong to
// the program. So the runtime has one of its own, which outlives contexts.
typedef struct DevicePool {
  const struct DevicePool *next;
  CudaDevice device;
  CudaPool pool;
} DevicePool;

static CudaResult create_pool(const CudaDriver *driver, CudaDevice device, CudaPool *pool) {
  CudaPoolProperties properties = {
      .allocation_type = CUDA_POOL_PINNED, .location_type = CUDA_POOL_ON_DEVICE, .device = device};
  uint64_t kept_bytes = 1 << 30;
  CudaResult result = driver->cuMemPoolCreate(pool, (const void *)&properties);
  return result ? result : driver->cuMemPoolSetAttribute(*pool, CUDA_POOL_KEPT_BYTES, &kept_bytes);
}

static CudaResult find_pool(CudaCall *call, void *state) {
  static const DevicePool *pools;
  (void)state;
  CudaHome *home = call->home;
  for (const DevicePool *known = pools; known; known = known->next)
    if (known->device == home->device) {
      home->pool = known->pool;
      return CUDA_OK;
    }
  CudaPool pool = NULL;
  DevicePool *added = malloc(sizeof *added);
  CudaResult result = added ? create_pool(call->driver, home->device, &pool) : CUDA_OUT_OF_MEMORY;
  if (result) {
    free(added);
    return result;
  }
  *added = (DevicePool){pools, home->device, pool};
  pools = added;
  home->pool = pool;
  return CUDA_OK;
}

static CudaResult allocate(CudaCall *call, int64_t size, char **memory) {
  CudaResult result =
      call->home->pool ? CUDA_OK : RUNTIME_SYMBOL(cuda_set_up)(call, find_pool, NULL);
  if (result)
    return result;
  CudaAddress address = 0;
  CudaEnum mode = cuda_relax(call);
  result =
      call->driver->cuMemAllocFromPoolAsync(&address, (size_t)size, call->home->pool, call->stream);
  cuda_restore(call, mode);
  *memory = result ? NULL : (char *)address;
  return result;
}

RUNTIME_LINKAGE int32_t RUNTIME_SYMBOL(cuda_acquire)(const kiln_context *context, int64_t size,
                                                     char **memory) {
  if (size <= 0 || CONTEXT_FIELD(context, workspace))
    return take_from_workspace(context, size, memory);
  *memory = NULL;
  CudaCall call;
  int32_t status = RUNTIME_SYMBOL(cuda_enter)(context, &call);
  return status ? status : RUNTIME_SYMBOL(cuda_outcome)(context, allocate(&call, size, memory));
}

RUNTIME_LINKAGE void RUNTIME_SYMBOL(cuda_release)(const kiln_context *context, char *memory) {
  CudaCall call;
  if (!memory || CONTEXT_FIELD(context, workspace) || RUNTIME_SYMBOL(cuda_enter)(context, &call))
    return;
  CudaEnum mode = cuda_relax(&call);
  call.driver->cuMemFreeAsync((CudaAddress)memory, call.stream);
  cuda_restore(&call, mode);
}
