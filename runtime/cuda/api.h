// The part of NVIDIA's driver API that kiln uses, so that building needs no CUDA toolkit. The types
// are compatible with those of cuda.h, and the tests hold them to it.
#ifndef KILN_RUNTIME_CUDA_API_H
#define KILN_RUNTIME_CUDA_API_H

#include <stddef.h>
#include <stdint.h>

typedef unsigned CudaResult;
typedef unsigned CudaEnum;
typedef int CudaDevice;
typedef unsigned long long CudaAddress, CudaId;
typedef struct CUctx_st *CudaContext;
typedef struct CUmod_st *CudaModule;
typedef struct CUfunc_st *CudaFunction;
typedef struct CUstream_st *CudaStream;
typedef struct CUmemPoolHandle_st *CudaPool;
struct CUmemPoolProps_st;
struct CUtensorMap_st;

// What a `struct CUmemPoolProps_st` holds.
typedef struct CudaPoolProperties {
  CudaEnum allocation_type, handle_types, location_type;
  CudaDevice device;
  uint64_t zeros[9];
} CudaPoolProperties;

// X(our name, NVIDIA's name, value)
#define CUDA_CONSTANTS(X)                                                                          \
  X(CUDA_OK, CUDA_SUCCESS, 0)                                                                      \
  X(CUDA_INVALID_VALUE, CUDA_ERROR_INVALID_VALUE, 1)                                               \
  X(CUDA_OUT_OF_MEMORY, CUDA_ERROR_OUT_OF_MEMORY, 2)                                               \
  X(CUDA_STUB_LIBRARY, CUDA_ERROR_STUB_LIBRARY, 34)                                                \
  X(CUDA_NO_DEVICE, CUDA_ERROR_NO_DEVICE, 100)                                                     \
  X(CUDA_NO_BINARY, CUDA_ERROR_NO_BINARY_FOR_GPU, 209)                                             \
  X(CUDA_NO_COMPILER, CUDA_ERROR_JIT_COMPILER_NOT_FOUND, 221)                                      \
  X(CUDA_PTX_TOO_NEW, CUDA_ERROR_UNSUPPORTED_PTX_VERSION, 222)                                     \
  X(CUDA_DRIVER_MISMATCH, CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, 803)                                  \
  X(CUDA_CAPTURE_UNSUPPORTED, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, 900)                          \
  X(CUDA_LEVEL_MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)                            \
  X(CUDA_LEVEL_MINOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)                            \
  X(CUDA_PROCESSORS, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)                                 \
  X(CUDA_MAP_OF_HALVES, CU_TENSOR_MAP_DATA_TYPE_UINT16, 1)                                         \
  X(CUDA_MAP_SWIZZLE_128, CU_TENSOR_MAP_SWIZZLE_128B, 3)                                           \
  X(CUDA_MAP_FETCH_128, CU_TENSOR_MAP_L2_PROMOTION_L2_128B, 2)                                     \
  X(CUDA_MOST_DYNAMIC_SHARED, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8)                  \
  X(CUDA_CAPTURE_RELAXED, CU_STREAM_CAPTURE_MODE_RELAXED, 2)                                       \
  X(CUDA_NOT_CAPTURING, CU_STREAM_CAPTURE_STATUS_NONE, 0)                                          \
  X(CUDA_NON_BLOCKING, CU_STREAM_NON_BLOCKING, 1)                                                  \
  X(CUDA_HOST_MAPPED, CU_MEMHOSTALLOC_DEVICEMAP, 2)                                                \
  X(CUDA_POOL_PINNED, CU_MEM_ALLOCATION_TYPE_PINNED, 1)                                            \
  X(CUDA_POOL_ON_DEVICE, CU_MEM_LOCATION_TYPE_DEVICE, 1)                                           \
  X(CUDA_POOL_KEPT_BYTES, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, 4)

