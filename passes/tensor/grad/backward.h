// The state of the backward sweep, which meets each stage after all its readers, and appends the
// stages that pass its adjoint on.
#ifndef KILN_PASSES_TENSOR_GRAD_BACKWARD_H
#define KILN_PASSES_TENSOR_GRAD_BACKWARD_H

#include "passes/tensor/grad/adjoint.h"

typedef struct Backward {
  Ir *ir;
  Function *function;
  Map active;      // the float tensors that vary with an input that a gradient is wanted for
  Map cotangents;  // of each tensor
  bool is_in_loop; // so a pass over all of a tensor would be made once for each round
} Backward;

// The sum of the adjoints that a tensor has been given so far.
typedef struct Cotangent {
  const char *name;
  Axes axes;       // over the tensor
  Adjoint adjoint; // at `axes`: cleared, and a load of all of one tensor
} Cotangent;

// backward.c

Cotangent *cotangent_of(Backward *backward, const Tensor *tensor);

// `adjoint` is over the cotangent's axes.
void cotangent_add(Backward *backward, Cotangent *cotangent, Adjoint adjoint);

// One element of a tensor, which is only read where `guard` holds.
typedef struct Element {
  const Index *subscripts[MAX_RANK];
  const Expr *guard;
} Element;

Element element_at(Axes axes);
const Expr *element_load(Tensor *tensor, const Element *element);
Adjoint element_adjoint(Backward *backward, const Tensor *tensor, const Element *element);

// Gives a stage of the sweep its place, and axes of its own.
void append_stage(Backward *backward, Stage *stage);

// Each appends a stage, and gives the load of its result at `axes`.
const Expr *append_map(Backward *backward, const char *name, Axes axes, const Expr *value);

// Joins terms where `filter` holds, with PRIM_ADD or PRIM_MUL.
const Expr *append_reduce(Backward *backward, const char *name, Axes axes, Axes reduced, Prim join,
                          const Expr *term, const Expr *filter);

// Stores to `target` at each point of `axes` where its guard holds.
Tensor *append_scatter(Backward *backward, const char *name, Tensor *base, Axes axes,
                       const Element *target, const Expr *value);

// Makes `expr` safe where `condition` is false, leaving alone the loads that are safe anywhere.
const Expr *confine(const Expr *expr, const Expr *condition);

// grad.c

// Passes on the adjoints of the stages' results, from the last stage to the first.
void sweep_back(Backward *backward, Stages stages);

// loops.c

void differentiate_loop(Backward *backward, const Stage *loop);

// transpose.c

// Gives the loaded tensor the adjoint that the load has at each point of `domain`.
void transpose_load(Backward *backward, const Expr *load, Adjoint adjoint, Axes domain);

// The same for every load that `expr` varies with.
void transpose_expr(Backward *backward, const Expr *expr, Adjoint adjoint, Axes domain);

// Whether two factors each vary along axes that the other lacks, as in a product of matrices.
bool is_contraction(const Expr *term, Axes reduced);

// folds.c

// An update that joins a term to the state, where `filter` holds.
typedef struct Fold {
  Prim join; // PRIM_ADD, PRIM_MUL, PRIM_MIN or PRIM_MAX
  const Expr *term, *filter;
} Fold;

bool update_as_fold(const Expr *update, Fold *fold);

// The flows from the terms of a reduction whose result has this adjoint.
Flows reduction_flows(Backward *backward, const Stage *stage, Adjoint adjoint);

void differentiate_reduction(Backward *backward, const Stage *stage);
void differentiate_scatter(Backward *backward, const Stage *stage);

// scans.c

void differentiate_scan(Backward *backward, const Stage *stage);

// recurrences.c

void differentiate_recurrent_scatter(Backward *backward, const Stage *stage);

// shifts.c

// The maxima and minima that no output depends on, though stages read them: the shift in a softmax.
Map find_idle_shifts(const Function *function);

#endif
