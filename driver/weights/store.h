// The elements of the consts that compiled code reads. A store computes each derived const once,
// however many functions or kernels have it. Any number of threads may share one.
#ifndef KILN_DRIVER_WEIGHTS_STORE_H
#define KILN_DRIVER_WEIGHTS_STORE_H

#include "codegen/jit.h"
#include "driver/pipeline.h"
#include "driver/weights/uses.h"

typedef struct WeightStore WeightStore;

// It lasts as long as the arena.
WeightStore *weight_store_create(Arena *arena);

typedef struct Weight {
  int number;
  Array elements;
  const char *digest; // of those
} Weight;

typedef LIST(Weight) Weights;

// For a library. Most of what is large goes to temporary files.
Weights store_weights(WeightStore *store, Pipeline *pipeline, const Function *function,
                      const ConstUses *uses);

// For code in this process, of the unit at this position in its module. They need nothing of the
// function afterwards, and are copied to each GPU once.
void store_add_jit_consts(WeightStore *store, Pipeline *pipeline, const Function *function,
                          const ConstUses *uses, int position, JitConsts *consts);

#endif
