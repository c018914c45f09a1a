// Complex values. No stage computes with one: each is a pair of real values, its parts, and only
// arguments hold the two side by side.
#ifndef KILN_IR_NUMPY_COMPLEX_H
#define KILN_IR_NUMPY_COMPLEX_H

#include "ir/numpy/operations.h"
#include "ir/numpy/value.h"

typedef enum ComplexPart { PART_REAL, PART_IMAGINARY } ComplexPart;

bool value_is_complex(Value value);
bool any_is_complex(const Value *values, int count);

// The imaginary part of a real value is zero.
Value value_part(Builder *builder, Value value, ComplexPart part);
Values values_part(Builder *builder, Values values, ComplexPart part);

// The parts are promoted and broadcast.
Value value_complex(Builder *builder, Value real, Value imaginary);

// The same for parts that already agree in type, shape and form.
Value value_of_parts(Ir *ir, Value real, Value imaginary);

// The floats of a complex value in a last axis of 2, as arguments hold them, and the reverse.
Value value_interleave(Builder *builder, Value value);
Value value_of_interleaved(Tensor *floats);

Value value_conjugate(Builder *builder, Value value);

// An operation on single numbers, of which at least one is complex. Fails if it has no meaning.
Value complex_apply(Builder *builder, Operation operation, Value a, Value b);

// Fails if the value is complex. `what` takes only real numbers.
void refuse_complex(const Builder *builder, Value value, const char *what);

#endif
