// Weakly typed values: those whose type only NumPy's rules chose, and would lose something. They
// are f32 made from integers and literals alone, and arithmetic on a product of 8-bit or 16-bit
// integers. One that is converted to a wider type is computed in that type from the start.
#ifndef KILN_IR_NUMPY_WEAK_H
#define KILN_IR_NUMPY_WEAK_H

#include "ir/tensor/function.h"

// Between these two calls the function has weak values. Without them it has none, as suits a format
// that gives every value's type.
void weak_values_begin(Function *function);
void weak_values_end(Function *function);

// Is told of each stage that is appended.
void weak_note_stage(Function *function, const Stage *stage);

// Whether f32 arithmetic on it could be weak: it is a weak f32, a constant, or no float at all.
bool weak_admits(Function *function, const Expr *expr);

bool weak_is_float(Function *function, const Expr *expr);

// A weak tensor that a loop carries as f64 is a Python float, and so is what is made of it or of a
// counter. Those are also compared, and cast to integers, as f64.
void weak_note_python_float(Function *function, const Tensor *tensor);
bool weak_is_python_float(Function *function, const Expr *expr);

// A constant that is used as an f32, and keeps all its digits for an f64.
const Expr *weak_constant(const Expr *constant);

// The value in `type` if it is weak and that is wider, else `expr` itself. May append stages.
const Expr *weak_widen(Function *function, const Expr *expr, DType type);

// The same value, with its type fixed. That is `expr` itself unless it is weak.
const Expr *weak_fix(Function *function, const Expr *expr);

#endif
