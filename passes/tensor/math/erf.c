// The error function, without a division or a select. The cubic s(u) = u (3 - u^2) / 2 rises to 1
// and is flat there, so in erf x = s(s(u)) the inner u(x) levels off slowly enough for one odd
// polynomial, and its rounding errors vanish as the result nears 1.
#include "passes/tensor/math/functions.h"

// u / x in terms of x^2 for |x| <= 3.95, with u scaled so that neither cubic needs a factor.
static const Coefficients scaled_inner = {
    .f32 = {0.36853722, -0.022433035, 0.0010332643, -2.6512153e-05, 1.8115425e-07, 4.2863793e-09}};

Real flatten_twice(const Target *target, Real u) {
  Real v = mad(target, u, mad(target, negate(u), u, 0.6200899), u);
  return mad(target, v, mad(target, negate(v), v, 0.8898816), v);
}

// For f32 with FMA.
static Real shortest_erf(const Target *target, Real x) {
  x = clamp(x, -3.95, 3.95);
  return flatten_twice(target, mul(x, polynomial(target, square(x), &scaled_inner)));
}

// (u - x) / x^3 in terms of x^2 for |x| <= 3.95 (f32) or 5.95 (f64), with u scaled to start as x.
static const Coefficients inner_tail = {
    .f32 = {-0.060870275, 0.0028034244, -7.180267e-05, 4.663444e-07, 1.3127992e-08},
    .f64 = {-0.06087055009782378,    0.0028043844042722026,   -7.274693892666974e-05,
            8.628194997021156e-07,   -6.419001765794457e-08,  6.449453879177824e-09,
            -3.136091127928072e-11,  -2.7331217235467988e-11, 9.297298367118245e-13,
            9.032781278243779e-14,   -2.654916159057117e-15,  -1.1292377589057537e-15,
            1.232375847977913e-16,   -1.4892503289515655e-18, -8.596797426382242e-19,
            1.1055280570432661e-19,  -7.993630756258911e-21,  4.0286328026931497e-22,
            -1.5004993259895767e-23, 4.193435237302442e-25,   -8.729089445177073e-27,
            1.3170791843709003e-28,  -1.363501838372243e-30,  8.671613336130398e-33,
            -2.55561127497336e-35}};

// Each step adds only a small correction to a small argument, so it rounds less.
static Real careful_erf(const Target *target, Real x) {
  Real u = odd_polynomial(target, at_most(magnitude(x), by_type(x, 3.95, 5.93)), &inner_tail);
  Real v = mad(target, mul(u, by_type(x, -0.0838346928358078, -0.08383470253400246)), square(u), u);
  Real gain = mad(target, square(v), by_type(x, -0.21284398436546326, -0.21284399659279),
                  0.1283791670955126);
  return times_sign(mad(target, v, gain, v), x);
}

Real expand_erf(const Target *target, Real x) {
  return (x->type == TYPE_F32 && target->has_fma ? shortest_erf : careful_erf)(target, x);
}
