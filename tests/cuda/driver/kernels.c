// Modules and launches, on the emulator.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/cuda/driver/state.h"

enum {
  KIB = 1024,
  DEFAULT_SHARED_BYTES = 48 * KIB,
  MOST_THREADS = 1024,
  MOST_PARAMETER_BYTES = 4096,
  MOST_PARAMETER_BYTES_FROM_PTX_81 = 32764
};

struct CUmod_st {
  Owner owner; // with no id once it is unloaded
  const PtxModule *ptx;
};

struct CUfunc_st {
  CudaModule module;
  const PtxEntry *entry;
  int most_dynamic_bytes;
};

// Each parameter starts a word of its own, and only the last may be longer.
typedef struct Launch {
  const PtxEntry *entry;
  uint32_t blocks, threads, shared_bytes;
  uint64_t words[];
} Launch;

static int most_shared_bytes(int level) {
  if (level < 80)
    return 64 * KIB;
  if (level == 80 || level == 87)
    return 163 * KIB;
  return level < 90 || level >= 120 ? 99 * KIB : 227 * KIB;
}

CudaResult cuModuleLoadData(CudaModule *module, const void *image) {
  BEGIN_CALL(NEEDS_NO_CAPTURE);
  const PtxModule *ptx = ptx_parse(current_context()->arena, image);
  if (ptx->error) {
    fprintf(stderr, "stand-in driver: %s\n", ptx->error);
    return CUDA_INVALID_PTX;
  }
  if (ptx->version > stand_in_settings()->newest_ptx)
    return CUDA_PTX_TOO_NEW;
  int level = device_level_of(current_context()->device);
  if (ptx->target > level || (ptx->is_exact && ptx->target != level))
    return CUDA_INVALID_PTX;
  *module = NEW(lasting_arena(), struct CUmod_st);
  **module = (struct CUmod_st){current_owner(), ptx};
  return CUDA_OK;
}

CudaResult cuModuleUnload(CudaModule module) {
  BEGIN_CALL(NEEDS_NO_CAPTURE);
  if (!is_current(module->owner))
    return CUDA_INVALID_HANDLE;
  module->owner.id = 0;
  return CUDA_OK;
}

CudaResult cuModuleGetFunction(CudaFunction *function, CudaModule module, const char *name) {
  BEGIN_CALL(NEEDS_NO_CAPTURE);
  if (!is_current(module->owner))
    return CUDA_INVALID_HANDLE;
  const PtxEntry *entry = ptx_find_entry(module->ptx, name);
  if (!entry)
    return CUDA_NOT_FOUND;
  *function = NEW(lasting_arena(), struct CUfunc_st);
  **function = (struct CUfunc_st){module, entry, DEFAULT_SHARED_BYTES - entry->static_shared_bytes};
  return CUDA_OK;
}

CudaResult cuFuncSetAttribute(CudaFunction function, CudaEnum attribute, int value) {
  BEGIN_CALL(NEEDS_HEALTH);
  if (!is_current(function->module->owner))
    return CUDA_INVALID_HANDLE;
  int most = most_shared_bytes(device_level_of(current_context()->device));
  if (attribute != CUDA_MOST_DYNAMIC_SHARED || value < 0 ||
      value > most - function->entry->static_shared_bytes)
    return CUDA_INVALID_VALUE;
  function->most_dynamic_bytes = value;
  return CUDA_OK;
}

static void run_launch(CudaContext context, void *state) {
  Launch *launch = state;
  StandInSettings *settings = stand_in_settings();
  const PtxEntry *entry = launch->entry;
  Arena *arena = arena_create();
  void **parameters = NEW_ARRAY(arena, void *, entry->parameter_count);
  for (int i = 0; i < entry->parameter_count; i++)
    parameters[i] = &launch->words[i];
  PtxLaunch emulated = {.blocks = launch->blocks,
                        .threads = launch->threads,
                        .dynamic_shared_bytes = launch->shared_bytes,
                        .parameters = parameters,
                        .find_range = memory_open,
                        .memory = context,
                        .order = settings->order,
                        .seed = settings->seed++,
                        .max_blocks = settings->max_blocks};
  StandInLaunch report = {entry->name, launch->blocks, launch->threads, launch->shared_bytes, {0}};
  const char *fault = ptx_launch(arena, entry, &emulated, &report.counts);
  if (fault)
    context_fault(context, fault);
  else if (settings->on_launch)
    settings->on_launch(settings->user, &report);
  arena_destroy(arena);
}

