// Literals have no width until they meet a typed value. Integers are exact, and floats are doubles.
#ifndef KILN_IR_NUMPY_LITERALS_H
#define KILN_IR_NUMPY_LITERALS_H

#include "ir/numpy/value.h"

__extension__ typedef __int128 WideInteger;

// Left to itself, an integer literal is an i64 and a float literal an f32.
Value literal_integer(const Builder *builder, WideInteger number);
Value literal_float(const Builder *builder, double number);

// Whether the value is one integer literal, and which.
bool literal_as_integer(Value value, WideInteger *number);

// Fails if an integer does not fit an integer type.
const Expr *literal_convert(const Builder *builder, Value literal, DType type);

// Whether a float type has the literal's very value.
bool literal_is_exact(Value literal, DType type);

// As a weak f32, which keeps all its digits for an f64.
const Expr *literal_as_weak(Value literal);

#endif
