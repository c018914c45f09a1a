// What the choice of layouts knows of a function, and its estimate of each stage's time.
#ifndef KILN_PASSES_TENSOR_LAYOUTS_MODEL_H
#define KILN_PASSES_TENSOR_LAYOUTS_MODEL_H

#include "ir/target.h"
#include "ir/tensor/function.h"

// A bit for each dimension of a tensor. As a layout, those go innermost and keep their order.
typedef uint32_t Dimensions;

typedef struct Sketch Sketch;
typedef LIST(Sketch *) Sketches;

// The choice for a stage's results, or for an argument or a const as one stage reads it. The latter
// can be had in another layout only as a copy.
typedef struct Placement {
  Tensor *tensor;
  Sketches users;
  bool is_claimed;
  Dimensions inner; // that its first claim wants innermost; none if they are so already
  bool is_free;     // it is a temporary whose layout nothing fixes
  bool is_copyable;
  bool is_moved;
} Placement;

typedef LIST(Placement *) Placements;

typedef struct LayoutReference {
  Placement *placement;
  const Index *const *subscripts;
  Axes axes;
  const Expr *load; // NULL for the store
} LayoutReference;

// A stage as its accesses. A pad is sketched by its interior.
struct Sketch {
  Stage *stage;
  const Stage *body;
  LIST(LayoutReference) references; // the store comes first
  bool is_contraction;
  Axes windows; // along which it reads overlapping or neighbouring elements of one tensor
  struct Measures *measures; // made when the first estimate needs them
};

// sketch.c. Of all but the loops, in order.
Sketches sketch_stages(const Function *function);
// The dimensions whose subscripts use any of the axes, and those axes that only such ones use.
Dimensions dimensions_along(LayoutReference reference, Axes axes);
Axes axes_inside(LayoutReference reference, Dimensions dimensions);

// cost.c. Cycles with the temporaries as they are placed, and with the best axis in the lanes. If
// it `may_copy`, the stage also places the arguments and consts that it reads.
double estimate_stage(Sketch *sketch, const Target *target, bool may_copy);
// The axis that a contraction would have in its lanes if its result and its other operand suited.
const Var *preferred_lane(Sketch *sketch, const Target *target);

#endif
