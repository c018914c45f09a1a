// The building blocks that the families of functions share.
#include "passes/tensor/math/formula.h"

#include <assert.h>
#include <math.h>

FormulaOperand operand_of_value(Real value) {
  return (FormulaOperand){.value = value};
}

FormulaOperand operand_of_float(double number) {
  return (FormulaOperand){.number = scalar_from_double(TYPE_F64, number)};
}

FormulaOperand operand_of_integer(uint64_t number) {
  return (FormulaOperand){.number = {TYPE_I64, number}};
}

static Real resolve(FormulaOperand operand, FormulaOperand other) {
  if (operand.value)
    return operand.value;
  assert(other.value);
  return expr_constant(other.value->ir, scalar_cast(operand.number, other.value->type));
}

Real formula_binary(Prim prim, FormulaOperand a, FormulaOperand b) {
  return expr_binary(prim, resolve(a, b), resolve(b, a));
}

Real formula_mad(const Target *target, FormulaOperand a, FormulaOperand b, FormulaOperand c) {
  if (target->has_fma)
    return expr_ternary(PRIM_FMA, resolve(a, b), resolve(b, a), resolve(c, a.value ? a : b));
  return formula_binary(PRIM_ADD, operand_of_value(formula_binary(PRIM_MUL, a, b)), c);
}

Real formula_choose(Real condition, FormulaOperand a, FormulaOperand b) {
  return expr_select(condition, resolve(a, b), resolve(b, a));
}

int fraction_bits(Real x) {
  return type_info(x->type)->precision - 1;
}

int exponent_bias(Real x) {
  return (1 << (type_info(x->type)->exponent_bits - 1)) - 1;
}

double by_type(Real x, double f32, double f64) {
  return x->type == TYPE_F32 ? f32 : f64;
}

Real number_like(Real x, double number) {
  return expr_float(x->ir, x->type, number);
}

Real bits_of(Real x) {
  return expr_bitcast(type_integer(CLASS_UNSIGNED, type_bytes(x->type)), x);
}

Real from_bits(Real bits) {
  return expr_bitcast(type_bytes(bits->type) == 4 ? TYPE_F32 : TYPE_F64, bits);
}

uint64_t bits_of_number(Real like, double number) {
  return scalar_from_double(like->type, number).bits;
}

Real square(Real x) {
  return mul(x, x);
}

Real clamp(Real x, double low, double high) {
  return at_most(at_least(x, low), high);
}

Real is_nan(Real x) {
  return unequal(x, x);
}

Real is_positive_and_finite(Real x) {
  return bit_and(less(0, x), less(x, INFINITY));
}

Real has_sign_bit(Real x) {
  return less(expr_bitcast(type_integer(CLASS_SIGNED, type_bytes(x->type)), x), 0);
}

Real times_sign(Real x, Real source) {
  return from_bits(bit_xor(bits_of(x), bit_and(bits_of(source), bits_of_number(x, -0.0))));
}

Nearest nearest_integer(const Target *target, Real x, double factor, int offset) {
  double shifter = ldexp(1.5, fraction_bits(x)) + offset;
  Real shifted = factor == 1 ? add(x, shifter) : mad(target, x, factor, shifter);
  return (Nearest){sub(shifted, shifter), bits_of(shifted)};
}

Real power_of_two(Nearest n) {
  return from_bits(shift_left(n.bits, fraction_bits(n.integer)));
}

Coefficients scaled_coefficients(const Coefficients *coefficients, double factor) {
  Coefficients scaled = *coefficients;
  for (int i = 0; i < COUNT_OF(scaled.f32); i++)
    scaled.f32[i] *= factor;
  for (int i = 0; i < COUNT_OF(scaled.f64); i++)
    scaled.f64[i] *= factor;
  return scaled;
}

Real polynomial(const Target *target, Real x, const Coefficients *coefficients) {
  bool is_single = x->type == TYPE_F32;
  const double *terms = is_single ? coefficients->f32 : coefficients->f64;
  int degree = (is_single ? COUNT_OF(coefficients->f32) : COUNT_OF(coefficients->f64)) - 1;
  while (degree > 0 && terms[degree] == 0)
    degree--;
  Real sum = number_like(x, terms[degree]);
  while (degree--)
    sum = mad(target, x, sum, terms[degree]);
  return sum;
}

Real odd_polynomial(const Target *target, Real x, const Coefficients *coefficients) {
  Real z = square(x);
  return mad(target, mul(x, z), polynomial(target, z, coefficients), x);
}

DoubleWord exact_sum(Real larger, Real smaller) {
  Real sum = add(larger, smaller);
  return (DoubleWord){sum, add(sub(larger, sum), smaller)};
}

// Veltkamp's split, into halves whose products are exact.
static DoubleWord split(Real x) {
  Real scaled = mul(x, by_type(x, 0x1p12, 0x1p27) + 1);
  Real high = sub(scaled, sub(scaled, x));
  return (DoubleWord){high, sub(x, high)};
}

DoubleWord exact_product(const Target *target, Real a, Real b) {
  Real product = mul(a, b);
  if (target->has_fma)
    return (DoubleWord){product, mad(target, a, b, negate(product))};
  DoubleWord first = split(a);
  DoubleWord second = split(b);
  Real error = sub(mul(first.high, second.high), product);
  error = mad(target, first.high, second.low, error);
  error = mad(target, first.low, second.high, error);
  return (DoubleWord){product, mad(target, first.low, second.low, error)};
}
