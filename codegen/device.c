// Everything is queued on the call's own stream, through the driver that the runtime has opened.
#include "codegen/device.h"

#include "runtime/cuda/internal.h"

enum { DEVICE_ALIGNMENT = 256 };

typedef struct Transfer {
  CudaCall call;
  const Function *function;
  const Argument *on_host;
  const size_t *bytes;
  Argument *on_device;
  CudaAddress *allocations; // by parameter; 0 where it has none of its own
} Transfer;

int device_level(void) {
  return RUNTIME_SYMBOL(cuda_level)(NULL);
}

static CudaResult copy_to_device(const Transfer *transfer, int at) {
  const CudaDriver *driver = transfer->call.driver;
  const void *data = transfer->on_host[at].data;
  size_t bytes = transfer->bytes[at];
  for (int earlier = 0; earlier < at; earlier++)
    if (transfer->on_host[earlier].data == data && transfer->bytes[earlier] == bytes) {
      transfer->on_device[at].data = transfer->on_device[earlier].data;
      return CUDA_OK;
    }
  // The driver has no empty allocations, and an empty tensor that is present is not NULL.
  size_t offset = (uintptr_t)data % DEVICE_ALIGNMENT + (bytes ? 0 : DEVICE_ALIGNMENT);
  CudaResult result = driver->cuMemAlloc_v2(&transfer->allocations[at], offset + bytes);
  CudaAddress address = transfer->allocations[at] + offset;
  transfer->on_device[at].data = (void *)address;
  return result || !bytes
             ? result
             : driver->cuMemcpyHtoDAsync_v2(address, data, bytes, transfer->call.stream);
}

static int copy_in(const Transfer *transfer) {
  CudaResult result = CUDA_OK;
  FOR_EACH (param, transfer->function->params) {
    transfer->on_device[param_at] = transfer->on_host[param_at];
    if (!result && param_is_tensor(param) && transfer->on_host[param_at].data)
      result = copy_to_device(transfer, param_at);
  }
  return RUNTIME_SYMBOL(cuda_outcome)(transfer->call.context, result);
}

static int copy_out(const Transfer *transfer) {
  const CudaCall *call = &transfer->call;
  CudaResult result = CUDA_OK;
  FOR_EACH (param, transfer->function->params) {
    void *data = transfer->on_host[param_at].data;
    if (!result && param_is_written(param) && data && transfer->bytes[param_at])
      result =
          call->driver->cuMemcpyDtoHAsync_v2(data, (CudaAddress)transfer->on_device[param_at].data,
                                             transfer->bytes[param_at], call->stream);
  }
  return RUNTIME_SYMBOL(cuda_outcome)(call->context, result);
}

int device_call(const Jit *jit, const Unit *unit, const Argument *arguments, const size_t *bytes,
                const kiln_context *context) {
  Transfer transfer = {.function = unit->function, .on_host = arguments, .bytes = bytes};
  int status = RUNTIME_SYMBOL(cuda_enter)(context, &transfer.call);
  if (status)
    return status;
  int count = unit->function->params.count;
  Arena *arena = arena_create();
  transfer.on_device = NEW_ARRAY(arena, Argument, count);
  transfer.allocations = NEW_ARRAY(arena, CudaAddress, count);
  status = copy_in(&transfer);
  if (!status) {
    status = jit_call(jit, unit, transfer.on_device, context);
    int copied = copy_out(&transfer);
    status = status ? status : copied;
  }
  int reported = RUNTIME_SYMBOL(cuda_status)(context);
  for (int i = 0; i < count; i++)
    if (transfer.allocations[i])
      transfer.call.driver->cuMemFree_v2(transfer.allocations[i]);
  arena_destroy(arena);
  return status ? status : reported;
}

const char *device_error_name(int32_t error) {
  CudaResult started = CUDA_OK;
  const CudaDriver *driver = RUNTIME_SYMBOL(cuda_driver)(&started);
  const char *name = NULL;
  return error && driver && !driver->cuGetErrorName((CudaResult)error, &name) ? name : NULL;
}
