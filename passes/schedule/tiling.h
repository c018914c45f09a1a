// The innermost tile of some stages: the candidates for it, and the cheapest of those.
#ifndef KILN_PASSES_SCHEDULE_TILING_H
#define KILN_PASSES_SCHEDULE_TILING_H

#include "ir/schedule/choices.h"
#include "passes/schedule/profile.h"

typedef struct Tiling {
  const Var *lane; // NULL for scalar code
  int lanes, vectors;
  const Var *jam; // a second axis, unrolled; may be NULL
  int unroll_factor;
  bool transposes;    // some access is contiguous along `jam` and not along `lane`
  const Var *window;  // a short reduced axis, which is unrolled whole; may be NULL
  bool keeps_states;  // the loops over reduced axes lie inside that along `lane`
  Interior *interior; // if the loop along `lane` is peeled
} Tiling;

typedef struct TileSpace {
  Stages stages;
  const Target *target;
  Axes lanes, jams; // the candidates, legal or not
  Tiling fixed;     // if it has a lane, only a jam is wanted; if it has a jam, only the lanes
  bool is_whole;    // it is the kernel's own tile, so that no lane leaves that to each phase
  bool needs_lanes; // unless none of the candidates is legal
  bool is_compact;  // it has one vector and no jam
  // Builds the loops of a candidate, and returns their price.
  double (*price)(void *state, Tiling tiling);
  void *state;
} TileSpace;

// Keeps to the trial's given lanes, unrolled axis and counts, as far as they are legal.
Tiling cheapest_tiling(const TileSpace *space);

// The tiling for those of its stages that have only these axes. A butterfly jams its own axis.
Tiling tiling_within(Tiling tiling, Stages stages, Axes axes);

// Whether the points of an axis can be computed side by side.
bool is_free(Stages stages, const Var *axis);

// Whether some access is contiguous along `jam`, and has its lanes apart.
bool needs_transposes(Accesses accesses, const Var *lane, const Var *jam);

// Whether the next point along `axis` loads something that this one does, as in a stencil.
bool overlaps_along(Accesses accesses, const Var *axis);

// The values of a choice, in units of so many points, up to the first that covers an axis.
Options block_options(Choice choice, const Var *axis, int unit);

int tile_extent(Tiling tiling, const Var *axis);

#endif
