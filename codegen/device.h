// Calls a GPU unit on arrays in the host's memory.
#ifndef KILN_CODEGEN_DEVICE_H
#define KILN_CODEGEN_DEVICE_H

#include "codegen/jit.h"

// The level of the GPU that this thread would use, or minus a status.
int device_level(void);

// Copies of a call's tensors on the device. Each is aligned as its original is.
typedef struct Mirror Mirror;

// `bytes` has the size of each tensor, by parameter. The copies last as long as the arena, and have
// no contents yet. These three return a status, and only the last waits for the stream.
int mirror_create(Arena *arena, const Function *function, const Argument *arguments,
                  const size_t *bytes, const kiln_context *context, Mirror **mirror);
int mirror_upload(const Mirror *mirror, bool only_inouts);
int mirror_download(const Mirror *mirror); // what is written

const Argument *mirror_arguments(const Mirror *mirror);

// As `jit_call`, but on a mirror of the tensors. This waits for the stream, so the status also
// tells of a bad index.
int device_call(const Jit *jit, const Unit *unit, const Argument *arguments, const size_t *bytes,
                const kiln_context *context);

// Waits for the default stream, and returns any fault of its kernels.
int device_wait(void);

// The best time of a copy of this many bytes within the device, by `clock`; NaN if it fails.
double device_copy_seconds(size_t bytes, double (*clock)(void), double seconds);

// NVIDIA's name for what a context's `cuda_error` received, or NULL if it has none.
const char *device_error_name(int32_t error);

#endif
