// Rewritten copies of a kernel or of its stages, which have locals of their own.
#ifndef KILN_PASSES_SCHEDULE_COPIES_H
#define KILN_PASSES_SCHEDULE_COPIES_H

#include "ir/schedule/schedule.h"
#include "ir/tensor/rewrite.h"

Stage *stage_rewrite(Rewriter *rewriter, const Stage *stage);
Kernel *kernel_rewrite(Rewriter *rewriter, const Kernel *kernel);

// The stores, and the stages that they depend on.
Stages stages_in_use(Stages stages);

// A local copy of `value` over these axes, whose load takes its place in the rewriter.
Stage *stage_pack(Rewriter *rewriter, const Expr *value, Axes axes);

#endif
