// MindSpore's kernel files on their way into the pipeline. MindSpore saves a file each time that it
// meets a kernel, so they come by the folder and repeat one another.
#ifndef KILN_DRIVER_READ_KERNEL_FILES_H
#define KILN_DRIVER_READ_KERNEL_FILES_H

#include "driver/names.h"
#include "frontends/vfs.h"
#include "ir/tensor/function.h"

// A kernel that is well formed but cannot be compiled, and the errors that say why.
typedef struct Refusal {
  const struct KernelGraph *graph;
  Diagnostics reasons;
} Refusal;

typedef LIST(Refusal) Refusals;

// The kernel files in a folder, in the order of their names, or else the path alone. Fails if a
// folder has none.
Names kernel_files_at(Vfs *vfs, Diagnostics *diagnostics, const char *path);

// With `refusals`, a kernel that cannot be compiled is added to them and gives NULL. Without, it
// fails.
Function *kernel_file_read(Diagnostics *diagnostics, const Source *file, Refusals *refusals);

// The kernels that have been read. Start one with an arena in each map.
typedef struct KernelSet {
  Map by_text, by_name;
} KernelSet;

// False if an earlier kernel differs from this one in name at most; that one's doc then tells of
// it. One that has only the name of another gets a number after it.
bool kernel_set_add(KernelSet *set, Function *function);

#endif
