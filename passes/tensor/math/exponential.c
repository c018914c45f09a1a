// The functions that are made from e^x. Each writes x as n ln 2 + r, takes a polynomial of r, and
// builds 2^n from bits.
#include <math.h>

#include "passes/tensor/math/functions.h"

// x * 2^n, for n up to twice the range of an exponent. Only the second product rounds.
static Real scale(const Target *target, Real x, Real n) {
  Nearest half = nearest_integer(target, n, 0.5, exponent_bias(x));
  Nearest rest = nearest_integer(target, sub(n, half.integer), 1, exponent_bias(x));
  return mul(mul(x, power_of_two(half)), power_of_two(rest));
}

// x - n * step * ln 2. The first part of ln 2 is short enough for its product to be exact.
static Real reduce(const Target *target, Real x, Real n, int step) {
  Real r = mad(target, n, -step * by_type(x, 0x1.62e4p-1, 0x1.62e42fefa4p-1), x);
  return mad(target, n, -step * by_type(x, 0x1.7f7d1cp-20, -0x1.8432a1b0e2634p-43), r);
}

// e^(r / 2) for |r| <= ln 2
static const Coefficients exp_of_half = {
    .f32 = {1, 0.5, 0.124999985, 0.020833151, 0.002604267, 0.00026152135, 2.1593842e-05},
    .f64 = {1, 0.5, 0.12500000000000028, 0.020833333333333065, 0.002604166666658003,
            0.00026041666667114675, 2.1701388974997344e-05, 1.550099182467558e-06,
            9.688083123973706e-08, 5.382337066059095e-09, 2.6982758596995006e-10,
            1.2209701822635468e-11}};

// Squares e^(x / 2), which needs only one power of two: the square then overflows or becomes
// subnormal by itself. At the lower clamp that power is 0, so masked values meet no subnormal.
Real expand_exp(const Target *target, Real x) {
  x = clamp(x, -2 * LN_2 * exponent_bias(x), by_type(x, 89, 710));
  Nearest n = nearest_integer(target, x, LOG2_E / 2, exponent_bias(x));
  Real r = reduce(target, x, n.integer, 2);
  return square(mul(polynomial(target, r, &exp_of_half), power_of_two(n)));
}

// e^r for |r| <= ln 2 / 2
static const Coefficients exp_of_rest = {
    .f32 = {1, 0.99999946, 0.4999914, 0.16668111, 0.041899182, 0.008265916},
    .f64 = {1, 1.0, 0.5000000000000011, 0.16666666666666452, 0.041666666666528046,
            0.008333333333476696, 0.00138888889439983, 0.00019841269535584742,
            2.4801492797372687e-05, 2.7557565778222567e-06, 2.7630344803322886e-07,
            2.5005469332757438e-08}};

// With no overflow to fear, the power of two can be too large and the polynomial too small by the
// same factor. Then the power is normal where the result is subnormal, and 0 at the clamp.
Real exp_of_nonpositive(const Target *target, Real x) {
  int headroom = (int)by_type(x, 32, 64);
  int offset = exponent_bias(x) + headroom;
  x = at_least(x, -LN_2 * offset);
  Nearest n = nearest_integer(target, x, LOG2_E, offset);
  Coefficients small = scaled_coefficients(&exp_of_rest, ldexp(1, -headroom));
  return mul(polynomial(target, reduce(target, x, n.integer, 1), &small), power_of_two(n));
}

// 2^r for |r| <= 1/2
static const Coefficients exp2_of_fraction = {
    .f32 = {1, 0.6931472, 0.24022648, 0.0555036, 0.009618506, 0.0013390806, 0.00015326466},
    .f64 = {1, 0.6931471805599453, 0.24022650695910108, 0.05550410866482173, 0.009618129107601604,
            0.0013333558146544691, 0.00015403530449036203, 1.525273363540568e-05,
            1.3215438836365537e-06, 1.017815950015731e-07, 7.073232880417608e-09,
            4.438938349880912e-10}};

Real expand_exp2(const Target *target, Real x) {
  x = clamp(x, by_type(x, -160, -1100), by_type(x, 160, 1100));
  Real n = nearest_integer(target, x, 1, 0).integer;
  return scale(target, polynomial(target, sub(x, n), &exp2_of_fraction), n);
}

// (e^r - 1 - r) / r^2 for |r| <= ln 2 / 2
static const Coefficients expm1_tail = {
    .f32 = {0.49999997, 0.16666546, 0.041667435, 0.008366272, 0.0013870698},
    .f64 = {0.5000000000000006, 0.1666666666666664, 0.041666666666575695, 0.008333333333364501,
            0.00138888889316364, 0.00019841269762442326, 2.4801505282362912e-05,
            2.7557375307063235e-06, 2.762602631708482e-07, 2.506249580873828e-08}};

