// Powers and roots: pow, cbrt and hypot.
#include <math.h>

#include "passes/tensor/math/functions.h"

// 2 atanh(s) / (s ln 2) in terms of s^2 for |s| < 0.1716, and 2^r for |r| <= 1/2. They are computed
// in f64, but only as closely as an f32 power needs.
static const Coefficients rough_log2 = {.f64 = {2.885390081790163, 0.9617966732561931,
                                                0.5770836000076249, 0.4116718717828333,
                                                0.34074501753429254}};
static const Coefficients rough_exp2 = {.f64 = {1, 0.6931472028572724, 0.2402264791492201,
                                                0.05550332472407464, 0.009618437212880571,
                                                0.001339887316667725, 0.00015353397704312083}};

// a^y for a positive, finite f32.
static Real single_power(const Target *target, Real a, Real y) {
  Decomposed parts = decompose_normal(expr_cast(TYPE_F64, a));
  Real s = divide(sub(parts.mantissa, 1), add(parts.mantissa, 1));
  Real logarithm = mad(target, s, polynomial(target, square(s), &rough_log2), parts.exponent);
  Real product = clamp(mul(logarithm, expr_cast(TYPE_F64, y)), -200, 200);
  Nearest n = nearest_integer(target, product, 1, exponent_bias(product));
  Real fraction = polynomial(target, sub(product, n.integer), &rough_exp2);
  return expr_cast(TYPE_F32, mul(fraction, power_of_two(n)));
}

static DoubleWord pair_product(const Target *target, DoubleWord a, DoubleWord b) {
  DoubleWord product = exact_product(target, a.high, b.high);
  Real low = mad(target, a.high, b.low, mad(target, a.low, b.high, product.low));
  return (DoubleWord){product.high, low};
}

static DoubleWord pair_sum(DoubleWord larger, DoubleWord smaller) {
  DoubleWord sum = exact_sum(larger.high, smaller.high);
  return (DoubleWord){sum.high, add(sum.low, add(larger.low, smaller.low))};
}

// 2 (m - 1) / (m + 1)
static DoubleWord atanh_argument(const Target *target, Real m) {
  Real numerator = mul(sub(m, 1), 2);
  DoubleWord denominator = exact_sum(number_like(m, 1), m);
  Real quotient = divide(numerator, denominator.high);
  DoubleWord back = exact_product(target, quotient, denominator.high);
  Real excess = mad(target, quotient, denominator.low, back.low);
  return (DoubleWord){quotient, divide(sub(sub(numerator, back.high), excess), denominator.high)};
}

// (2 atanh s - 2 s - 2 s^3 / 3) / s^5 in terms of s^2, for |s| < 0.1716
static const Coefficients atanh_tail = {
    .f64 = {0.4000000000000226, 0.2857142857009687, 0.2222222252041713, 0.1818178432298928,
            0.153867594027929, 0.13256768654443069, 0.13196791885879156}};

// The logarithm of an f64 to about 64 bits, as t + t^3 (1/12 + ...) with t = 2 s.
static DoubleWord precise_log(const Target *target, Real a) {
  Decomposed parts = decompose(a);
  DoubleWord t = atanh_argument(target, parts.mantissa);
  DoubleWord t2 = pair_product(target, t, t);
  Real z = mul(t2.high, 0.25);
  Real tail = mad(target, mul(z, 0.125), polynomial(target, z, &atanh_tail), 0x1.5555555555555p-58);
  DoubleWord factor = exact_sum(number_like(a, 1.0 / 12), tail);
  DoubleWord rest = pair_sum(t, pair_product(target, pair_product(target, t2, t), factor));
  DoubleWord whole = {mul(parts.exponent, 0x1.62e42fefa4p-1),
                      mul(parts.exponent, -0x1.8432a1b0e2634p-43)};
  return pair_sum(whole, rest);
}

// a^y for a positive, finite f64.
static Real double_power(const Target *target, Real a, Real y) {
  DoubleWord logarithm = precise_log(target, a);
  DoubleWord product = exact_product(target, logarithm.high, y);
  return exp_of_pair(target,
                     (DoubleWord){product.high, mad(target, logarithm.low, y, product.low)});
}

static Real is_integer(Real x) {
  return equal(expr_unary(PRIM_ROUND, x), x);
}

Real expand_pow(const Target *target, Real x, Real y) {
  Real a = magnitude(x);
  Real finite_y = clamp(y, -0x1p64, 0x1p64); // enough to take any base but 1 out of range
  Real ordinary = (x->type == TYPE_F32 ? single_power : double_power)(target, a, finite_y);
  // What remains is a base of 0, infinity or NaN, or an exponent of NaN, which the product passes
  // on.
  Real extreme = mul(choose(less(y, 0), divide(1, a), a), magnitude(finite_y));
  Real result = choose(is_positive_and_finite(a), ordinary, extreme);

  Real is_odd = bit_and(is_integer(y), expr_unary(PRIM_NOT, is_integer(mul(y, 0.5))));
  Real is_complex = bit_and(is_positive_and_finite(negate(x)), expr_unary(PRIM_NOT, is_integer(y)));
  result = choose(is_complex, NAN, choose(is_odd, times_sign(result, x), result));
  return choose(bit_or(equal(x, 1), equal(y, 0)), 1, result);
}

// The cube root of a mantissa to 16 bits, and the parabola through 2^(k / 3) at k = -1, 0 and 1.
static const Coefficients rough_cbrt = {
    .f32 = {0.49251017, 0.7397162, -0.2903775, 0.05822041},
    .f64 = {0.4516676, 0.90481615, -0.53562754, 0.21693589, -0.03778786}};
static const Coefficients cbrt_of_power = {.f32 = {1, 0.23311026, 0.026810788},
                                           .f64 = {1, 0.23311026, 0.026810788}};

// Takes a multiple of three out of the exponent, guesses the root of the rest, and improves it by
// Newton's method.
Real expand_cbrt(const Target *target, Real x) {
  Real a = magnitude(x);
  Decomposed parts = decompose(a);
  Nearest third = nearest_integer(target, parts.exponent, 1.0 / 3, exponent_bias(x));
  Real k = mad(target, third.integer, -3, parts.exponent);
  Real cube = mul(parts.mantissa, power_of_two(nearest_integer(target, k, 1, exponent_bias(x))));
  Real root =
      mul(polynomial(target, parts.mantissa, &rough_cbrt), polynomial(target, k, &cbrt_of_power));
  for (int steps = x->type == TYPE_F32 ? 1 : 2; steps > 0; steps--)
    root = mad(target, sub(divide(cube, square(root)), root), 1.0 / 3, root);
  return choose(is_positive_and_finite(a), times_sign(mul(root, power_of_two(third)), x), x);
}

// Scales very large and very small operands, so that the larger square stays normal.
Real expand_hypot(const Target *target, Real a, Real b) {
  double limit = by_type(a, 0x1p40, 0x1p300);
  double step = by_type(a, 0x1p90, 0x1p700);
  Real size = add(magnitude(a), magnitude(b));
  Real is_large = less(limit, size);
  Real is_small = less(size, 1 / limit);
  Real into = choose(is_large, 1 / step, choose(is_small, step, number_like(a, 1)));
  Real back = choose(is_large, step, choose(is_small, 1 / step, number_like(a, 1)));
  Real first = mul(a, into);
  Real length = mul(square_root(mad(target, first, first, square(mul(b, into)))), back);
  return choose(bit_or(equal(magnitude(a), INFINITY), equal(magnitude(b), INFINITY)), INFINITY,
                length);
}
