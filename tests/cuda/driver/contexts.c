// Devices and contexts. A destroyed context's handle is the first to be given out again, as it may
// be by the real driver.
#include <assert.h>
#include <stdio.h>

#include "tests/cuda/driver/state.h"

enum { MOST_CONTEXTS = 64 };

// The first are the devices' primary contexts.
static struct CUctx_st contexts[MOST_CONTEXTS];
static CudaId latest_id;
static _Thread_local CudaContext current;

CudaContext current_context(void) {
  return current;
}

Owner current_owner(void) {
  return (Owner){current, current->id};
}

bool is_current(Owner owner) {
  return owner.id == current->id;
}

void context_fault(CudaContext context, const char *message) {
  context->fault = arena_format(context->arena, "%s", message);
  fprintf(stderr, "stand-in driver: %s\n", message);
}

int device_level_of(CudaDevice device) {
  return device >= 0 && device < STAND_IN_MOST_DEVICES ? stand_in_settings()->levels[device] : 0;
}

CudaResult cuDeviceGet(CudaDevice *device, int ordinal) {
  BEGIN_CALL(NEEDS_INIT);
  *device = ordinal;
  return device_level_of(ordinal) ? CUDA_OK : CUDA_INVALID_DEVICE;
}

CudaResult cuDeviceGetName(char *name, int length, CudaDevice device) {
  BEGIN_CALL(NEEDS_INIT);
  snprintf(name, (size_t)length, "stand-in for sm_%d", device_level_of(device));
  return device_level_of(device) ? CUDA_OK : CUDA_INVALID_DEVICE;
}

CudaResult cuDeviceGetAttribute(int *value, CudaEnum attribute, CudaDevice device) {
  BEGIN_CALL(NEEDS_INIT);
  int level = device_level_of(device);
  if (!level)
    return CUDA_INVALID_DEVICE;
  enum { PROCESSORS = 3 }; // few, so that a persistent kernel's blocks take several tiles
  if (attribute != CUDA_LEVEL_MAJOR && attribute != CUDA_LEVEL_MINOR &&
      attribute != CUDA_PROCESSORS)
    return CUDA_INVALID_VALUE;
  *value = attribute == CUDA_PROCESSORS    ? PROCESSORS
           : attribute == CUDA_LEVEL_MAJOR ? level / 10
                                           : level % 10;
  return CUDA_OK;
}

static void start(CudaContext context, CudaDevice device) {
  *context = (struct CUctx_st){.id = ++latest_id, .device = device, .arena = arena_create()};
  context->default_stream = stream_create(context);
}

static void destroy(CudaContext context) {
  context_finish(context);
  memory_release_all(context);
  arena_destroy(context->arena);
  *context = (struct CUctx_st){0};
}

CudaResult cuDevicePrimaryCtxRetain(CudaContext *context, CudaDevice device) {
  BEGIN_CALL(NEEDS_INIT);
  if (!device_level_of(device))
    return CUDA_INVALID_DEVICE;
  *context = &contexts[device];
  if (!contexts[device].id)
    start(*context, device);
  return CUDA_OK;
}

CudaResult cuDevicePrimaryCtxReset_v2(CudaDevice device) {
  BEGIN_CALL(NEEDS_INIT);
  if (!device_level_of(device))
    return CUDA_INVALID_DEVICE;
  if (contexts[device].id)
    destroy(&contexts[device]);
  return CUDA_OK;
}

CudaResult cuCtxCreate_v4(CudaContext *context, struct CUctxCreateParams_st *options,
                          unsigned flags, CudaDevice device) {
  BEGIN_CALL(NEEDS_INIT);
  if (options || flags)
    return CUDA_INVALID_VALUE;
  if (!device_level_of(device))
    return CUDA_INVALID_DEVICE;
  for (int i = STAND_IN_MOST_DEVICES; i < MOST_CONTEXTS; i++)
    if (!contexts[i].id) {
      *context = current = &contexts[i];
      start(current, device);
      return CUDA_OK;
    }
  return CUDA_OUT_OF_MEMORY;
}

CudaResult cuCtxDestroy_v2(CudaContext context) {
  BEGIN_CALL(NEEDS_INIT);
  if (!context || !context->id || context < contexts + STAND_IN_MOST_DEVICES)
    return CUDA_INVALID_CONTEXT;
  destroy(context);
  current = current == context ? NULL : current;
  return CUDA_OK;
}

CudaResult cuCtxGetCurrent(CudaContext *context) {
  BEGIN_CALL(NEEDS_INIT);
  *context = current;
  return CUDA_OK;
}

CudaResult cuCtxSetCurrent(CudaContext context) {
  BEGIN_CALL(NEEDS_INIT);
  current = context;
  return CUDA_OK;
}

CudaResult cuCtxGetId(CudaContext context, CudaId *id) {
  BEGIN_CALL(context ? NEEDS_INIT : NEEDS_CONTEXT);
  *id = (context ? context : current)->id;
  return *id ? CUDA_OK : CUDA_CONTEXT_DESTROYED;
}

CudaResult cuCtxGetDevice(CudaDevice *device) {
  BEGIN_CALL(NEEDS_CONTEXT);
  *device = current->device;
  return CUDA_OK;
}

void stand_in_use_gpu(int level) {
  static CudaContext previous;
  if (previous)
    cuCtxDestroy_v2(previous);
  stand_in_settings()->levels[0] = level;
  cuInit(0);
  previous = NULL;
  cuCtxCreate_v4(&previous, NULL, 0, 0);
  assert(previous);
}

const char *stand_in_fault(void) {
  return current ? current->fault : NULL;
}
