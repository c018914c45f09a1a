// Logarithms, and the inverse hyperbolic functions, which are made from log1p.
#include <math.h>

#include "passes/tensor/math/functions.h"

// The signed field above the fraction, as a float. Below AVX-512 nothing shifts or converts an i64
// quickly, so an f64's field is placed in the low bits of a large float.
static Real signed_exponent(Real bits) {
  if (bits->type == TYPE_U32)
    return expr_cast(TYPE_F32, shift_right(expr_bitcast(TYPE_I32, bits), 23));
  double shifter = 0x1p52 + 0x800;
  uint64_t pattern = scalar_from_double(TYPE_F64, shifter).bits;
  return sub(from_bits(bit_xor(shift_right(bits, 52), pattern)), shifter);
}

Decomposed decompose_normal(Real x) {
  uint64_t least = bits_of_number(x, sqrt(0.5));
  Real bits = sub(bits_of(x), least);
  Real fraction = bit_and(bits, (UINT64_C(1) << fraction_bits(x)) - 1);
  return (Decomposed){from_bits(add(fraction, least)), signed_exponent(bits)};
}

static double least_normal(Real x) {
  return ldexp(1, 1 - exponent_bias(x));
}

Decomposed decompose(Real x) {
  Real is_tiny = less(x, least_normal(x));
  Decomposed parts = decompose_normal(choose(is_tiny, mul(x, 0x1p60), x));
  return (Decomposed){parts.mantissa, choose(is_tiny, sub(parts.exponent, 60), parts.exponent)};
}

// For f32, (ln(1 + f) - f) / f^2 where 1 + f is a mantissa. For f64 that would take too many terms,
// so it is (2 atanh s - 2 s) / s^3 in terms of s^2, where s = f / (2 + f) and |s| < 0.1716.
static const Coefficients log_tail = {
    .f32 = {-0.4999999, 0.33333945, -0.25001776, 0.19962242, -0.1657032, 0.14916322, -0.14307618,
            0.08738744},
    .f64 = {0.6666666666666734, 0.39999999999416275, 0.2857142874216446, 0.22222198586828792,
            0.18183563978085474, 0.1531405206804379, 0.14795996389339913}};

// ln(1 + f) - f + addend, where 1 + f is a mantissa.
static Real add_log_tail(const Target *target, Real f, Real addend) {
  if (f->type == TYPE_F32)
    return mad(target, square(f), polynomial(target, f, &log_tail), addend);
  Real s = divide(f, add(f, 2));
  Real z = square(s);
  return mad(target, s, mad(target, z, polynomial(target, z, &log_tail), negate(f)), addend);
}

static Real log_of_mantissa(const Target *target, Decomposed x) {
  Real f = sub(x.mantissa, 1);
  return add_log_tail(target, f, f);
}

static Real natural_log(const Target *target, Decomposed x) {
  Real f = sub(x.mantissa, 1);
  return add_log_tail(target, f, mad(target, x.exponent, LN_2, f));
}

static Real binary_log(const Target *target, Decomposed x) {
  return mad(target, log_of_mantissa(target, x), LOG2_E, x.exponent);
}

// log10(2) is in two parts, so that powers of ten give integers.
static Real decimal_log(const Target *target, Decomposed x) {
  Real low = mul(x.exponent, 4.605038981195214e-06);
  low = mad(target, log_of_mantissa(target, x), 0.4342944819032518, low);
  return mad(target, x.exponent, 1233.0 / 4096, low);
}

// `ordinary` where x is positive and finite, and elsewhere what every logarithm of x is.
static Real with_special_cases(Real x, Real ordinary) {
  Real special = choose(equal(x, 0), -INFINITY, choose(less(x, 0), NAN, x));
  return choose(is_positive_and_finite(x), ordinary, special);
}

// One comparison finds all but the positive normal numbers, whose formula is a third shorter.
static Real logarithm(const Target *target, Real x, Real (*log_of)(const Target *, Decomposed)) {
  uint64_t least = bits_of_number(x, least_normal(x));
  Real above = add(bits_of(x), least); // infinity and all beyond it reach the sign bit or wrap
  Real is_unusual =
      less(expr_bitcast(type_integer(CLASS_SIGNED, type_bytes(x->type)), above), 2 * least);
  return choose(rarely(is_unusual), with_special_cases(x, log_of(target, decompose(x))),
                log_of(target, decompose_normal(x)));
}

Real expand_log(const Target *target, Real x) {
  return logarithm(target, x, natural_log);
}

Real log_of_normal(const Target *target, Real x) {
  return natural_log(target, decompose_normal(x));
}

Real expand_log2(const Target *target, Real x) {
  return logarithm(target, x, binary_log);
}

Real expand_log10(const Target *target, Real x) {
  return logarithm(target, x, decimal_log);
}

// ln(1 + x), plus ln 2 where `doubled` holds; NULL is nowhere. What the sum 1 + x loses is put back
// through the derivative.
static Real log_of_sum(const Target *target, Real x, Real doubled) {
  Real sum = add(x, 1);
  Decomposed parts = decompose_normal(sum);
  Real exponent =
      doubled ? choose(doubled, add(parts.exponent, 1), parts.exponent) : parts.exponent;
  Real f = sub(parts.mantissa, 1);
  Real lost = divide(sub(x, sub(sum, 1)), sum);
  return with_special_cases(sum,
                            mad(target, exponent, LN_2, add(f, add_log_tail(target, f, lost))));
}

Real expand_log1p(const Target *target, Real x) {
  return choose(equal(x, 0), x, log_of_sum(target, x, NULL));
}

// Beyond this, asinh x and acosh x are both ln(2 x), and their usual formulas would soon overflow.
#define HUGE_ARGUMENT 0x1p60

Real expand_asinh(const Target *target, Real x) {
  Real a = magnitude(x);
  Real is_huge = less(HUGE_ARGUMENT, a);
  Real excess = divide(square(a), add(square_root(mad(target, a, a, 1)), 1));
  return times_sign(log_of_sum(target, choose(is_huge, a, add(a, excess)), is_huge), x);
}

Real expand_acosh(const Target *target, Real x) {
  Real t = sub(x, 1);
  Real is_huge = less(HUGE_ARGUMENT, x);
  Real root = square_root(mad(target, t, t, add(t, t)));
  return choose(less(x, 1), NAN, log_of_sum(target, choose(is_huge, t, add(t, root)), is_huge));
}

Real expand_atanh(const Target *target, Real x) {
  Real a = magnitude(x);
  return times_sign(mul(log_of_sum(target, divide(add(a, a), sub(1, a)), NULL), 0.5), x);
}
