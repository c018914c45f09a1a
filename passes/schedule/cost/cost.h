// The cost model for CPUs. It prices a tree of loops, so it knows no planner and no op:
//   sizes.c         gives open sizes typical values;
//   instructions.c  counts what the innermost bodies execute, and finds the bottleneck;
//   traffic.c       finds the lines that each cache misses, from the loops' footprints;
//   price.c         walks the tree, adds those up, and shares the sum among threads.
// Prices are for comparing plans of one kernel. The machine's figures are in `Target.costs`.
#ifndef KILN_PASSES_SCHEDULE_COST_COST_H
#define KILN_PASSES_SCHEDULE_COST_COST_H

#include "ir/schedule/schedule.h"

// In cycles.
typedef struct Price {
  double wait; // of a call, as a mean over machines of 1 to 16 cores
  double work; // of one core alone
} Price;

Price price_kernel(const Kernel *kernel, const Target *target);

// The cycles of one core for all that is in a loop, as often as the loops around it run that.
double price_nest(Ir *ir, const Nest *nest, const Target *target);

// Gives a trial, unless it has them, values for the symbols of a kernel that make it of a middling
// size, and meet the context's facts. The functions above and below use those of the context's
// trial. Where it has two sets, a price is the geometric mean of both, and those below take the
// first.
void choose_typical_sizes(Trial *trial, const Kernel *kernel);

// Ranges from data that cut a buffer into pieces, as the rows of a sparse matrix do. The sizes then
// tell their mean length.
typedef struct Segments {
  const Var *axis; // NULL if the kernel has none
  const Index *points, *count;
} Segments;

Segments find_segments(const Kernel *kernel);
const Expr *segments_are_short(Segments segments);

double typical_work(Stages stages); // the points of the largest, as such a mean

double typical_value(const Index *index); // with each axis in the middle of its range
double typical_atom(Ir *ir, const Atom *atom);
double typical_extent(const Var *axis);  // at least 1
double typical_longest(const Var *axis); // of both sets
double typical_points(Axes axes);

#endif
