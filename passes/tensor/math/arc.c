// The inverse trigonometric functions.
#include "passes/tensor/math/functions.h"

// quarters * pi / 2 - angle, with the part of pi that the type cannot hold.
static Real turns_minus(int quarters, Real angle) {
  double low = by_type(angle, HALF_PI - (float)HALF_PI, HALF_PI_LOW);
  return add(sub(quarters * HALF_PI, angle), quarters * low);
}

// (asin s - s) / s^3 in terms of s^2, for |s| <= 1/2
static const Coefficients asin_tail = {
    .f32 = {0.16666752, 0.074953094, 0.045469154, 0.024184745, 0.04215838},
    .f64 = {0.16666666666665408, 0.07500000000337192, 0.04464285682816562, 0.03038195914376668,
            0.022371757890258224, 0.017359707111099645, 0.013885212987798242, 0.012169354807406382,
            0.006527373173817907, 0.01952987235598464, -0.016226720235236466, 0.03191392930380172}};

static Real is_central(Real x) {
  return less(magnitude(x), 0.5);
}

// asin |x| where x is central, and elsewhere acos |x| / 2, which is asin sqrt((1 - |x|) / 2).
static Real small_asin(const Target *target, Real x) {
  Real z = choose(is_central(x), square(x), mad(target, magnitude(x), -0.5, 0.5));
  Real s = choose(is_central(x), magnitude(x), square_root(z));
  return mad(target, mul(s, z), polynomial(target, z, &asin_tail), s);
}

Real expand_asin(const Target *target, Real x) {
  Real angle = small_asin(target, x);
  return times_sign(choose(is_central(x), angle, turns_minus(1, add(angle, angle))), x);
}

Real expand_acos(const Target *target, Real x) {
  Real angle = small_asin(target, x);
  Real twice = add(angle, angle);
  return choose(is_central(x), turns_minus(1, times_sign(angle, x)),
                choose(less(x, 0), turns_minus(2, twice), twice));
}

// (atan q - q) / q^3 in terms of q^2, for |q| <= 1
static const Coefficients atan_tail = {
    .f32 = {-0.33333153, 0.19993767, -0.14211002, 0.106657684, -0.07551656, 0.043204635,
            -0.016363101, 0.002919391},
    .f64 = {-0.3333333333333186, 0.19999999999755047, -0.1428571427133075, 0.1111111067855092,
            -0.09090901231225854, 0.07692212878759713, -0.06665859937301696, 0.05877305307361527,
            -0.0523922259210627, 0.04673916735392422, -0.040925595302169396, 0.03406637376432627,
            -0.02582479537338833, 0.01697592741962654, -0.009182908077447729, 0.003855043741945364,
            -0.0011637144248165519, 0.00022293888937541153, -2.0249585235301727e-05}};

// The angle of a slope from 0 to 1, measured from the vertical where it is steep.
static Real quadrant_angle(const Target *target, Real slope, Real is_steep) {
  Real angle = odd_polynomial(target, slope, &atan_tail);
  return choose(is_steep, turns_minus(1, angle), angle);
}

Real expand_atan(const Target *target, Real x) {
  Real a = magnitude(x);
  Real is_steep = less(1, a);
  return times_sign(quadrant_angle(target, choose(is_steep, divide(1, a), a), is_steep), x);
}

Real expand_atan2(const Target *target, Real y, Real x) {
  Real rise = magnitude(y);
  Real run = magnitude(x);
  Real is_steep = less(run, rise);
  Real slope = divide(choose(is_steep, run, rise), choose(is_steep, rise, run));
  // Two zeros have slope 0, and two infinities slope 1.
  slope = choose(equal(rise, run), choose(equal(run, 0), run, 1), slope);
  Real angle = quadrant_angle(target, slope, is_steep);
  return times_sign(choose(has_sign_bit(x), turns_minus(2, angle), angle), y);
}
