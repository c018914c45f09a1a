// The part of NVIDIA's driver API that the stand-in has beyond what the runtime uses.
#ifndef KILN_TESTS_CUDA_DRIVER_API_H
#define KILN_TESTS_CUDA_DRIVER_API_H

#include "runtime/cuda/api.h"

typedef struct CUgraph_st *CudaGraph;
typedef struct CUgraphExec_st *CudaGraphExec;
typedef struct CUevent_st *CudaEvent;
struct CUctxCreateParams_st;

#define STAND_IN_CONSTANTS(X)                                                                      \
  X(CUDA_NOT_INITIALIZED, CUDA_ERROR_NOT_INITIALIZED, 3)                                           \
  X(CUDA_INVALID_DEVICE, CUDA_ERROR_INVALID_DEVICE, 101)                                           \
  X(CUDA_INVALID_CONTEXT, CUDA_ERROR_INVALID_CONTEXT, 201)                                         \
  X(CUDA_INVALID_PTX, CUDA_ERROR_INVALID_PTX, 218)                                                 \
  X(CUDA_INVALID_HANDLE, CUDA_ERROR_INVALID_HANDLE, 400)                                           \
  X(CUDA_ILLEGAL_STATE, CUDA_ERROR_ILLEGAL_STATE, 401)                                             \
  X(CUDA_NOT_FOUND, CUDA_ERROR_NOT_FOUND, 500)                                                     \
  X(CUDA_NOT_READY, CUDA_ERROR_NOT_READY, 600)                                                     \
  X(CUDA_CONTEXT_DESTROYED, CUDA_ERROR_CONTEXT_IS_DESTROYED, 709)                                  \
  X(CUDA_LAUNCH_FAILED, CUDA_ERROR_LAUNCH_FAILED, 719)                                             \
  X(CUDA_CAPTURE_INVALIDATED, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, 901)                          \
  X(CUDA_CAPTURE_IMPLICIT, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, 906)                                \
  X(CUDA_CAPTURE_GLOBAL, CU_STREAM_CAPTURE_MODE_GLOBAL, 0)                                         \
  X(CUDA_CAPTURING, CU_STREAM_CAPTURE_STATUS_ACTIVE, 1)                                            \
  X(CUDA_CAPTURE_SPOILT, CU_STREAM_CAPTURE_STATUS_INVALIDATED, 2)

enum { STAND_IN_CONSTANTS(CUDA_ENUMERATOR) };

#define STAND_IN_FUNCTIONS(X)                                                                      \
  X(cuDeviceGetName, char *name, int length, CudaDevice device)                                    \
  X(cuDevicePrimaryCtxReset_v2, CudaDevice device)                                                 \
  X(cuCtxCreate_v4, CudaContext *context, struct CUctxCreateParams_st *options, unsigned flags,    \
    CudaDevice device)                                                                             \
  X(cuCtxDestroy_v2, CudaContext context)                                                          \
  X(cuStreamQuery, CudaStream stream)                                                              \
  X(cuStreamBeginCapture_v2, CudaStream stream, CudaEnum mode)                                     \
  X(cuStreamEndCapture, CudaStream stream, CudaGraph *graph)                                       \
  X(cuGraphInstantiateWithFlags, CudaGraphExec *exec, CudaGraph graph, unsigned long long flags)   \
  X(cuGraphLaunch, CudaGraphExec exec, CudaStream stream)                                          \
  X(cuEventCreate, CudaEvent *event, unsigned flags)                                               \
  X(cuEventRecord, CudaEvent event, CudaStream stream)                                             \
  X(cuEventElapsedTime_v2, float *milliseconds, CudaEvent start, CudaEvent end)

#endif
