// What tensor functions take and give: a tensor, or one number as a plain expression.
#ifndef KILN_IR_NUMPY_VALUE_H
#define KILN_IR_NUMPY_VALUE_H

#include "ir/numpy/shapes.h"

// Promotion goes by `type`. The tensor or expression is stored as that type, except that an f16 or
// bf16 is held as an f32 from the first arithmetic on it until something rounds it.
// A complex value is its real part with `imaginary`, or else a tensor of floats with a last axis of
// 2 that is no part of its shape.
typedef struct Value {
  DType type;
  bool is_literal; // or a choice among literals: it takes the type of what it meets
  Tensor *tensor;
  const Expr *expr; // if there is no tensor; it may use the axes of an unfinished stage
  Tensor *rounded;  // of halves held as f32: what a cast gives, if that is had for less
  const struct Value *imaginary;
} Value;

typedef LIST(Value) Values;

Value value_of_tensor(Tensor *tensor);
Value value_of_param(const Param *param); // a tensor argument as it is on entry
Value value_of_expr(const Expr *expr);
Value value_of_index(const Index *index);

DType value_stored_type(Value value);
int value_rank(Value value);
Shape value_shape(Value value);
const char *value_text(Ir *ir, Value value); // f32[M, N]
bool value_is_constant(Value value);
bool value_is_flag(Value value); // it is True, False, or the integer 0 or 1

// Whether it differs from point to point of an unfinished stage.
bool value_varies(Value value);

// A number that reads tensors may have subscripts in it that nothing has secured yet.
Trust value_trust(Value value);

// The element at these subscripts, read only where `guard` holds. A number is its own element.
Value value_load(Value value, const Index *const *subscripts, const Expr *guard);

// The element that broadcasts to the point of `axes`.
Value value_at(Value value, Axes axes);
// The same, for a value whose sizes are known to equal those of `shape`.
Value value_stretched_at(Value value, const Shape *shape, Axes axes);

// A value of rank 0, as an expression.
Value value_element(Value value);

// The tensor whose element at each point of `axes` is `element`.
Value value_map(Builder *builder, const char *name, Axes axes, Value element, Trust trust);

// The value with its type fixed, if that was weak.
Value value_fix_type(Builder *builder, Value value);

// The value, for one who is about to cast it to `type`.
Value value_rounded(Value value, DType type);

// The value as a tensor; a number gets a stage, and a complex value a tensor for each part.
Value value_as_tensor(Builder *builder, Value value);

// The value in a form that any stage may read: a number that reads tensors gets a stage.
Value value_settle(Builder *builder, Value value);

// The value in a form that may be built on again and again: a large expression gets a stage.
Value value_shallow(Builder *builder, Value value);

#endif