static bool may_launch(CudaFunction function, unsigned blocks, unsigned threads,
                       unsigned shared_bytes) {
  const PtxEntry *entry = function->entry;
  int bytes = 0;
  for (int i = 0; i < entry->parameter_count; i++) {
    int size = entry->parameter_bytes[i];
    int alignment = size > (int)sizeof(uint64_t) ? 64 : size;
    if (size > (int)sizeof(uint64_t) && i + 1 < entry->parameter_count)
      return false;
    bytes = (bytes + alignment - 1) / alignment * alignment + size;
  }
  int room = function->module->ptx->version >= 81 ? MOST_PARAMETER_BYTES_FROM_PTX_81
                                                  : MOST_PARAMETER_BYTES;
  return bytes <= room && blocks && blocks <= INT32_MAX && threads &&
         threads <= (unsigned)(entry->max_threads ? entry->max_threads : MOST_THREADS) &&
         (!entry->required_threads || threads == (unsigned)entry->required_threads) &&
         shared_bytes <= (unsigned)function->most_dynamic_bytes;
}

CudaResult cuLaunchKernel(CudaFunction function, unsigned blocks, unsigned blocks_y,
                          unsigned blocks_z, unsigned threads, unsigned threads_y,
                          unsigned threads_z, unsigned shared_bytes, CudaStream stream,
                          void **parameters, void **extra) {
  BEGIN_CALL(NEEDS_HEALTH);
  if (!function || !is_current(function->module->owner))
    return CUDA_INVALID_HANDLE;
  if (blocks_y != 1 || blocks_z != 1 || threads_y != 1 || threads_z != 1 || extra ||
      !may_launch(function, blocks, threads, shared_bytes))
    return CUDA_INVALID_VALUE;
  const PtxEntry *entry = function->entry;
  size_t size = sizeof(Launch) + sizeof(uint64_t) * (size_t)entry->parameter_count;
  size += entry->parameter_count ? (size_t)entry->parameter_bytes[entry->parameter_count - 1] : 0;
  Launch *launch = calloc(1, size);
  if (!launch)
    return CUDA_OUT_OF_MEMORY;
  *launch = (Launch){entry, blocks, threads, shared_bytes};
  for (int i = 0; i < entry->parameter_count; i++)
    memcpy(&launch->words[i], parameters[i], (size_t)entry->parameter_bytes[i]);
  CudaResult result = stream_push(stream, (Work){run_launch, launch, .state_size = size});
  free(launch);
  return result;
}

// It has the driver's rules, and takes only the kind of map that the emulator models.
CudaResult cuTensorMapEncodeTiled(struct CUtensorMap_st *map, CudaEnum type, uint32_t rank,
                                  void *address, const uint64_t *extents, const uint64_t *strides,
                                  const uint32_t *box, const uint32_t *steps, CudaEnum interleave,
                                  CudaEnum swizzle, CudaEnum promotion, CudaEnum fill) {
  BEGIN_CALL(NEEDS_HEALTH);
  if ((uintptr_t)map % 64 || (uintptr_t)address % 16 || type != CUDA_MAP_OF_HALVES ||
      rank != PTX_MAP_RANK || interleave || swizzle != CUDA_MAP_SWIZZLE_128 || promotion > 3 ||
      fill || box[0] != 64)
    return CUDA_INVALID_VALUE;
  PtxTensorMap made = {.address = (uintptr_t)address, .strides = {sizeof(uint16_t)}};
  for (int i = 0; i < PTX_MAP_RANK; i++) {
    if (!extents[i] || extents[i] > UINT64_C(1) << 32 || !box[i] || box[i] > 256 || steps[i] != 1 ||
        (i && (strides[i - 1] % 16 || strides[i - 1] >> 40)))
      return CUDA_INVALID_VALUE;
    made.extents[i] = extents[i];
    made.box[i] = box[i];
    made.strides[i] = i ? strides[i - 1] : made.strides[0];
  }
  memcpy(map, &made, sizeof made);
  return CUDA_OK;
}
