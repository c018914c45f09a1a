// AVX2 takes every other lane of two vectors in two steps: one within each half, and then a slow
// swizzle across the halves. Arithmetic on such values goes before the swizzle, so that a whole
// window needs only one.
#ifndef KILN_PASSES_LOOP_SWIZZLES_H
#define KILN_PASSES_LOOP_SWIZZLES_H

#include "ir/loop/builder.h"

// The shuffle of a load with a stride of 2.
Instr *pick_alternate_lanes(InstrBuilder *builder, Instr *joined, const uint8_t *picks, int lanes);

// As `build_prim`.
Instr *build_before_swizzle(InstrBuilder *builder, Prim prim, DType type, Instr *const *operands);

#endif
