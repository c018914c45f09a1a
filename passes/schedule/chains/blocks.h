// The loops of a chain's kernel.
#ifndef KILN_PASSES_SCHEDULE_CHAINS_BLOCKS_H
#define KILN_PASSES_SCHEDULE_CHAINS_BLOCKS_H

#include "passes/schedule/chains/chain.h"
#include "passes/schedule/tiling.h"

// How a chain is cut, and what has become of its axes.
typedef struct Blocking {
  const Target *target;
  Axes batch; // the other rows
  const Var *query, *key;
  int64_t queries, keys; // in a block
  int head_copies;       // the keys in a tile of any head
  Tiling lanes;          // along the queries, for every stage
} Blocking;

Blocking choose_blocking(const Chain *chain, const Target *target);

// Gives the kernel a new root, with parallel loops over the batch. Returns the innermost.
Nest *start_items(Kernel *kernel, const Blocking *blocking);

// Adds a loop over blocks of keys, which steps along `axis`, and in it the stages in their order.
void add_sweep(Nest *item, const Blocking *blocking, const Var *axis, int64_t step, Stages stages);

// For stages that have no keys.
void add_row_stages(Nest *item, const Blocking *blocking, Stages stages);

// Lists the kernel's stages as its tree has them.
void finish_items(Kernel *kernel);

// Each plans a kernel if it can, and says whether it did. The first takes a chain with a softmax
// that a running maximum brings down to one sweep (online.c), and the second any chain.
bool plan_online_softmax(Kernel *kernel, const Target *target, MathMode math);
bool plan_chain(Kernel *kernel, const Target *target);

#endif
