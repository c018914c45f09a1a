// Lets the stages that a length from data sizes run at their real size.
#ifndef KILN_IR_NUMPY_REAL_SIZES_H
#define KILN_IR_NUMPY_REAL_SIZES_H

#include "ir/numpy/lengths.h"

// Removes the length from the stages, unless it says that they are better padded.
bool give_real_size(Builder *builder, const Length *length, Stages *stages);

#endif
