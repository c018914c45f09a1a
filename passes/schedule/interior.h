// The interior of a loop: the points at which no subscript is clamped, wrapped or reflected, and no
// load is outside a padded tensor. A loop with TAIL_PEEL runs simpler code there.
#ifndef KILN_PASSES_SCHEDULE_INTERIOR_H
#define KILN_PASSES_SCHEDULE_INTERIOR_H

#include "ir/schedule/schedule.h"
#include "ir/tensor/rewrite.h"

// Indices that are at least 0 everywhere but near the ends of the axes.
typedef LIST(const Index *) Margins;

Margins find_margins(Stages stages, const Var *axis);

// The least or the greatest value of `axis` at which a margin that uses it holds. Its index is NULL
// if the margin cannot be solved.
typedef struct Limit {
  const Index *index;
  Side side;
} Limit;

Limit margin_limit(const Index *margin, const Var *axis);

struct Interior {
  Margins margins;
  const Facts *facts;
  Rewriter rewriter;
  Interior *along; // once it has been asked for
};

Interior *interior_create(Ir *ir, Margins margins);
Interior *interior_where(const Expr *condition, bool value); // in place of margins

// The one that has only those of its margins that use the axis of its loop.
Interior *interior_along(Interior *interior, const Var *axis);

// What an expression or a stage is where the margins hold. The stage's copy shares its tensors.
const Expr *interior_expr(Interior *interior, const Expr *expr);
Stage *interior_stage(Interior *interior, const Stage *stage);

#endif
