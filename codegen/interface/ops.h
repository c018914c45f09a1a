// A library's functions, gathered by the op that they are of.
#ifndef KILN_CODEGEN_INTERFACE_OPS_H
#define KILN_CODEGEN_INTERFACE_OPS_H

#include "codegen/triple.h"
#include "ir/support/files.h"
#include "ir/unit.h"

// An op has a unit for each combination of its generics, and for each kind of device.
typedef struct OpUnits {
  const char *name;
  Units units;
} OpUnits;

typedef LIST(OpUnits *) Ops;

// In the order in which they first appear.
Ops ops_of(Arena *arena, Units units);

bool units_have_gpu(Units units);

// The value of a generic that is an integer and not a type.
bool generic_as_integer(Generic generic, int64_t *value);

// Whether an axis of a tensor stands for the axes of `...`, and not just for their product.
bool axis_is_ellipsis(const Function *function, const Param *param, int axis);

// What a library shows its users. Its units need not be lowered.
typedef struct Interface {
  const char *name;
  const Triple *triple;
  Targets targets;
  Units units;
  const MemoryFile *weights; // the file of its consts, or NULL
  bool is_plain;             // it has no runtime, and so no DLPack entries
} Interface;

#endif
