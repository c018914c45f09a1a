// Compiles one function for one shape, through the cache, and loads it into this process.
#ifndef KILN_DRIVER_JIT_KERNEL_H
#define KILN_DRIVER_JIT_KERNEL_H

#include <stdatomic.h>

#include "codegen/jit.h"
#include "driver/jit/pins.h"
#include "driver/pipeline.h"
#include "driver/weights/store.h"

// Starts the symbols of kernels.
#define JIT_LIBRARY "jit"

// What kernels are made from. Compiling changes nothing that it leads to.
typedef struct Recipe {
  const Pipeline *pipeline; // that read the unit, with its VFS sealed
  const Unit *unit;
  const char *name; // of the function
  WeightStore *consts;
} Recipe;

typedef struct Compiled {
  int status; // unless this is KILN_OK there is no code, and the arguments are to blame
  bool is_pinned;
  Jit *code;
  JitEntries entries;
} Compiled;

typedef struct JitKernel {
  JitEntries entries;
  _Atomic int64_t calls;
} JitKernel;

// `words` are the arguments of a call that has these pins. Fails if there can be no kernel for it.
Compiled kernel_compile(const Recipe *recipe, Pins pins, const uint64_t *words,
                        Diagnostics *diagnostics);

// Hands the code over to the arena.
JitKernel *kernel_keep(Arena *arena, const Compiled *compiled);

#endif
