// What generated code calls. The runtime is compiled with kiln and copied into every library. Its
// symbols are hidden and weak, so that the libraries in one program share one thread pool and one
// fault word, even if they are of different releases.
//
// The linker takes each symbol from the first copy that has it, so any function that is not static
// may be called from, or may call, that of another release. Hence the rule: a symbol keeps its
// signature, its meaning and the layouts of what it reads, and is mended under the same name. To
// change one of those, add a function, or raise the number of all the symbols that share the
// layout, as DLPACK_SYMBOL has. Functions that share static variables are added or raised together.
#ifndef KILN_RUNTIME_RUNTIME_H
#define KILN_RUNTIME_RUNTIME_H

#include "kiln/runtime.h"

#define RUNTIME_SYMBOL(name) kiln_rt1_##name
#define RUNTIME_PREFIX "kiln_rt1_"

enum { RUNTIME_ALIGNMENT = 64 };

// Runs the items [begin, end) of a kernel and returns a status.
typedef int32_t RuntimeTask(const void *arguments, int64_t begin, int64_t end, void *scratch);

// The level of its architecture that the CPU has and the operating system has enabled.
int32_t RUNTIME_SYMBOL(cpu_level)(void);

// The most workers that a call with this context uses, at least 1. It never changes for a context.
int64_t RUNTIME_SYMBOL(workers)(const kiln_context *context);

// Runs the items [0, count) once each and returns 0, or a task's failure. `work` is the estimated
// cycles for all of them, which decides how many workers are worth waking. Worker w of
// `workers(context)` is given `scratch + w * scratch_size`.
int32_t RUNTIME_SYMBOL(launch)(const kiln_context *context, RuntimeTask *task,
                               const void *arguments, int64_t count, int64_t work, char *scratch,
                               int64_t scratch_size);

// Finds `size` bytes at RUNTIME_ALIGNMENT, and returns a status. A caller's workspace must have
// `size + RUNTIME_ALIGNMENT` bytes, unless `size` is 0. Each success is followed by one release.
int32_t RUNTIME_SYMBOL(acquire)(const kiln_context *context, int64_t size, char **memory);
void RUNTIME_SYMBOL(release)(const kiln_context *context, char *memory);

// Generated code has one of these for each const.
typedef struct RuntimeConst {
  const void *bytes;
  int64_t size;
  void *copies; // on devices; the runtime's own, and NULL at first
} RuntimeConst;

// Code calls this before it reads a RuntimeConst. It does nothing, and a library with a file of
// weights links a function of its own in its place.
int32_t RUNTIME_SYMBOL(load_weights)(void);

#endif
