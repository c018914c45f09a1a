// Finds the CUDA context of a call, and what the runtime keeps for it. The list of homes only grows
// at its head, so finding one takes no lock.
#include <stdatomic.h>

#include "runtime/cuda/internal.h"

static _Atomic(CudaHome *) homes;

RUNTIME_LINKAGE CudaResult RUNTIME_SYMBOL(cuda_set_up)(CudaCall *call, CudaSetup *setup,
                                                       void *state) {
  static atomic_bool lock;
  take_lock(&lock);
  CudaEnum mode = cuda_relax(call);
  CudaResult result = setup(call, state);
  cuda_restore(call, mode);
  lock = false;
  return result;
}

// As with the CUDA runtime, the context stays current, and a primary one stays retained.
static CudaResult adopt_context(CudaCall *call, void *state) {
  const CudaDriver *driver = call->driver;
  CudaContext *context = state;
  CudaDevice device = 0;
  CudaResult result = CUDA_OK;
  if ((uintptr_t)call->stream > CUDA_LAST_DEFAULT_STREAM)
    result = driver->cuStreamGetCtx(call->stream, context);
  else if (!(result = driver->cuDeviceGet(&device, 0)))
    result = driver->cuDevicePrimaryCtxRetain(context, device);
  return result ? result : driver->cuCtxSetCurrent(*context);
}

static CudaHome *find_home(CudaId id) {
  CudaHome *home = homes;
  while (home && home->id != id)
    home = home->next;
  return home;
}

static CudaResult furnish_home(const CudaDriver *driver, CudaHome *home) {
  int major = 0;
  int minor = 0;
  void *status = NULL;
  CudaResult result = driver->cuCtxGetDevice(&home->device);
  if (!result)
    result = driver->cuDeviceGetAttribute(&major, CUDA_LEVEL_MAJOR, home->device);
  if (!result)
    result = driver->cuDeviceGetAttribute(&minor, CUDA_LEVEL_MINOR, home->device);
  if (!result)
    result = driver->cuMemHostAlloc(&status, sizeof *home->status, CUDA_HOST_MAPPED);
  if (result)
    return result;
  home->level = 10 * major + minor;
  home->status = status;
  *home->status = KILN_OK;
  return CUDA_OK;
}

static CudaResult make_home(CudaCall *call, void *state) {
  CudaId id = *(const CudaId *)state;
  if ((call->home = find_home(id)))
    return CUDA_OK;
  CudaHome *home = calloc(1, sizeof *home);
  CudaResult result = home ? furnish_home(call->driver, home) : CUDA_OUT_OF_MEMORY;
  if (result) {
    free(home);
    return result;
  }
  home->id = id;
  home->next = homes;
  homes = call->home = home;
  return CUDA_OK;
}

RUNTIME_LINKAGE int32_t RUNTIME_SYMBOL(cuda_enter)(const kiln_context *context, CudaCall *call) {
  CudaResult result = CUDA_OK;
  const CudaDriver *driver = RUNTIME_SYMBOL(cuda_driver)(&result);
  *call = (CudaCall){context, driver, CONTEXT_FIELD(context, stream), NULL};
  if (!driver)
    return KILN_NO_DRIVER;
  CudaContext current = NULL;
  CudaId id = 0;
  if (!result)
    result = driver->cuCtxGetCurrent(&current);
  if (!result && !current)
    result = RUNTIME_SYMBOL(cuda_set_up)(call, adopt_context, (void *)&current);
  if (!result)
    result = driver->cuCtxGetId(current, &id);
  if (!result && !(call->home = find_home(id)))
    result = RUNTIME_SYMBOL(cuda_set_up)(call, make_home, &id);
  return RUNTIME_SYMBOL(cuda_outcome)(context, result);
}

RUNTIME_LINKAGE int32_t RUNTIME_SYMBOL(cuda_level)(const kiln_context *context) {
  CudaCall call;
  int32_t status = RUNTIME_SYMBOL(cuda_enter)(context, &call);
  return call.home ? call.home->level : -status;
}

// The device's stores are not atomic with the host's, so a clear word is left alone: a kernel that
// is still running may be about to set it.
static int32_t take_fault(const CudaHome *home) {
  return *home->status ? atomic_exchange(home->status, KILN_OK) : KILN_OK;
}

RUNTIME_LINKAGE int32_t RUNTIME_SYMBOL(cuda_begin)(const kiln_context *context) {
  CudaCall call;
  int32_t status = RUNTIME_SYMBOL(cuda_enter)(context, &call);
  if (!call.home)
    return -status;
  status = take_fault(call.home);
  return status ? -status : call.home->level;
}

RUNTIME_LINKAGE int32_t RUNTIME_SYMBOL(cuda_device)(const kiln_context *context) {
  CudaCall call;
  int32_t status = RUNTIME_SYMBOL(cuda_enter)(context, &call);
  return call.home ? call.home->device : -status;
}

// Waiting for a stream that is being captured would spoil the capture.
static CudaResult wait_for_stream(const CudaCall *call, const char *memory, int64_t size,
                                  void *copy) {
  CudaEnum capture = CUDA_NOT_CAPTURING;
  CudaResult result = call->driver->cuStreamIsCapturing(call->stream, &capture);
  if (result || capture != CUDA_NOT_CAPTURING)
    return result ? result : CUDA_CAPTURE_UNSUPPORTED;
  CudaEnum mode = cuda_relax(call);
  if (size)
    result =
        call->driver->cuMemcpyDtoHAsync_v2(copy, (CudaAddress)memory, (size_t)size, call->stream);
  if (!result)
    result = call->driver->cuStreamSynchronize(call->stream);
  cuda_restore(call, mode);
  return result;
}

RUNTIME_LINKAGE int32_t RUNTIME_SYMBOL(cuda_read)(const kiln_context *context, const char *memory,
                                                  int64_t size, void *number) {
  CudaCall call;
  int32_t status = RUNTIME_SYMBOL(cuda_enter)(context, &call);
  if (!call.home)
    return status;
  status = RUNTIME_SYMBOL(cuda_outcome)(context, wait_for_stream(&call, memory, size, number));
  return status ? status : take_fault(call.home);
}

RUNTIME_LINKAGE int32_t RUNTIME_SYMBOL(cuda_status)(const kiln_context *context) {
  return RUNTIME_SYMBOL(cuda_read)(context, NULL, 0, NULL);
}
