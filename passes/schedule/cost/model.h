// What the parts of the cost model share: a tree of loops in numbers.
#ifndef KILN_PASSES_SCHEDULE_COST_MODEL_H
#define KILN_PASSES_SCHEDULE_COST_MODEL_H

#include "passes/schedule/cost/cost.h"

// So many pieces of an axis have this size.
typedef struct CostPiece {
  double size, count;
} CostPiece;

// The bytes of each cache that a tensor takes up.
typedef struct Occupancy {
  const void *memory;
  double bytes[CACHE_LEVELS];
} Occupancy;

// A nest at the typical sizes. The root has one trip.
typedef struct CostLoop {
  const Nest *nest;
  struct CostLoop *outer;
  int depth;
  LIST(CostPiece) pieces;      // of the axis's whole extent, the largest first
  double range;                // that it cuts, at its largest
  double trips, runs;          // of its body: the mean each time that it is entered, and the total
  LIST(Occupancy) occupancies; // in one trip
  double misses[CACHE_LEVELS]; // the share of what one trip touches that is gone by the next
} CostLoop;

// A load or a store.
typedef struct CostReference {
  const Tensor *tensor;
  const Index *const *subscripts; // one for a buffer
  int rank;
  bool is_store;
} CostReference;

// Stages that are side by side in one loop, and so make one basic block.
typedef struct CostBlock {
  CostLoop *loop;
  Stages stages;
  LIST(CostReference) references; // those that go to memory
  double core_cycles;
  double near_cycles, far_cycles; // for the misses of the first cache, and of the others
} CostBlock;

typedef struct CostModel {
  Arena *arena;
  const Target *target;
  const Nest *root;
  const CostLoop *context; // if only part of a kernel is priced, the loop around it
  LIST(CostBlock) blocks;
} CostModel;

// The nearest loop over `axis` that is `loop` or around it, or NULL.
const CostLoop *loop_over(const CostLoop *loop, const Var *axis);

// A pack of a const is made at compile time, and is then a buffer.
bool is_packed_ahead(const Compute *compute);

// Sets a block's `core_cycles`, and lists its references.
void price_instructions(const CostModel *model, CostBlock *block);

// Sets the cycles for the misses of all blocks.
void price_traffic(CostModel *model);

#endif
