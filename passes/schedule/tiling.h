// Choosing the innermost tile of some stages from their strides.
#ifndef KILN_PASSES_SCHEDULE_TILING_H
#define KILN_PASSES_SCHEDULE_TILING_H

#include "passes/schedule/profile.h"

typedef struct Tiling {
  const Var *lane; // NULL for scalar code
  int lanes, vectors;
  const Var *jam; // a second axis, unrolled; may be NULL
  int copies;
  bool transposes; // some access is contiguous along `jam` and not along `lane`
} Tiling;

// Estimated cycles for the stages with lanes along an axis, or with none if it is NULL. Infinite if
// the axis cannot be in lanes.
double lane_cost(Stages stages, const Var *axis, int lanes);

// The best of the candidates, or NULL for scalar code.
const Var *cheapest_lane(Stages stages, Axes candidates, int lanes);

// Chooses how far to unroll `lane`, and which of the candidates to jam.
Tiling choose_tiling(Stages stages, const Var *lane, Axes candidates, const Target *target);

// Adds a jam from the candidates to a tiling that has none.
Tiling with_jam(Tiling tiling, Stages stages, Axes candidates);

int tile_extent(Tiling tiling, const Var *axis);

#endif
