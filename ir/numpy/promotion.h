// Which type an operation works in, and conversions of single elements to it.
#ifndef KILN_IR_NUMPY_PROMOTION_H
#define KILN_IR_NUMPY_PROMOTION_H

#include "ir/numpy/value.h"

// f32 for f16 and bf16, else the type itself.
DType type_for_arithmetic(DType type);

// The type of an operation on these values.
DType promote(const Builder *builder, const Value *values, int count);

// What holds any of these values, promoted to `type`, without rounding.
DType type_for_holding(DType type, const Value *values, int count);

// An element, stored as `type`. A weak one is computed in that type, if it is wider.
const Expr *value_convert(const Builder *builder, Value element, DType type);

// The same for one of two operands. A constant stays weak if the result may be.
const Expr *operand_convert(const Builder *builder, Value operand, Value other, DType type);

// An element of type `type`, held as arithmetic holds it.
Value value_promote(const Builder *builder, Value element, DType type);

// A literal gets its default type.
Value value_typed(const Builder *builder, Value value);

// Fails unless `name`, which has this type, is a float or loses nothing of the value.
void check_storable(const Builder *builder, Value value, const char *name, DType type);

#endif
