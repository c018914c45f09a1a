// The stores with which every frontend ends a function.
#ifndef KILN_IR_NUMPY_OUTPUTS_H
#define KILN_IR_NUMPY_OUTPUTS_H

#include "ir/numpy/value.h"

// Makes the value, which must stretch to the shape of an output or inout, its result. An output
// that has a length gets it in its first rows, and keeps the others.
void store_output(Builder *builder, const Param *output, Value value);

#endif
