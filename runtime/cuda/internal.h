// What the files of the GPU runtime share. They are an object apart from the rest of the runtime.
#ifndef KILN_RUNTIME_CUDA_INTERNAL_H
#define KILN_RUNTIME_CUDA_INTERNAL_H

#include "runtime/cuda.h"
#include "runtime/cuda/api.h"
#include "runtime/system.h"

#define CUDA_POINTER(symbol, ...) CudaResult (*(symbol))(__VA_ARGS__);
typedef struct CudaDriver {
  CUDA_FUNCTIONS(CUDA_POINTER)
} CudaDriver;

// What the runtime keeps for one CUDA context. A context's handle may come back as another's after
// it is destroyed, but its id never does. Nothing says when that happens, so homes are never freed.
typedef struct CudaHome {
  struct CudaHome *next;
  CudaId id;
  CudaDevice device;
  int32_t level;
  _Atomic int32_t *status; // host memory that kernels can write, at the same address
  _Atomic(CudaPool) pool;  // NULL until scratch is needed
} CudaHome;

// One call into the runtime.
typedef struct CudaCall {
  const kiln_context *context;
  const CudaDriver *driver;
  CudaStream stream;
  CudaHome *home; // NULL if entering failed
} CudaCall;

// Opens the driver once, and gives its functions; NULL if there is none that has them all. `result`
// is what came of starting it.
const CudaDriver *RUNTIME_SYMBOL(cuda_driver)(CudaResult *result);

// The status for a result of the driver. A failure is also stored where the context asks for it.
int32_t RUNTIME_SYMBOL(cuda_outcome)(const kiln_context *context, CudaResult result);

// Fills in a call, and returns a status. A thread without a current CUDA context is given one.
int32_t RUNTIME_SYMBOL(cuda_enter)(const kiln_context *context, CudaCall *call);

// Does work that is needed once, on one thread at a time, and in a way that is legal while a stream
// is captured: it takes effect at once, and is no part of the graph.
typedef CudaResult CudaSetup(CudaCall *call, void *state);
CudaResult RUNTIME_SYMBOL(cuda_set_up)(CudaCall *call, CudaSetup *setup, void *state);

// While any thread captures a stream, the driver by default refuses all threads the calls that a
// graph could miss. Between these two it allows this thread them.
static inline CudaEnum cuda_relax(const CudaCall *call) {
  CudaEnum mode = CUDA_CAPTURE_RELAXED;
  call->driver->cuThreadExchangeStreamCaptureMode(&mode);
  return mode;
}

static inline void cuda_restore(const CudaCall *call, CudaEnum mode) {
  call->driver->cuThreadExchangeStreamCaptureMode(&mode);
}

#endif
