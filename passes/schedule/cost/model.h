// What the parts of the cost model share: a tree of loops in numbers.
#ifndef KILN_PASSES_SCHEDULE_COST_MODEL_H
#define KILN_PASSES_SCHEDULE_COST_MODEL_H

#include "passes/schedule/cost/cost.h"

// So many pieces of an axis have this size.
typedef struct Piece {
  double size, count;
} Piece;

// The bytes of each cache that a tensor takes up.
typedef struct Occupancy {
  const void *memory;
  double bytes[CACHE_LEVELS];
} Occupancy;

// A nest at the typical sizes. The root has one trip.
typedef struct Loop {
  const Nest *nest;
  struct Loop *outer;
  int depth;
  LIST(Piece) pieces;          // of the axis's whole extent, the largest first
  double range;                // that it cuts, at its largest
  double trips, runs;          // of its body: the mean each time that it is entered, and the total
  LIST(Occupancy) occupancies; // in one trip
  double misses[CACHE_LEVELS]; // the share of what one trip touches that is gone by the next
} Loop;

// A load or a store.
typedef struct Reference {
  const Tensor *tensor;
  const Index *const *subscripts; // one for a buffer
  int rank;
  bool is_store;
} Reference;

// Stages that are side by side in one loop, and so make one basic block.
typedef struct Block {
  Loop *loop;
  Stages stages;
  LIST(Reference) references; // those that go to memory
  double core_cycles;
  double near_cycles, far_cycles; // for the misses of the first cache, and of the others
} Block;

typedef struct Model {
  Arena *arena;
  const Target *target;
  const Nest *root;
  const Loop *context; // if only part of a kernel is priced, the loop around it
  LIST(Block) blocks;
} Model;

// The nearest loop over `axis` that is `loop` or around it, or NULL.
const Loop *loop_over(const Loop *loop, const Var *axis);

// A pack of a const is made at compile time, and is then a buffer.
bool is_packed_ahead(const Compute *compute);

// Sets a block's `core_cycles`, and lists its references.
void price_instructions(const Model *model, Block *block);

// Sets the cycles for the misses of all blocks.
void price_traffic(Model *model);

#endif
