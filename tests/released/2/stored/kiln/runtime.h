/* The types and statuses of every generated library. Each library's header holds a copy of this
 * text, so programs that call generated code need nothing from kiln. */
#ifndef KILN_RUNTIME_H
#define KILN_RUNTIME_H

/* Rises when a status or a field is added. Of several copies of this text, the first counts. */
#define KILN_RUNTIME_VERSION 3

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uint16_t kiln_f16;
typedef uint16_t kiln_bf16;

/* What a generated function returns. A failure found on entry writes nothing; a later one leaves
 * the written tensors unspecified. */
enum {
  KILN_OK = 0,
  KILN_BAD_SIZE = 1,
  KILN_FAILED_CHECK = 2,
  KILN_NULL_TENSOR = 3,
  KILN_BAD_INDEX = 4,
  KILN_SMALL_WORKSPACE = 5,
  KILN_OUT_OF_MEMORY = 6,
  KILN_UNSUPPORTED_CPU = 7,
  KILN_NO_DRIVER = 8,
  KILN_NO_GPU = 9,
  KILN_UNSUPPORTED_GPU = 10,
  KILN_CUDA_FAILURE = 11,
  /* Only DLPack entries return these. */
  KILN_BAD_ARGUMENTS = 12,
  KILN_BAD_DEVICE = 13,
  KILN_BAD_TYPE = 14,
  KILN_BAD_SHAPE = 15,
  KILN_BAD_STRIDES = 16,
  KILN_OVERLAP = 17,
  /* Only a library with a file of weights returns these. */
  KILN_NO_WEIGHTS = 18,
  KILN_BAD_WEIGHTS = 19
};

static inline const char *kiln_status_message(int32_t status) {
  switch (status) {
  case KILN_OK:
    return "success";
  case KILN_BAD_SIZE:
    return "a size is negative or too large";
  case KILN_FAILED_CHECK:
    return "a check on the sizes or attrs failed";
  case KILN_NULL_TENSOR:
    return "a tensor that has elements is NULL";
  case KILN_BAD_INDEX:
    return "an index is out of range";
  case KILN_SMALL_WORKSPACE:
    return "the workspace is too small";
  case KILN_OUT_OF_MEMORY:
    return "out of memory";
  case KILN_UNSUPPORTED_CPU:
    return "the library has no code for this CPU";
  case KILN_NO_DRIVER:
    return "the NVIDIA driver is missing or too old";
  case KILN_NO_GPU:
    return "there is no NVIDIA GPU";
  case KILN_UNSUPPORTED_GPU:
    return "the library has no code for this GPU";
  case KILN_CUDA_FAILURE:
    return "the NVIDIA driver reported a failure";
  case KILN_BAD_ARGUMENTS:
    return "an argument is missing or unknown, or the arguments fit several functions";
  case KILN_BAD_DEVICE:
    return "the tensors are not all on one device that the call can use";
  case KILN_BAD_TYPE:
    return "a tensor or number has a type that the op does not take";
  case KILN_BAD_SHAPE:
    return "the shapes do not fit the op, or do not decide a dimension";
  case KILN_BAD_STRIDES:
    return "a tensor has strides that the op does not take, or is misaligned";
  case KILN_OVERLAP:
    return "a tensor that is written overlaps another";
  case KILN_NO_WEIGHTS:
    return "the library's file of weights is missing or cannot be read";
  case KILN_BAD_WEIGHTS:
    return "the file of weights is damaged, or belongs to another library or version";
  default:
    return "unknown status";
  }
}

/* How a call may use the machine. Pass NULL for the defaults, or zero a context, set its `size`
 * and fill in what you need. */
typedef struct kiln_context {
  /* sizeof(kiln_context), so that later versions can add fields. */
  size_t size;

  /* The most threads that a call may use; 0 for all the cores that the process may use. */
  int32_t threads;

  /* Replaces the library's thread pool. It must call `task(argument, i)` once for each i in
   * [0, count), in any order and on any threads, and return when all have returned. */
  void (*parallel_for)(void *user, int32_t count, void (*task)(void *argument, int32_t i),
                       void *argument);
  void *user;

  /* Scratch memory of any alignment, at least as large as the function's `_workspace` query says.
   * For a GPU function it is device memory. With NULL the library manages its own. */
  void *workspace;
  size_t workspace_size;

  /* The CUstream or cudaStream_t that a GPU function queues its work on; NULL is the default. */
  void *stream;

  /* Unless NULL, this receives the driver's own CUresult whenever that makes a call fail. */
  int32_t *cuda_error;
} kiln_context;

/* An attr, a dimension or an integer generic, for a DLPack entry. Set one of the two values and
 * leave the other 0. Only a float attr takes a `real`. This never changes, so it may be kept in
 * arrays. */
typedef struct kiln_number {
  const char *name;
  int64_t integer;
  double real;
} kiln_number;

/* An array of pointers to DLTensors. The compiler checks that if dlpack.h was included first. */
#ifdef DLPACK_DLPACK_H_
typedef const DLTensor *const *kiln_tensors;
#else
typedef const void *kiln_tensors;
#endif

#endif
