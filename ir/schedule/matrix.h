// A matrix loop hands a step of a contraction to a GPU's matrix unit. The loops inside it must give
// each thread the sums that the unit gives it, as its `Owners` say. For `mma` these are two
// neighbouring columns in every eighth row:
//
//   matrix k step 16 unit mma
//     unrolled i step 8 count 2
//       threads i step 1 count 8 stride 4
//         unrolled j step 8 count 2
//           threads j step 2 count 4 stride 1
//             lanes j step 2
//
// So the sums start and end like any other states, and only their update is the unit's. A warp's
// left factor lies just as its sums do, so it may be a private local that stands in such loops.
#ifndef KILN_IR_SCHEDULE_MATRIX_H
#define KILN_IR_SCHEDULE_MATRIX_H

#include "ir/schedule/schedule.h"

// Whether a stage sums the products of two factors, widened to its sums, that the unit takes, and
// if so which.
bool matrix_operands(const MatrixUnit *unit, const Stage *stage, const Expr *operands[2]);

// A stage in a matrix loop.
typedef struct MatrixProduct {
  const Stage *stage;
  const Nest *matrix;
  const Nest *rows, *columns; // the unrolled loops over the periods of the owners
  const Expr *left, *right;   // the factors
  // Further left factors, as in `fma(more, right, fma(left, right, state))`.
  Exprs more;
} MatrixProduct;

// Its `stage` is NULL if the leaf is no such product, or lacks the unit's loops.
MatrixProduct matrix_product(const Compute *leaf);

// A rule that a leaf in a matrix loop breaks, or NULL.
const char *matrix_problem(const Kernel *kernel, const Compute *leaf);

// Whether a matrix loop right inside this one is still at work when a piece ends.
bool nest_ends_in_flight(const Nest *loop);

#endif
