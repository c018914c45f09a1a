// Kernels that LLVM compiles apart from the rest of their units, each in a module of its own. So
// they can be compiled side by side, and cached one by one.
#ifndef KILN_CODEGEN_PARTITIONS_H
#define KILN_CODEGEN_PARTITIONS_H

#include "ir/loop/loop.h"

typedef struct Partition {
  Module module; // a kernel that is launched, after the routines that it calls
  int size;      // in instructions
  Text code;     // for the caller to fill in; its routines have no names there
} Partition;

typedef struct Partitions {
  Partition *items; // the largest first
  int count, capacity;
  Map homes; // from each routine that the rest does not need, to a partition that has it
} Partitions;

// Of lowered units. A GPU's kernels are always apart. A CPU's are if the code is to be an object,
// which `merge_objects` can put together, and if there is enough of it.
Partitions find_partitions(Arena *arena, Units units, bool is_object);

const Routine *partition_kernel(const Partition *partition);

#endif
