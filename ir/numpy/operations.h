// The elementwise operations, under NumPy's names, and what each is in primitives.
#ifndef KILN_IR_NUMPY_OPERATIONS_H
#define KILN_IR_NUMPY_OPERATIONS_H

#include "ir/tensor/expr.h"

#define PI 3.14159265358979323846

// What an operation does with the promoted type of its operands.
typedef enum Accepts {
  ACCEPTS_ALL,
  ACCEPTS_NUMBERS,    // refuses bools
  ACCEPTS_ARITHMETIC, // reads bools as i8
  ACCEPTS_INTEGERS,   // reads bools as i8, and refuses floats
  ACCEPTS_BITS,       // refuses floats
  ACCEPTS_FLOATS,     // reads anything else as f32
  ACCEPTS_TRUTHS,     // reads anything as bool
} Accepts;

// X(ID, name, operands, accepts, primitive)
#define PRIMITIVE_OPERATIONS(X)                                                                    \
  X(NEGATIVE, "negative", 1, NUMBERS, NEG)                                                         \
  X(SUBTRACT, "subtract", 2, NUMBERS, SUB)                                                         \
  X(DIVIDE, "divide", 2, FLOATS, DIV)                                                              \
  X(INVERT, "invert", 1, BITS, NOT)                                                                \
  X(BITWISE_AND, "bitwise_and", 2, BITS, AND)                                                      \
  X(BITWISE_OR, "bitwise_or", 2, BITS, OR)                                                         \
  X(BITWISE_XOR, "bitwise_xor", 2, BITS, XOR)                                                      \
  X(LEFT_SHIFT, "left_shift", 2, INTEGERS, SHL)                                                    \
  X(RIGHT_SHIFT, "right_shift", 2, INTEGERS, SHR)                                                  \
  X(LOGICAL_NOT, "logical_not", 1, TRUTHS, NOT)                                                    \
  X(LOGICAL_AND, "logical_and", 2, TRUTHS, AND)                                                    \
  X(LOGICAL_OR, "logical_or", 2, TRUTHS, OR)                                                       \
  X(LOGICAL_XOR, "logical_xor", 2, TRUTHS, XOR)                                                    \
  X(EQUAL, "equal", 2, ALL, EQ)                                                                    \
  X(NOT_EQUAL, "not_equal", 2, ALL, NE)                                                            \
  X(LESS, "less", 2, ALL, LT)                                                                      \
  X(LESS_EQUAL, "less_equal", 2, ALL, LE)                                                          \
  X(FABS, "fabs", 1, FLOATS, ABS)                                                                  \
  X(SQRT, "sqrt", 1, FLOATS, SQRT)                                                                 \
  X(CBRT, "cbrt", 1, FLOATS, CBRT)                                                                 \
  X(HYPOT, "hypot", 2, FLOATS, HYPOT)                                                              \
  X(EXP, "exp", 1, FLOATS, EXP)                                                                    \
  X(EXP2, "exp2", 1, FLOATS, EXP2)                                                                 \
  X(EXPM1, "expm1", 1, FLOATS, EXPM1)                                                              \
  X(LOG, "log", 1, FLOATS, LOG)                                                                    \
  X(LOG2, "log2", 1, FLOATS, LOG2)                                                                 \
  X(LOG10, "log10", 1, FLOATS, LOG10)                                                              \
  X(LOG1P, "log1p", 1, FLOATS, LOG1P)                                                              \
  X(SIN, "sin", 1, FLOATS, SIN)                                                                    \
  X(COS, "cos", 1, FLOATS, COS)                                                                    \
  X(TAN, "tan", 1, FLOATS, TAN)                                                                    \
  X(ARCSIN, "arcsin", 1, FLOATS, ASIN)                                                             \
  X(ARCCOS, "arccos", 1, FLOATS, ACOS)                                                             \
  X(ARCTAN, "arctan", 1, FLOATS, ATAN)                                                             \
  X(ARCTAN2, "arctan2", 2, FLOATS, ATAN2)                                                          \
  X(SINH, "sinh", 1, FLOATS, SINH)                                                                 \
  X(COSH, "cosh", 1, FLOATS, COSH)                                                                 \
  X(TANH, "tanh", 1, FLOATS, TANH)                                                                 \
  X(ARCSINH, "arcsinh", 1, FLOATS, ASINH)                                                          \
  X(ARCCOSH, "arccosh", 1, FLOATS, ACOSH)                                                          \
  X(ARCTANH, "arctanh", 1, FLOATS, ATANH)                                                          \
  X(ERF, "erf", 1, FLOATS, ERF)                                                                    \
  X(SIGMOID, "sigmoid", 1, FLOATS, SIGMOID)

