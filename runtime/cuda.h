// What the host code of GPU functions calls. All of it works in the calling thread's current CUDA
// context and on the stream of the kiln context, and only the last two wait for the stream.
#ifndef KILN_RUNTIME_CUDA_H
#define KILN_RUNTIME_CUDA_H

#include "runtime/runtime.h"

// A kernel's parameters, with the address of the status word, fill at most 32,764 bytes.
enum { MOST_KERNEL_WORDS = 4094 };

// Generated code has one of these for each kernel. Each is a module of its own, so that the driver
// compiles only the kernels that run.
typedef struct RuntimeKernel {
  const char *ptx, *name;
  int32_t threads, shared_bytes; // of a block; the shared memory is dynamic
  void *loaded;                  // the runtime's own; NULL at first
} RuntimeKernel;

// The device's level, 80 for sm_80, or minus a status.
int32_t RUNTIME_SYMBOL(cuda_level)(const kiln_context *context);

// Every call of a GPU function starts here. As `cuda_level`, but if a kernel has stored a status by
// now, it clears the word and returns minus that.
int32_t RUNTIME_SYMBOL(cuda_begin)(const kiln_context *context);

// The number of the current CUDA context's device, or minus a status.
int32_t RUNTIME_SYMBOL(cuda_device)(const kiln_context *context);

// Launches at most `blocks` blocks, and none if that is not positive; a kernel strides over its
// grid. Its first parameter is the address of a 32-bit word, where it may store a status. The
// others are in the low bytes of the `count` words.
int32_t RUNTIME_SYMBOL(cuda_launch)(const kiln_context *context, RuntimeKernel *kernel,
                                    int64_t blocks, const uint64_t *words, int32_t count);

// A tensor of halves that TMA copies in boxes of 64 by `box_rows`. All but `buffer` count elements.
enum { TENSOR_MAP_WORDS = 16 };
typedef struct RuntimeTensorMap {
  uint16_t *buffer;
  int64_t offset, box_rows, extents[4], strides[3];
} RuntimeTensorMap;

// As `cuda_launch`, but each of `maps` times TENSOR_MAP_WORDS more words starts with a
// RuntimeTensorMap. They are encoded in place, and become the kernel's last parameter.
int32_t RUNTIME_SYMBOL(cuda_launch_with_maps)(const kiln_context *context, RuntimeKernel *kernel,
                                              int64_t blocks, uint64_t *words, int32_t count,
                                              int32_t maps);

// As `acquire` and `release`, for device memory, in the order of the stream.
int32_t RUNTIME_SYMBOL(cuda_acquire)(const kiln_context *context, int64_t size, char **memory);
void RUNTIME_SYMBOL(cuda_release)(const kiln_context *context, char *memory);

// Finds a const's copy on the device. The first call in a CUDA context makes it, and waits for
// that.
int32_t RUNTIME_SYMBOL(cuda_constant)(const kiln_context *context, RuntimeConst *constant,
                                      char **memory);

// Waits for the stream, then reads and clears the word where kernels store a status.
int32_t RUNTIME_SYMBOL(cuda_status)(const kiln_context *context);

// As `cuda_status`, and copies a number of `size` bytes from the device to `number`.
int32_t RUNTIME_SYMBOL(cuda_read)(const kiln_context *context, const char *memory, int64_t size,
                                  void *number);

#endif
