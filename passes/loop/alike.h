// Lowers each distinct kernel of a variant once.
#ifndef KILN_PASSES_LOOP_ALIKE_H
#define KILN_PASSES_LOOP_ALIKE_H

#include "passes/loop/lowering.h"

// Equal for two kernels without loops only if the planners would treat them alike.
const char *kernel_key(const Kernel *kernel, const Target *target);

// As `lower_kernel`. But if `originals`, which starts empty, has a kernel that differs only in its
// buffers, the task has that one's routine, under its name.
Task lower_kernel_once(Map *originals, Kernel *kernel, const char *name, const Target *target);

#endif
