// A look at a NumPy array or a PyTorch tensor that runs no Python code.
#ifndef KILN_PYTHON_NATIVE_ARRAYS_H
#define KILN_PYTHON_NATIVE_ARRAYS_H

#include "python/native/native.h"

#include <stdbool.h>

typedef struct ArrayView {
  void *data;
  int64_t format; // stands for its type of element, and whether it may be written
  int rank;
  const int64_t *shape, *strides;
  // Each item is a function and the object that it must return, unless something intercepts calls.
  PyObject *guards;
} ArrayView;

// False, with no exception, unless its type is registered and its memory is all there is to it.
bool look_at_array(PyObject *array, ArrayView *view);

bool guards_hold(PyObject *guards); // the same

#endif
