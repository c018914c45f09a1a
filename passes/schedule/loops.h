// Writing the loops around a tile.
#ifndef KILN_PASSES_SCHEDULE_LOOPS_H
#define KILN_PASSES_SCHEDULE_LOOPS_H

#include "passes/schedule/tiling.h"

// Whether ranges or ordered axes need the loop over `first` outside that over `second`.
bool must_precede(Stages stages, const Var *first, const Var *second);

// By falling stride, with the tile's axes last, as far as ranges and ordered axes allow.
Axes order_loops(Stages stages, Axes axes, Tiling tiling);

Nest *add_step(Nest *parent, const Var *axis, int64_t step, Role role);

// Adds nested serial loops that step by the tile, and returns the innermost. An f32 sum is cut into
// blocks, so that no state takes more than `chain` terms in a row; 0 sets no limit.
Nest *add_loops(Nest *parent, Stages stages, Axes axes, Tiling tiling, int chain);
Nest *add_tile(Nest *parent, Stages stages, Tiling tiling); // returns the stages' parent

// Adds loops over these axes and the stages in them, and returns the stages' parent.
typedef Nest *NestBuilder(Nest *parent, Stages stages, Axes axes, Tiling tiling);

// Builds each of a space's tilings over its `jams`, and keeps the one that costs least here.
Nest *add_cheapest_nest(Nest *parent, TileSpace space, NestBuilder *build);

// Chooses a tiling over the axes that are still ranges at `parent`, and adds its loops and stages.
void add_nest(Nest *parent, Stages stages, Axes axes, const Target *target);

// The same, for all the copies of an axis that `parent` steps along.
void add_jammed_nest(Nest *parent, Stages stages, Axes axes, Tiling rows, const Target *target);

#endif
