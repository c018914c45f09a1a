// Tensors whose elements are known at compile time. Passes see only a const's type and shape, so
// the code does not depend on its elements. Where a pass wants other elements, it derives a const
// by a formula, which the driver runs once the code is made.
#ifndef KILN_IR_TENSOR_CONSTS_H
#define KILN_IR_TENSOR_CONSTS_H

#include "ir/tensor/function.h"

enum { CONST_ALIGNMENT = 64 };

#define MAX_CONST_BYTES ((size_t)1 << 40)

typedef struct Derivation {
  // The text of a function without sizes or checks. It has an input for each source, and then the
  // output. Each input has as many elements as its source, in any shape.
  const char *formula;
  Params sources; // consts that come earlier
  Interval range; // of an integer's values
} Derivation;

// The tensor of the function's const with this data, which is added if it is new. The name is a
// hint, and the data must outlive the function. Complex data gives floats with a last axis of 2.
Tensor *function_const(Function *function, const char *name, const Array *data);

// The same for a const that holds a result of some stages, which read only consts and each other.
// Those stay as they are.
Tensor *function_derive_const(Function *function, Stages stages, Tensor *result, Interval range);

// The same, given the formula as a function.
Tensor *function_const_of_formula(Function *function, const char *name, const Function *formula,
                                  Params sources, Interval range);

// The lines of a formula after its heading.
const char *formula_body(const char *formula);

bool tensor_is_const(const Tensor *tensor);  // or a buffer that holds one
Interval const_range(const Param *constant); // of an integer

#endif
