// What some stages of a kernel touch and what they cost, as the planners see it.
#ifndef KILN_PASSES_SCHEDULE_PROFILE_H
#define KILN_PASSES_SCHEDULE_PROFILE_H

#include "ir/schedule/schedule.h"

typedef struct Access {
  const Tensor *buffer;
  const Index *offset;
  bool is_store, is_guarded;
} Access;

typedef LIST(Access) Accesses;

Ir *stages_context(Stages stages);
Stages stages_of(Stage *stage);
Stages stages_joined(Stages first, Stages second);

// Locals are laid out to suit their lanes, so only accesses to buffers count.
Accesses accesses_of(Stages stages);

// Whether some load is guarded, as at the joins of a concatenation or the borders of a pad.
bool has_seams(Accesses accesses);

bool is_contiguous(const Index *offset, const Var *axis);

// The power of two, up to `most`, of neighbouring points along an axis that have one element, where
// the next so many have the next; else 0.
int count_repeats(const Index *offset, const Var *axis, int most);

bool is_plain_load(const Expr *part); // without a guard, at no place from data

// Rough cycles for one vector.
int body_cost(Stages stages);

// The lanes of one register of the stages' widest data.
int count_lanes(Stages stages, const Target *target);

// The number of points, with a guess for each range that is not known on entry.
const Index *count_points(Ir *ir, Axes axes);
const Index *estimate_work(Stages stages, int lanes);

// Whether the next point along an axis comes upon a load's element, through another of the nodes.
bool next_point_loads_it(const Expr *load, Exprs nodes, const Var *axis);

#endif
