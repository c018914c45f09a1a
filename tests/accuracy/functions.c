// References in double, from the C library. They share nothing with the compiler. GCC turns the
// loops over blocks into calls of glibc's libmvec, given the declarations below.
#include "tests/accuracy/functions.h"

#include <math.h>

#ifndef __clang__
__attribute__((simd("notinbranch"))) double exp(double), exp2(double), expm1(double), log(double),
    log2(double), log10(double), log1p(double), cbrt(double), sin(double), cos(double), tan(double),
    asin(double), acos(double), atan(double), sinh(double), cosh(double), tanh(double),
    asinh(double), acosh(double), atanh(double), erf(double), pow(double, double),
    atan2(double, double), hypot(double, double);
#endif

static inline double to_half(double x, int precision, double least_normal, double largest) {
  double spacing = spacing_at(x, precision, least_normal);
  double rounded = isinf(x) ? x : rint(x / spacing) * spacing;
  return fabs(rounded) > largest ? x * INFINITY : rounded;
}

// X(name, body, operands, limit, reference)
#define FUNCTIONS(X)                                                                               \
  X(exp, "y = exp(a)", 1, 3.5, exp(a))                                                             \
  X(shifted_exp, "t = where(a < 0, a, 0)\n      y = exp(t - max(t))", 1, 3.5, exp(a < 0 ? a : 0))  \
  X(sigmoid, "y = sigmoid(a)", 1, 3.5, 1 / (1 + exp(-a)))                                          \
  X(tanh, "y = tanh(a)", 1, 3.5, tanh(a))                                                          \
  X(erf, "y = erf(a)", 1, 3.5, erf(a))                                                             \
  X(exp2, "y = exp2(a)", 1, 3.5, exp2(a))                                                          \
  X(expm1, "y = expm1(a)", 1, 3.5, expm1(a))                                                       \
  X(sinh, "y = sinh(a)", 1, 3.5, sinh(a))                                                          \
  X(cosh, "y = cosh(a)", 1, 3.5, cosh(a))                                                          \
  X(log, "y = log(a)", 1, 3.5, log(a))                                                             \
  X(log2, "y = log2(a)", 1, 3.5, log2(a))                                                          \
  X(log10, "y = log10(a)", 1, 3.5, log10(a))                                                       \
  X(log1p, "y = log1p(a)", 1, 3.5, log1p(a))                                                       \
  X(arcsinh, "y = arcsinh(a)", 1, 3.5, asinh(a))                                                   \
  X(arccosh, "y = arccosh(a)", 1, 3.5, acosh(a))                                                   \
  X(arctanh, "y = arctanh(a)", 1, 3.5, atanh(a))                                                   \
  X(cbrt, "y = cbrt(a)", 1, 3.5, cbrt(a))                                                          \
  X(sin, "y = sin(a)", 1, 3.5, sin(a))                                                             \
  X(cos, "y = cos(a)", 1, 3.5, cos(a))                                                             \
  X(tan, "y = tan(a)", 1, 3.5, tan(a))                                                             \
  X(arcsin, "y = arcsin(a)", 1, 3.5, asin(a))                                                      \
  X(arccos, "y = arccos(a)", 1, 3.5, acos(a))                                                      \
  X(arctan, "y = arctan(a)", 1, 3.5, atan(a))                                                      \
  X(rsqrt, "y = rsqrt(a)", 1, 3.5, 1 / sqrt(a))                                                    \
  X(cube, "y = a ** 3", 1, 3.5, (a * a * a))                                                       \
  X(fourth_power, "y = a ** 4", 1, 3.5, (a * a * a * a))                                           \
  X(deg2rad, "y = deg2rad(a)", 1, 3.5, (a * acos(-1) / 180))                                       \
  X(rad2deg, "y = rad2deg(a)", 1, 3.5, (a * 180 / acos(-1)))                                       \
  X(sqrt, "y = sqrt(a)", 1, 0.5, sqrt(a))                                                          \
  X(divide_by_255, "y = a / 255", 1, 0.5, a / 255)                                                 \
  X(floor, "y = floor(a)", 1, 0, floor(a))                                                         \
  X(ceil, "y = ceil(a)", 1, 0, ceil(a))                                                            \
  X(trunc, "y = trunc(a)", 1, 0, trunc(a))                                                         \
  X(rint, "y = rint(a)", 1, 0, rint(a))                                                            \
  X(to_f16, "y = f16(a)", 1, 0, to_half(a, 11, 0x1p-14, 0x1.ffcp15))                               \
  X(to_bf16, "y = bf16(a)", 1, 0, to_half(a, 8, 0x1p-126, 0x1.fep127))                             \
  X(power, "y = a ** b", 2, 3.5, pow(a, b))                                                        \
  X(arctan2, "y = arctan2(a, b)", 2, 3.5, atan2(a, b))                                             \
  X(hypot, "y = hypot(a, b)", 2, 3.5, hypot(a, b))

#define X(name, body, operands, limit, reference)                                                  \
  static inline double name##_reference(double a, double b) {                                      \
    (void)b;                                                                                       \
    return reference;                                                                              \
  }                                                                                                \
  static void name##_estimate(const float *a, const float *b, double *y) {                         \
    for (int i = 0; i < BLOCK; i++)                                                                \
      y[i] = name##_reference(a[i], b[i]);                                                         \
  }
FUNCTIONS(X)
#undef X

const Function functions[] = {
#define X(name, body, operands, limit, reference)                                                  \
  {#name, body, operands, limit, name##_reference, name##_estimate},
    FUNCTIONS(X)
#undef X
};

const int function_count = sizeof functions / sizeof *functions;
