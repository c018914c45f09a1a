// Everything is queued on the call's own stream, through the driver that the runtime has opened.
#include <math.h>

#include "codegen/device.h"

#include "runtime/cuda/internal.h"

enum { DEVICE_ALIGNMENT = 256 };

struct Mirror {
  CudaCall call;
  const Function *function;
  int count; // of its parameters
  const Argument *on_host;
  const size_t *bytes;
  Argument *on_device;
  CudaAddress *allocations; // by parameter; 0 where it has none of its own
};

int device_level(void) {
  return RUNTIME_SYMBOL(cuda_level)(NULL);
}

static CudaResult allocate(const Mirror *mirror, int at) {
  const void *data = mirror->on_host[at].data;
  size_t bytes = mirror->bytes[at];
  for (int earlier = 0; earlier < at; earlier++)
    if (mirror->on_host[earlier].data == data && mirror->bytes[earlier] == bytes) {
      mirror->on_device[at].data = mirror->on_device[earlier].data;
      return CUDA_OK;
    }
  // The driver has no empty allocations, and an empty tensor that is present is not NULL.
  size_t offset = (uintptr_t)data % DEVICE_ALIGNMENT + (bytes ? 0 : DEVICE_ALIGNMENT);
  CudaResult result = mirror->call.driver->cuMemAlloc_v2(&mirror->allocations[at], offset + bytes);
  mirror->on_device[at].data = (void *)(mirror->allocations[at] + offset);
  return result;
}

static void release(void *state) {
  const Mirror *mirror = state;
  for (int i = 0; i < mirror->count; i++)
    if (mirror->allocations[i])
      mirror->call.driver->cuMemFree_v2(mirror->allocations[i]);
}

int mirror_create(Arena *arena, const Function *function, const Argument *arguments,
                  const size_t *bytes, const kiln_context *context, Mirror **mirror) {
  int count = function->params.count;
  Mirror *own = *mirror = NEW(arena, Mirror);
  *own = (Mirror){.function = function,
                  count,
                  arguments,
                  bytes,
                  NEW_ARRAY(arena, Argument, count),
                  NEW_ARRAY(arena, CudaAddress, count)};
  int status = RUNTIME_SYMBOL(cuda_enter)(context, &own->call);
  if (status)
    return status;
  arena_defer(arena, release, own);
  CudaResult result = CUDA_OK;
  FOR_EACH (param, function->params) {
    own->on_device[param_at] = arguments[param_at];
    if (!result && param_is_tensor(param) && arguments[param_at].data)
      result = allocate(own, param_at);
  }
  return RUNTIME_SYMBOL(cuda_outcome)(context, result);
}

static bool has_data(const Mirror *mirror, int at) {
  return param_is_tensor(mirror->function->params.items[at]) && mirror->on_host[at].data &&
         mirror->bytes[at];
}

int mirror_upload(const Mirror *mirror, bool only_inouts) {
  const CudaCall *call = &mirror->call;
  CudaResult result = CUDA_OK;
  FOR_EACH (param, mirror->function->params)
    if (!result && has_data(mirror, param_at) && (!only_inouts || param->kind == PARAM_INOUT))
      result = call->driver->cuMemcpyHtoDAsync_v2((CudaAddress)mirror->on_device[param_at].data,
                                                  mirror->on_host[param_at].data,
                                                  mirror->bytes[param_at], call->stream);
  return RUNTIME_SYMBOL(cuda_outcome)(call->context, result);
}

int mirror_download(const Mirror *mirror) {
  const CudaCall *call = &mirror->call;
  CudaResult result = CUDA_OK;
  FOR_EACH (param, mirror->function->params)
    if (!result && has_data(mirror, param_at) && param_is_written(param))
      result = call->driver->cuMemcpyDtoHAsync_v2(mirror->on_host[param_at].data,
                                                  (CudaAddress)mirror->on_device[param_at].data,
                                                  mirror->bytes[param_at], call->stream);
  int copied = RUNTIME_SYMBOL(cuda_outcome)(call->context, result);
  int reported = RUNTIME_SYMBOL(cuda_status)(call->context);
  return copied ? copied : reported;
}

const Argument *mirror_arguments(const Mirror *mirror) {
  return mirror->on_device;
}

int device_call(const Jit *jit, const Unit *unit, const Argument *arguments, const size_t *bytes,
                const kiln_context *context) {
  Arena *arena = arena_create();
  Mirror *mirror = NULL;
  int status = mirror_create(arena, unit->function, arguments, bytes, context, &mirror);
  status = status ? status : mirror_upload(mirror, false);
  if (!status) {
    status = jit_call(jit, unit, mirror->on_device, context);
    int copied = mirror_download(mirror);
    status = status ? status : copied;
  }
  arena_destroy(arena);
  return status;
}

int device_wait(void) {
  return RUNTIME_SYMBOL(cuda_status)(NULL);
}

double device_copy_seconds(size_t bytes, double (*clock)(void), double seconds) {
  enum { COPIES = 8 }; // for each wait
  CudaCall call;
  CudaAddress from = 0;
  if (RUNTIME_SYMBOL(cuda_enter)(NULL, &call) || call.driver->cuMemAlloc_v2(&from, 2 * bytes))
    return NAN;
  double least = INFINITY;
  bool failed = false;
  for (double deadline = clock() + seconds; !failed && (isinf(least) || clock() < deadline);) {
    double start = clock();
    for (int i = 0; i < COPIES; i++)
      failed |=
          call.driver->cuMemcpyDtoDAsync_v2(from + bytes, from, bytes, call.stream) != CUDA_OK;
    failed |= device_wait() != KILN_OK;
    least = fmin(least, (clock() - start) / COPIES);
  }
  call.driver->cuMemFree_v2(from);
  return failed ? NAN : least;
}

const char *device_error_name(int32_t error) {
  CudaResult started = CUDA_OK;
  const CudaDriver *driver = RUNTIME_SYMBOL(cuda_driver)(&started);
  const char *name = NULL;
  return error && driver && !driver->cuGetErrorName((CudaResult)error, &name) ? name : NULL;
}
