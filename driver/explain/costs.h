// What a kernel moves and computes, as expressions over the dimensions. The length of an axis `k`
// whose range varies stands in them as the symbol `mean_length_k`.
#ifndef KILN_DRIVER_EXPLAIN_COSTS_H
#define KILN_DRIVER_EXPLAIN_COSTS_H

#include "ir/schedule/schedule.h"

// Bytes count once however often they are touched. Where data decides, this is the most it can be.
typedef struct Traffic {
  Tensors buffers;
  const Index *bytes;
} Traffic;

typedef struct Costs {
  Traffic reads, writes;
  const Index *operations; // on data, once functions are expanded; `fma` is two
} Costs;

Costs kernel_costs(const Kernel *kernel);
const Index *tensor_bytes(const Tensor *tensor);

#endif
