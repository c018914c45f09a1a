// NumPy's discrete Fourier transforms along one axis, in n log n time at any length.
#ifndef KILN_IR_NUMPY_FOURIER_H
#define KILN_IR_NUMPY_FOURIER_H

#include "ir/numpy/value.h"

// Which direction is divided by the length; `ortho` divides both by its root.
typedef enum Norm { NORM_BACKWARD, NORM_ORTHO, NORM_FORWARD } Norm;

typedef struct Transform {
  int axis;
  const Index *length; // of the signal, which is checked to be positive; NULL for NumPy's default
  bool is_inverse;
  bool is_real; // the signal is, so the spectrum has only its first `length // 2 + 1` bins
  Norm norm;
} Transform;

// The value is first cut, or padded with zeros, to fit the length.
Value value_fourier(Builder *builder, Value value, Transform transform);

#endif
