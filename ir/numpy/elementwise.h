// Functions that promote and broadcast their operands. On numbers they give a number, and no stage.
#ifndef KILN_IR_NUMPY_ELEMENTWISE_H
#define KILN_IR_NUMPY_ELEMENTWISE_H

#include "ir/numpy/operations.h"
#include "ir/numpy/value.h"

Value value_apply(Builder *builder, Operation operation, const Value *operands);
Value value_unary(Builder *builder, Operation operation, Value a);
Value value_binary(Builder *builder, Operation operation, Value a, Value b);
Value value_where(Builder *builder, Value condition, Value a, Value b);
Value value_cast(Builder *builder, Value value, DType type);
Value value_bitcast(Builder *builder, Value value, DType type);

// A conversion that nobody wrote. It computes a weak value in a wider type, and fixes no type.
Value value_coerce(Builder *builder, Value value, DType type);

// The value as one that is declared to have this type. f16 and bf16 are not rounded.
Value value_retype(Builder *builder, Value value, DType type);

// Whether it is an f32 that would be computed as an f64 if it met one. A literal is not.
bool value_is_weak_float(Builder *builder, Value value);

#endif