static Real small_expm1(const Target *target, Real r) {
  return mad(target, square(r), polynomial(target, r, &expm1_tail), r);
}

Real exp_of_pair(const Target *target, DoubleWord x) {
  Real high = clamp(x.high, by_type(x.high, -110, -760), by_type(x.high, 110, 760));
  Real low = clamp(x.low, -0.01, 0.01); // it is only larger beside a high part that was clamped
  Real n = nearest_integer(target, high, LOG2_E, 0).integer;
  return scale(target, add(small_expm1(target, add(reduce(target, high, n, 1), low)), 1), n);
}

// Works on half the result, because 2^n may overflow where the result does not.
Real expand_expm1(const Target *target, Real x) {
  Real clamped = clamp(x, -40, by_type(x, 89, 710));
  Nearest n = nearest_integer(target, clamped, LOG2_E, exponent_bias(x) - 1);
  Real rest = small_expm1(target, reduce(target, clamped, n.integer, 1));
  Real half = mad(target, power_of_two(n), rest, sub(power_of_two(n), 0.5));
  return choose(less(magnitude(x), 0x1p-60), x, add(half, half));
}

// Keeps both terms of the sigmoid's quotient normal when the quotient is subnormal.
enum { SIGMOID_HEADROOM = 64 };

// e^-r for |r| <= ln 2 / 2. The f32 fit favours small negative r, where the sigmoid rounds worst.
static const Coefficients exp_of_negative = {
    .f32 = {1, -0.9999998, 0.4999919, -0.16667451, 0.04189428, -0.008297453},
    .f64 = {1, -1.0, 0.5000000000000011, -0.16666666666666452, 0.041666666666528046,
            -0.008333333333476696, 0.00138888889439983, -0.00019841269535584742,
            2.4801492797372687e-05, -2.7557565778222567e-06, 2.7630344803322886e-07,
            -2.5005469332757438e-08}};

// 2^n / (2^n + e^-r). At the lower clamp the power is 0.
Real expand_sigmoid(const Target *target, Real x) {
  int offset = exponent_bias(x) + SIGMOID_HEADROOM;
  x = clamp(x, -LN_2 * offset, 40);
  Nearest n = nearest_integer(target, x, LOG2_E, offset);
  Real rest = polynomial(target, reduce(target, x, n.integer, 1), &exp_of_negative);
  return divide(power_of_two(n), mad(target, rest, ldexp(1, SIGMOID_HEADROOM), power_of_two(n)));
}

// e^|x| as 2^n (1 + rest).
typedef struct Growth {
  Nearest n;
  Real rest;
  Real half; // e^|x| / 2
} Growth;

static Growth growth_of(const Target *target, Real x) {
  x = at_most(magnitude(x), by_type(x, 90, 711));
  Nearest n = nearest_integer(target, x, LOG2_E, exponent_bias(x));
  Real rest = small_expm1(target, reduce(target, x, n.integer, 1));
  return (Growth){n, rest, scale(target, add(rest, 1), sub(n.integer, 1))};
}

// With m = e^|x| - 1, sinh |x| is m - m^2 / (2 m + 2), in which nothing cancels for small x.
Real expand_sinh(const Target *target, Real x) {
  Growth growth = growth_of(target, x);
  Real power = power_of_two(growth.n);
  Real m = mad(target, power, growth.rest, sub(power, 1));
  Real small = sub(m, divide(square(m), mad(target, m, 2, 2)));
  Real large = sub(growth.half, divide(0.25, growth.half));
  return times_sign(choose(less(magnitude(x), 1), small, large), x);
}

Real expand_cosh(const Target *target, Real x) {
  Real half = growth_of(target, x).half;
  return add(half, divide(0.25, half));
}

// tanh r / r in terms of r^2, for |r| <= ln 2 / 4
static const Coefficients tanh_ratio = {.f32 = {1, -0.3333127, 0.13110404},
                                        .f64 = {1, -0.33333333333332477, 0.13333333332778996,
                                                -0.053968252773549434, 0.02186937006956807,
                                                -0.00885728678686357, 0.0034445624584050335}};

// The addition formula, with x = n ln 2 / 2 + r and tanh(n ln 2 / 2) = (2^n - 1) / (2^n + 1). The
// curve flattens faster than the error of a one-part ln 2 grows.
Real expand_tanh(const Target *target, Real x) {
  x = clamp(x, -20, 20);
  Nearest n = nearest_integer(target, x, 2 * LOG2_E, exponent_bias(x));
  Real r = mad(target, n.integer, -LN_2 / 2, x);
  Real t = mul(r, polynomial(target, square(r), &tanh_ratio));
  Real below = negate(sub(1, power_of_two(n))); // -0 for n = 0, which keeps the sign of a zero x
  Real above = add(power_of_two(n), 1);
  return divide(mad(target, above, t, below), mad(target, below, t, above));
}
