// The package's C: what must not go through Python. It takes libkiln's functions by their
// addresses.
#ifndef KILN_PYTHON_NATIVE_NATIVE_H
#define KILN_PYTHON_NATIVE_NATIVE_H

#include <Python.h>

#include "kiln/kiln.h"

typedef __typeof__(kiln_function_call) FunctionCall;

// Where an argument of a function comes from. A recipe has a source and a number for each.
typedef enum ArraySource {
  SOURCE_CONSTANT, // the number itself
  SOURCE_ARRAY,    // the address of the value at that position
  SOURCE_INTEGER,
  SOURCE_REAL
} ArraySource;

typedef struct Ingredient {
  int64_t source, number;
} Ingredient;

extern PyType_Spec shortcuts_spec;
PyObject *register_array_type(PyObject *module, PyObject *arguments);

PyObject *xla_handler_capsule(PyObject *module, PyObject *unused);
PyObject *register_xla_function(PyObject *module, PyObject *arguments);

#endif
