// Contractions are found by their accesses alone, whatever they compute: a reduction with two axes,
// each of which some operands depend on and the others do not.
#ifndef KILN_PASSES_SCHEDULE_CONTRACTION_H
#define KILN_PASSES_SCHEDULE_CONTRACTION_H

#include "ir/schedule/schedule.h"

// The axis that `vector-products` adds. It counts for the operands that lack the columns.
#define SINGLE_ROW "only_row"
bool is_single_row(const Var *axis);

// Whether some operands depend on each of the two axes, and none on both.
bool splits_operands(const Stage *stage, const Var *rows, const Var *columns);

// Finds the two axes; `columns` is as far inside as it can be.
bool find_operand_axes(const Stage *stage, const Var **rows, const Var **columns);

// Whether the range of a reduced axis depends on this one; and whether none depends on another.
bool bounds_terms(const Stage *stage, const Var *axis);
bool has_box_of_terms(const Stage *stage);

// The same as `find_operand_axes`, but all the rows and columns must have one box of terms. That
// may vary along the other axes, as the taps of a transposed convolution do with its phases.
bool find_contraction(const Stage *stage, const Var **rows, const Var **columns);

// The largest parts of the update that depend on only one of the two axes.
Exprs contraction_parts(const Stage *stage, const Var *rows, const Var *columns);

// Whether the stages after the first only finish its result.
bool is_finished_in_place(const Kernel *kernel);

#endif
