// The formula of each mathematical function, by family. Polynomials are minimax fits for the
// relative error of the function that they serve.
#ifndef KILN_PASSES_TENSOR_MATH_FUNCTIONS_H
#define KILN_PASSES_TENSOR_MATH_FUNCTIONS_H

#include "passes/tensor/math/formula.h"

typedef Real UnaryFormula(const Target *target, Real x);
typedef Real BinaryFormula(const Target *target, Real a, Real b);

// exponential.c
UnaryFormula expand_exp, expand_exp2, expand_expm1, expand_sigmoid;
UnaryFormula expand_sinh, expand_cosh, expand_tanh;
UnaryFormula exp_of_nonpositive; // or of NaN
Real exp_of_pair(const Target *target, DoubleWord x);

// logarithm.c
UnaryFormula expand_log, expand_log2, expand_log10, expand_log1p;
UnaryFormula expand_asinh, expand_acosh, expand_atanh;
UnaryFormula log_of_normal; // of a positive, finite number that is not subnormal

// A positive number as mantissa * 2^exponent, with the mantissa between sqrt(1/2) and sqrt(2).
// Both parts are floats, and are finite whatever the number is.
typedef struct Decomposed {
  Real mantissa, exponent;
} Decomposed;

Decomposed decompose_normal(Real x);
Decomposed decompose(Real x); // subnormals too

// power.c
BinaryFormula expand_pow, expand_hypot;
UnaryFormula expand_cbrt;

// trigonometric.c
UnaryFormula expand_sin, expand_cos, expand_tan;

// arc.c
UnaryFormula expand_asin, expand_acos, expand_atan;
BinaryFormula expand_atan2;

// erf.c
UnaryFormula expand_erf;
UnaryFormula flatten_twice; // the two cubics, for an f32

#endif
