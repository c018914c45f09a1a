// The one meaning of "these results agree", for tests, `--verify` and tuning.
#ifndef KILN_IR_TENSOR_AGREE_H
#define KILN_IR_TENSOR_AGREE_H

#include "ir/array.h"

// Integers and bools must always be equal, and any NaN matches any other.
typedef enum Agreement {
  // A float may be off by a fraction, set by its type, of the wanted value and of the tensor's
  // typical magnitude; the latter allows for sums that cancel. An infinity counts as the number
  // just past the largest, so a result may overflow where the wanted one only just does not.
  AGREE_CLOSELY,
  AGREE_EXACTLY, // the same bits, so -0.0 and 0.0 differ
} Agreement;

typedef struct Difference {
  int64_t position; // flat
  Scalar got, wanted;
} Difference;

// Compares a result with the interpreter's, which has the same type and shape. If they do not
// agree, `first` is set to where they first differ.
bool arrays_agree(const Array *got, const Array *wanted, Agreement agreement, Difference *first);

// Writes "at [2, 0]: got 1.5, wanted 1.25", for either of the arrays.
void difference_print(const Difference *difference, const Array *array, Text *out);

#endif
