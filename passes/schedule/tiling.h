// What the x86 planners share: choosing the innermost tile of some stages from their strides, and
// writing the loops around it.
#ifndef KILN_PASSES_SCHEDULE_TILING_H
#define KILN_PASSES_SCHEDULE_TILING_H

#include "ir/schedule/schedule.h"

typedef struct Tiling {
  const Var *lane; // NULL for scalar code
  int lanes, vectors;
  const Var *jam; // a second axis, unrolled; may be NULL
  int copies;
  bool transposes; // some access is contiguous along `jam` and not along `lane`
} Tiling;

int count_lanes(Stages stages, const Target *target);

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

// By falling stride, with the tile's axes last, as far as ranges and ordered axes allow.
Axes order_loops(Stages stages, Axes axes, Tiling tiling);

// Adds nested serial loops that step by the tile, and returns the innermost. An f32 sum is cut into
// blocks, so that no state takes more than `chain` terms in a row; 0 sets no limit.
Nest *add_loops(Nest *parent, Stages stages, Axes axes, Tiling tiling, int chain);
void add_tile(Nest *parent, Stages stages, Tiling tiling);

// Chooses a tiling over the axes that are still ranges at `parent`, and adds its loops and stages.
void add_nest(Nest *parent, Stages stages, Axes axes, const Target *target);

// The number of points, with a guess for each range that is not known on entry.
const Index *count_points(Ir *ir, Axes axes);
const Index *estimate_work(Stages stages, int lanes);

Axes axes_without(Ir *ir, Axes axes, Axes others);

// With this many terms in a chain, and two such levels, an f32 sum errs by under 1e-5 of the sum of
// magnitudes.
enum { SUM_CHAIN = 64 };

#endif