#define CUDA_ENUMERATOR(name, theirs, value) name = (value),
enum { CUDA_CONSTANTS(CUDA_ENUMERATOR) };

// Handles up to this one stand for a default stream of whichever context is current.
enum { CUDA_LAST_DEFAULT_STREAM = 2 };

// X(symbol, parameters...). Each returns a CudaResult. The newest is cuCtxGetId, of CUDA 12.0.
#define CUDA_FUNCTIONS(X)                                                                          \
  X(cuInit, unsigned flags)                                                                        \
  X(cuGetErrorName, CudaResult result, const char **name)                                          \
  X(cuDeviceGet, CudaDevice *device, int ordinal)                                                  \
  X(cuDeviceGetAttribute, int *value, CudaEnum attribute, CudaDevice device)                       \
  X(cuDevicePrimaryCtxRetain, CudaContext *context, CudaDevice device)                             \
  X(cuCtxGetCurrent, CudaContext *context)                                                         \
  X(cuCtxSetCurrent, CudaContext context)                                                          \
  X(cuCtxGetId, CudaContext context, CudaId *id)                                                   \
  X(cuCtxGetDevice, CudaDevice *device)                                                            \
  X(cuThreadExchangeStreamCaptureMode, CudaEnum *mode)                                             \
  X(cuStreamCreate, CudaStream *stream, unsigned flags)                                            \
  X(cuStreamDestroy_v2, CudaStream stream)                                                         \
  X(cuStreamGetCtx, CudaStream stream, CudaContext *context)                                       \
  X(cuStreamIsCapturing, CudaStream stream, CudaEnum *status)                                      \
  X(cuStreamSynchronize, CudaStream stream)                                                        \
  X(cuModuleLoadData, CudaModule *module, const void *image)                                       \
  X(cuModuleUnload, CudaModule module)                                                             \
  X(cuModuleGetFunction, CudaFunction *function, CudaModule module, const char *name)              \
  X(cuFuncSetAttribute, CudaFunction function, CudaEnum attribute, int value)                      \
  X(cuLaunchKernel, CudaFunction function, unsigned blocks, unsigned blocks_y, unsigned blocks_z,  \
    unsigned threads, unsigned threads_y, unsigned threads_z, unsigned shared_bytes,               \
    CudaStream stream, void **parameters, void **extra)                                            \
  X(cuMemHostAlloc, void **memory, size_t size, unsigned flags)                                    \
  X(cuMemPoolCreate, CudaPool *pool, const struct CUmemPoolProps_st *properties)                   \
  X(cuMemPoolSetAttribute, CudaPool pool, CudaEnum attribute, void *value)                         \
  X(cuMemAllocFromPoolAsync, CudaAddress *address, size_t size, CudaPool pool, CudaStream stream)  \
  X(cuMemFreeAsync, CudaAddress address, CudaStream stream)                                        \
  X(cuMemAlloc_v2, CudaAddress *address, size_t size)                                              \
  X(cuMemFree_v2, CudaAddress address)                                                             \
  X(cuMemcpyHtoDAsync_v2, CudaAddress to, const void *from, size_t size, CudaStream stream)        \
  X(cuMemcpyDtoHAsync_v2, void *to, CudaAddress from, size_t size, CudaStream stream)              \
  X(cuMemcpyDtoDAsync_v2, CudaAddress to, CudaAddress from, size_t size, CudaStream stream)

// A library may get the table of those from another release, whose own ends at
// cuMemcpyDtoHAsync_v2. So it looks up later ones itself.
#define CUDA_LATER_FUNCTIONS(X)                                                                    \
  X(cuTensorMapEncodeTiled, struct CUtensorMap_st *map, CudaEnum type, uint32_t rank,              \
    void *address, const uint64_t *extents, const uint64_t *strides, const uint32_t *box,          \
    const uint32_t *steps, CudaEnum interleave, CudaEnum swizzle, CudaEnum promotion,              \
    CudaEnum fill)

#endif
