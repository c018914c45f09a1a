// A short notation for formulas over f32 and f64. Where a macro takes a number in place of an
// expression, the number gets the type of the other operands.
#ifndef KILN_PASSES_TENSOR_MATH_FORMULA_H
#define KILN_PASSES_TENSOR_MATH_FORMULA_H

#include "ir/target.h"
#include "ir/tensor/expr.h"

#define LN_2 0.6931471805599453
#define LOG2_E 1.4426950408889634
#define HALF_PI 1.5707963267948966
#define HALF_PI_LOW 6.123233995736766e-17 // what a double leaves of pi / 2

typedef const Expr *Real;

typedef struct FormulaOperand {
  Real value; // NULL for a number
  Scalar number;
} FormulaOperand;

FormulaOperand operand_of_value(Real value);
FormulaOperand operand_of_float(double number);
FormulaOperand operand_of_integer(uint64_t number);

#define OPERAND(a)                                                                                 \
  _Generic((a),                                                                                    \
      Real: operand_of_value,                                                                      \
      double: operand_of_float,                                                                    \
      float: operand_of_float,                                                                     \
      default: operand_of_integer)(a)

Real formula_binary(Prim prim, FormulaOperand a, FormulaOperand b);
Real formula_mad(const Target *target, FormulaOperand a, FormulaOperand b, FormulaOperand c);
Real formula_choose(Real condition, FormulaOperand a, FormulaOperand b);

#define add(a, b) formula_binary(PRIM_ADD, OPERAND(a), OPERAND(b))
#define sub(a, b) formula_binary(PRIM_SUB, OPERAND(a), OPERAND(b))
#define mul(a, b) formula_binary(PRIM_MUL, OPERAND(a), OPERAND(b))
#define divide(a, b) formula_binary(PRIM_DIV, OPERAND(a), OPERAND(b))
#define at_most(a, b) formula_binary(PRIM_MIN, OPERAND(a), OPERAND(b))
#define at_least(a, b) formula_binary(PRIM_MAX, OPERAND(a), OPERAND(b))
#define bit_and(a, b) formula_binary(PRIM_AND, OPERAND(a), OPERAND(b))
#define bit_or(a, b) formula_binary(PRIM_OR, OPERAND(a), OPERAND(b))
#define bit_xor(a, b) formula_binary(PRIM_XOR, OPERAND(a), OPERAND(b))
#define shift_left(a, b) formula_binary(PRIM_SHL, OPERAND(a), OPERAND(b))
#define shift_right(a, b) formula_binary(PRIM_SHR, OPERAND(a), OPERAND(b))
#define equal(a, b) formula_binary(PRIM_EQ, OPERAND(a), OPERAND(b))
#define unequal(a, b) formula_binary(PRIM_NE, OPERAND(a), OPERAND(b))
#define less(a, b) formula_binary(PRIM_LT, OPERAND(a), OPERAND(b))
#define negate(a) expr_unary(PRIM_NEG, a)
#define magnitude(a) expr_unary(PRIM_ABS, a)
#define square_root(a) expr_unary(PRIM_SQRT, a)
#define rarely(a) expr_unary(PRIM_RARELY, a)
#define choose(condition, a, b) formula_choose(condition, OPERAND(a), OPERAND(b))

// a * b + c, rounded once if the target has FMA and twice if not.
#define mad(target, a, b, c) formula_mad(target, OPERAND(a), OPERAND(b), OPERAND(c))

// The layout of the float type that `x` has.
int fraction_bits(Real x);
int exponent_bias(Real x);
double by_type(Real x, double f32, double f64);
Real number_like(Real x, double number);

Real bits_of(Real x);      // unsigned
Real from_bits(Real bits); // an f32 or an f64
uint64_t bits_of_number(Real like, double number);

Real square(Real x);
Real clamp(Real x, double low, double high); // passes NaN on
Real is_nan(Real x);
Real is_positive_and_finite(Real x);
Real has_sign_bit(Real x);
Real times_sign(Real x, Real source); // -x where `source` has its sign bit

// A number that has the integer nearest to x * factor in its low bits, for products below
// 2^22 (f32) or 2^51 (f64). Adding a large constant rounds faster than any conversion.
typedef struct Nearest {
  Real integer; // as a float
  Real bits;    // its low bits are those of `integer + offset`
} Nearest;

Nearest nearest_integer(const Target *target, Real x, double factor, int offset);

// 2^(integer + offset - bias), or 0 where integer + offset is 0.
Real power_of_two(Nearest n);

// The coefficients of a polynomial for each type, from the constant term up.
typedef struct Coefficients {
  double f32[8], f64[26];
} Coefficients;

Coefficients scaled_coefficients(const Coefficients *coefficients, double factor);
Real polynomial(const Target *target, Real x, const Coefficients *coefficients);

// x + x^3 P(x^2)
Real odd_polynomial(const Target *target, Real x, const Coefficients *coefficients);

// The unevaluated sum of a number and a much smaller one.
typedef struct DoubleWord {
  Real high, low;
} DoubleWord;

DoubleWord exact_sum(Real larger, Real smaller);
DoubleWord exact_product(const Target *target, Real a, Real b);

#endif