// X(ID, name, operands, accepts, the function in operations.c that builds it)
#define COMPOSITE_OPERATIONS(X)                                                                    \
  X(POSITIVE, "positive", 1, NUMBERS, identity)                                                    \
  X(ABS, "abs", 1, ALL, absolute)                                                                  \
  X(SIGN, "sign", 1, NUMBERS, sign)                                                                \
  X(ADD, "add", 2, ALL, add)                                                                       \
  X(MULTIPLY, "multiply", 2, ALL, multiply)                                                        \
  X(FLOOR_DIVIDE, "floor_divide", 2, ARITHMETIC, floor_quotient)                                   \
  X(REMAINDER, "remainder", 2, ARITHMETIC, floor_remainder)                                        \
  X(FMOD, "fmod", 2, ARITHMETIC, truncated_remainder)                                              \
  X(POWER, "power", 2, ARITHMETIC, power)                                                          \
  X(SQUARE, "square", 1, ARITHMETIC, square)                                                       \
  X(RECIPROCAL, "reciprocal", 1, FLOATS, reciprocal)                                               \
  X(RSQRT, "rsqrt", 1, FLOATS, reciprocal_root)                                                    \
  X(MAXIMUM, "maximum", 2, ALL, maximum)                                                           \
  X(MINIMUM, "minimum", 2, ALL, minimum)                                                           \
  X(FMAX, "fmax", 2, ALL, maximum_number)                                                          \
  X(FMIN, "fmin", 2, ALL, minimum_number)                                                          \
  X(GREATER, "greater", 2, ALL, greater)                                                           \
  X(GREATER_EQUAL, "greater_equal", 2, ALL, greater_equal)                                         \
  X(FLOOR, "floor", 1, ALL, round_down)                                                            \
  X(CEIL, "ceil", 1, ALL, round_up)                                                                \
  X(TRUNC, "trunc", 1, ALL, round_to_zero)                                                         \
  X(ROUND, "rint", 1, ALL, round_to_even)                                                          \
  X(ISNAN, "isnan", 1, FLOATS, is_nan)                                                             \
  X(ISINF, "isinf", 1, FLOATS, is_infinite)                                                        \
  X(ISPOSINF, "isposinf", 1, FLOATS, is_plus_infinity)                                             \
  X(ISNEGINF, "isneginf", 1, FLOATS, is_minus_infinity)                                            \
  X(ISFINITE, "isfinite", 1, FLOATS, is_finite)                                                    \
  X(SIGNBIT, "signbit", 1, FLOATS, sign_bit)                                                       \
  X(COPYSIGN, "copysign", 2, FLOATS, copy_sign)                                                    \
  X(LOGADDEXP, "logaddexp", 2, FLOATS, log_add_exp)                                                \
  X(DEG2RAD, "deg2rad", 1, FLOATS, to_radians)                                                     \
  X(RAD2DEG, "rad2deg", 1, FLOATS, to_degrees)

typedef enum Operation {
#define X(id, ...) OP_##id,
  PRIMITIVE_OPERATIONS(X) COMPOSITE_OPERATIONS(X)
#undef X
      OP_COUNT
} Operation;

typedef struct OperationInfo {
  const char *name;
  int arity;
  Accepts accepts;
} OperationInfo;

const OperationInfo *operation_info(Operation operation);

// The operands have one type, which the operation accepts and is no half. `b` may be NULL.
const Expr *operation_expand(Operation operation, const Expr *a, const Expr *b);

#endif
